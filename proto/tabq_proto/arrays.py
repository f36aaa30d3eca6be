"""NumPy arrays into and out of repeated fields, without a Python object for each number."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from google.protobuf.message import Message
from google.protobuf.wrappers_pb2 import BytesValue
from numpy.typing import ArrayLike, NDArray

from tabq_proto.v1.policies_pb2 import Matrix

Element = TypeVar("Element", bound=np.generic)
_LENGTH_DELIMITED = 2  # the wire type of both bytes and packed numbers


def put_doubles(message: Message, field: str, values: ArrayLike) -> None:
    """Extend a repeated double. On the wire it is laid out as bytes are, so one copy does it."""
    as_bytes = BytesValue(value=np.asarray(values, "<f8").tobytes()).SerializeToString()
    if not as_bytes:
        return
    # The first byte is a tag, which names the field and its wire type. Swap it for our field's.
    number = message.DESCRIPTOR.fields_by_name[field].number
    tag = (number << 3) | _LENGTH_DELIMITED
    message.MergeFromString(bytes([tag]) + as_bytes[1:])


def to_array(field: Sequence[float], dtype: type[Element]) -> NDArray[Element]:
    """A writable copy of a repeated field."""
    return np.array(field, dtype)


def to_matrix(values: NDArray[np.float64]) -> Matrix:
    """An array of rows as a message."""
    matrix = Matrix(columns=values.shape[1])
    put_doubles(matrix, "values", values)
    return matrix
