"""Messages as dictionaries of Python values, from which their JSON is written.

It differs from protobuf's own JSON where that is awkward to read: names are as in the .proto,
zeros are kept, 64-bit integers are numbers, and a Matrix is a list of rows.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import ListValue, Value
from google.protobuf.timestamp_pb2 import Timestamp

from tabq_proto.v1.policies_pb2 import Matrix

Scalar = float | str | bool
Converter = Callable[[Any], object]


def to_dict(message: Message) -> dict[str, Any]:
    """The message's fields by name. Optional fields that are absent are left out."""
    defaults, converters = _conversion(message.DESCRIPTOR)
    fields = {name: default() for name, default in defaults.items()}
    for field, value in message.ListFields():
        name = field.name
        fields[name] = converters[name](value) if name in converters else value
    return fields


def scalar_of(value: Value) -> Scalar | None:
    """The number, text or truth value that a Value holds, or None if it holds anything else."""
    match value.WhichOneof("kind"):
        case "number_value":
            return value.number_value
        case "string_value":
            return value.string_value
        case "bool_value":
            return value.bool_value
    return None


def is_map(field: FieldDescriptor) -> bool:
    """Whether the field is declared as map<key, value>."""
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def is_list(field: FieldDescriptor) -> bool:
    """Whether the field is declared as repeated."""
    # `label` is gone from protobuf 7, and `is_repeated` is missing from 5.
    return not field.has_presence and field.default_value == [] and not is_map(field)


class _Conversion(NamedTuple):
    """How to convert one type of message. It is worked out once, since lists can be long."""

    defaults: dict[str, Callable[[], object]]  # for the fields that protobuf omits when empty
    converters: dict[str, Converter]  # for the fields that aren't Python values already


@cache
def _conversion(descriptor: Descriptor) -> _Conversion:
    defaults, converters = conversion = _Conversion({}, {})
    for field in descriptor.fields:
        if field.message_type and is_map(field):
            holds_messages = field.message_type.fields_by_name["value"].message_type is not None
            defaults[field.name] = dict
            converters[field.name] = _messages_by_key if holds_messages else dict
        elif is_list(field):
            defaults[field.name] = list
            converters[field.name] = _messages if field.message_type else _scalars
        elif field.message_type:
            converters[field.name] = _CONVERTERS.get(field.message_type.name, to_dict)
        elif not field.has_presence:
            defaults[field.name] = type(field.default_value)
    return conversion


def _messages(field: Iterable[Message]) -> list[dict[str, Any]]:
    return [to_dict(message) for message in field]


def _messages_by_key(field: Mapping[str, Message]) -> dict[str, dict[str, Any]]:
    return {key: to_dict(message) for key, message in field.items()}


def _scalars(field: Sequence[Scalar]) -> list[Scalar]:
    return list(field[:])  # a slice copies in one step, where iterating takes one for each item


def _rows(matrix: Matrix) -> list[list[float]]:
    values, width = matrix.values[:], matrix.columns
    return [values[start : start + width] for start in range(0, len(values), width)]


def _time(timestamp: Timestamp) -> datetime:
    return timestamp.ToDatetime(UTC)


def _scalars_in(listed: ListValue) -> list[Scalar | None]:
    return list(map(scalar_of, listed.values))


_CONVERTERS: dict[str, Converter] = {
    "Timestamp": _time,
    "Value": scalar_of,
    "ListValue": _scalars_in,
    "Matrix": _rows,
}
