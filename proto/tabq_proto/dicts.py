"""Messages as plain Python values, which is also their JSON form.

It differs from protobuf's own JSON where that is awkward to read: names are as in the .proto,
zeros are kept, 64-bit integers are numbers, and a Matrix is a list of rows.
"""

from collections.abc import Callable
from functools import cache
from operator import methodcaller
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor

Convert = Callable[[Any], Any]


def to_dict(message: Any) -> dict[str, Any]:
    """Optional fields that are absent are left out."""
    defaults, converters = _plan(message.DESCRIPTOR)
    plain = {name: empty() for name, empty in defaults.items()}
    for field, value in message.ListFields():
        name = field.name
        plain[name] = converters[name](value) if name in converters else value
    return plain


def is_map(field: FieldDescriptor) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def is_list(field: FieldDescriptor) -> bool:
    # `label` is gone from protobuf 7, and `is_repeated` is missing from 5.
    return not field.has_presence and field.default_value == [] and not is_map(field)


@cache
def _plan(descriptor: Descriptor) -> tuple[dict[str, Callable[[], Any]], dict[str, Convert]]:
    defaults: dict[str, Callable[[], Any]] = {}
    converters: dict[str, Convert] = {}
    for field in descriptor.fields:
        if is_map(field):
            defaults[field.name] = converters[field.name] = dict
        elif is_list(field):
            defaults[field.name] = list
            converters[field.name] = _messages if field.message_type else _scalars
        elif field.message_type:
            converters[field.name] = _SPECIAL.get(field.message_type.name, to_dict)
        elif not field.has_presence:
            defaults[field.name] = type(field.default_value)
    return defaults, converters


def _messages(field: Any) -> list[dict[str, Any]]:
    return list(map(to_dict, field))


def _scalars(field: Any) -> list[Any]:
    return list(field[:])


def _rows(matrix: Any) -> list[list[float]]:
    values, width = matrix.values[:], matrix.columns
    return [values[start : start + width] for start in range(0, len(values), width)]


def scalar_of(value: Any) -> Any:
    """A google.protobuf.Value as the number, text or truth value that it holds, or else None."""
    kind = value.WhichOneof("kind")
    return getattr(value, kind) if kind in ("number_value", "string_value", "bool_value") else None


_SPECIAL: dict[str, Convert] = {
    "Timestamp": methodcaller("ToJsonString"),
    "Value": scalar_of,
    "Matrix": _rows,
}
