"""NumPy arrays into and out of repeated fields, without a Python object for each number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf.message import Message
from google.protobuf.wrappers_pb2 import BytesValue
from numpy.typing import ArrayLike, NDArray

from tabq_proto.v1.policies_pb2 import Matrix

_LENGTH_DELIMITED = 2


def put_doubles(message: Message, field: str, values: ArrayLike) -> None:
    """Extend a repeated double. On the wire it is laid out as bytes are, so one copy does it."""
    wire = BytesValue(value=np.asarray(values, "<f8").tobytes()).SerializeToString()
    if wire:
        tag = message.DESCRIPTOR.fields_by_name[field].number << 3 | _LENGTH_DELIMITED
        message.MergeFromString(bytes([tag]) + wire[1:])


def to_array(field: Sequence[Any], dtype: type[Any]) -> NDArray[Any]:
    """A writable copy of a repeated field."""
    return np.array(field, dtype)


def to_matrix(values: NDArray[Any]) -> Matrix:
    matrix = Matrix(columns=values.shape[1])
    put_doubles(matrix, "values", values)
    return matrix
