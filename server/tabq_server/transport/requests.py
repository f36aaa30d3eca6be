"""An HTTP request's path, query and body as the message of its call."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import orjson
from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from tabq_engine.errors import InvalidInput
from tabq_engine.turns import give_way, in_pieces
from tabq_engine.wording import did_you_mean, escaped, listed, quoted
from tabq_proto.dicts import is_list, is_map
from tabq_proto.v1.settings_pb2 import Settings
from tabq_server.transport.routes import Route
from tabq_server.worlds.json_texts import SHORT_JSON, parse_in_pieces

JsonObject = dict[str, Any]
_PARSE_ERRORS = json_format.ParseError, TypeError, ValueError, OverflowError, SystemError
_TAKES = {
    FieldDescriptor.TYPE_BOOL: "true or false",
    FieldDescriptor.TYPE_BYTES: "text in base64",
    FieldDescriptor.TYPE_DOUBLE: "a number",
    FieldDescriptor.TYPE_INT32: "a whole number within ±2,147,483,647",
    FieldDescriptor.TYPE_INT64: "a whole number of at most 18 digits",
    FieldDescriptor.TYPE_STRING: "text",
}
_ITEMS_IN_A_PIECE = 2_000
_SHOWN = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")
# OpenAPI's way to write labels.course and legend.T.reward: labels[course] and legend[T][reward].
_MAP_ENTRY = re.compile(r"(\w+)\[(.+?)\](?:\[(\w+)\])?")


def to_request(
    route: Route, path: Mapping[str, str], query: Iterable[tuple[str, str]], body: bytes
) -> Message:
    """Gather all three into one JSON object, and let protobuf parse that."""
    descriptor = route.method.input_type
    is_upload = route.upload_scope is not None

    fields: JsonObject = {}
    if route.body == "*":
        fields = _json_object(body)
    elif route.body and not is_upload:
        fields = {route.body: _json_object(body)}
    for name, text in (*query, *path.items()):
        if entry := _MAP_ENTRY.fullmatch(name):
            name = ".".join(filter(None, entry.groups()))
        if is_upload and name.partition(".")[0] not in descriptor.fields_by_name:
            name = f"spec.{name}"  # ?slip=0.1 is short for ?spec.slip=0.1
        _put_parameter(fields, descriptor, name, text)

    request = GetMessageClass(descriptor)()
    try:
        _fill(request, _for_protobuf(fields, descriptor))
    except _PARSE_ERRORS:
        raise InvalidInput(_fault_in(_for_protobuf(fields, descriptor), descriptor)) from None
    if is_upload:
        getattr(request, route.body).data = body
    return request


def _fill(message: Message, fields: JsonObject) -> None:
    """As protobuf's ParseDict, but with lists and maps in pieces, between which it gives way."""
    descriptor: Any = message.DESCRIPTOR
    later = {name: value for name, value in fields.items() if _has_items(descriptor, name, value)}
    emptied = {name: type(value)() for name, value in later.items()}
    json_format.ParseDict(fields | emptied, message)
    for name, value in later.items():
        field = _field(descriptor, name)
        target = getattr(message, field.name)
        if not _own_message(field):
            for piece in _pieces(value):
                _extend(message, field, piece)
        elif is_list(field):
            for item in in_pieces(value, 100):
                _fill(target.add(), dict(item))
        else:
            _fill(target, value)


def _has_items(descriptor: Descriptor, name: str, value: object) -> bool:
    field = _field(descriptor, name)
    if is_list(field):
        return isinstance(value, list)
    return isinstance(value, dict) and bool(is_map(field) or _own_message(field))


def _own_message(field: FieldDescriptor) -> Descriptor | None:
    """The field's type, if that is one of our messages."""
    inner = field.message_type
    if inner is None or is_map(field) or inner.full_name.startswith("google."):
        return None
    return inner


def _pieces(items: list[Any] | JsonObject) -> Iterator[list[Any] | JsonObject]:
    remaining = iter(items.items() if isinstance(items, dict) else items)
    while piece := list(islice(remaining, _ITEMS_IN_A_PIECE)):
        give_way()
        yield dict(piece) if isinstance(items, dict) else piece


def _extend(message: Message, field: FieldDescriptor, piece: list[Any] | JsonObject) -> None:
    if field.type == field.TYPE_DOUBLE and set(map(type, piece)) <= {float, int}:
        getattr(message, field.name).extend(piece)  # far quicker than parsing each
    else:
        message.MergeFrom(json_format.ParseDict({field.name: piece}, type(message)()))


def _fault_in(fields: JsonObject, descriptor: Descriptor) -> str:
    """What protobuf refused, in plain words. It is found by trying each field alone."""
    for name, value in fields.items():
        try:
            _fill(GetMessageClass(descriptor)(), {name: value})
        except _PARSE_ERRORS:
            field = _field(descriptor, name)
            if (inner := _own_message(field)) and isinstance(value, dict):
                return f"{field.name}: {_fault_in(value, inner)}"
            shown = escaped("".join(islice(_SHOWN.iterencode(value), 60))[:60])
            return f"{field.name} must be {_what_it_takes(field)}, not {shown}"
    return f"give only one of {listed(list(fields))}"  # which are each sound, so they are rivals


def _what_it_takes(field: FieldDescriptor) -> str:
    if field.message_type and is_map(field):
        entry = field.message_type.fields_by_name["value"]
        return f"an object whose values are each {_what_it_takes(entry)}"
    if field.message_type:
        is_values = field.message_type.name == "ListValue"
        one = "a list" if is_values else f"a {field.message_type.name} as /openapi.json has it"
    else:
        one = _TAKES.get(field.type, "a whole number")
    return f"a list whose items are each {one}" if is_list(field) else one


def _json_object(body: bytes) -> JsonObject:
    try:
        is_short = len(body) <= SHORT_JSON
        value = orjson.loads(body or b"{}") if is_short else parse_in_pieces(body.decode())
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInput(f"the body isn't JSON; see its {place}") from None
    except (ValueError, RecursionError):
        raise InvalidInput(
            "the body isn't UTF-8, is nested too deeply or has too long a number"
        ) from None
    if not isinstance(value, dict):
        raise InvalidInput("the body must be a JSON object")
    return value


def _field(descriptor: Descriptor, name: str) -> FieldDescriptor:
    if not name.isprintable():  # protobuf can't even look up half a surrogate pair
        raise InvalidInput(f"{descriptor.name} has no field {quoted(name)}")
    field = descriptor.fields_by_name.get(name) or descriptor.fields_by_camelcase_name.get(name)
    if field:
        return field
    hint = did_you_mean(name, descriptor.fields_by_name)
    if "settings" in descriptor.fields_by_name and name in Settings.DESCRIPTOR.fields_by_name:
        hint = "; it goes in settings"
    raise InvalidInput(f"{descriptor.name} has no field {quoted(name)}{hint}")


def _put_parameter(fields: JsonObject, descriptor: Descriptor, dotted: str, text: str) -> None:
    """Put a parameter such as settings.epsilon=0.1 or labels.course=rl where JSON would have it."""
    name, dot, rest = dotted.partition(".")
    field = _field(descriptor, name)
    present = fields.setdefault(field.name, [] if is_list(field) else {})
    if not dot:
        if isinstance(present, list):
            present.append(text)
        else:
            fields[field.name] = _parameter_value(field, text)
    elif field.message_type is None or not isinstance(present, dict):
        raise InvalidInput(f"{field.name} has no field {quoted(rest)}")
    elif is_map(field):
        _put_map_entry(present, field.message_type, rest, text)
    else:
        _put_parameter(present, field.message_type, rest, text)


def _put_map_entry(entries: JsonObject, entry: Descriptor, dotted: str, text: str) -> None:
    """`dotted` is the key or, in a map of messages, the key and a field, as in T.reward."""
    value_type = entry.fields_by_name["value"].message_type
    if value_type is None:
        entries[dotted] = text
    else:
        key, _, member = dotted.rpartition(".")
        _put_parameter(entries.setdefault(key, {}), value_type, member, text)


def _parameter_value(field: FieldDescriptor, text: str) -> object:
    """Protobuf reads a numeric field from text, but not a bool, nor a number in a Value."""
    if field.type == field.TYPE_BOOL:
        return {"true": True, "false": False}.get(text, text)
    if field.message_type and _NUMBER.fullmatch(text):
        return float(text)
    return text


def _for_protobuf(value: object, descriptor: Descriptor) -> Any:
    """Name any unknown field, and put matrices in the form that protobuf's parser takes."""
    if descriptor.full_name.startswith("google.") or value is None:
        return value
    if descriptor.name == "Matrix":
        return _matrix(value)
    if not isinstance(value, dict):
        raise InvalidInput(f"a {descriptor.name} must be a JSON object")
    prepared = {}
    for name, member in value.items():
        field = _field(descriptor, name)
        if (inner := field.message_type) and is_list(field) and isinstance(member, list):
            member = [_for_protobuf(one, inner) for one in in_pieces(member, 100)]
        elif inner and not is_map(field):
            member = _for_protobuf(member, inner)
        elif isinstance(member, bool) and field.type != field.TYPE_BOOL:
            raise InvalidInput(f"{field.name} can't be true or false")
        elif isinstance(member, list) and descriptor.name == "Settings":
            raise InvalidInput(f"{field.name} takes one value here; a list goes in sweep")
        prepared[name] = member
    return prepared


def _matrix(rows: object) -> JsonObject:
    malformed = InvalidInput("a table must be a list of rows, each a list of as many numbers")
    if not isinstance(rows, list):
        raise malformed
    if not all(isinstance(row, list) and len(row) == len(rows[0]) for row in in_pieces(rows)):
        raise malformed
    numbers = in_pieces(chain.from_iterable(rows))
    values = ["-Infinity" if number is None else number for number in numbers]
    return {"columns": len(rows[0]) if rows else 0, "values": values}
