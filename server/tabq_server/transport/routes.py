"""The HTTP routes that the proto declares, and an HTTP request as a route's message."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import orjson
from google.api import annotations_pb2
from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from tabq_engine.errors import InvalidInput
from tabq_engine.wording import did_you_mean, quoted
from tabq_proto.dicts import is_list, is_map
from tabq_proto.v1.settings_pb2 import Settings
from tabq_server.transport.service import SERVICE


class Route(NamedTuple):
    method: MethodDescriptor
    verb: str
    path: str
    body: str  # the field that the body fills, "*" for the whole request, or empty

    @property
    def path_fields(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    @property
    def upload_scope(self) -> Descriptor | None:
        """Where the body is a file's bytes: the message whose other fields the query gives."""
        parent, dot, _ = self.body.partition(".")
        return self.method.input_type.fields_by_name[parent].message_type if dot else None


def routes() -> Iterator[Route]:
    for method in SERVICE.methods:
        main = method.GetOptions().Extensions[annotations_pb2.http]
        for rule in (main, *main.additional_bindings):
            verb = rule.WhichOneof("pattern")
            yield Route(method, verb.upper(), getattr(rule, verb), rule.body)


def to_request(
    route: Route, path: Mapping[str, str], query: Iterable[tuple[str, str]], body: bytes
) -> Message:
    descriptor, scope = route.method.input_type, route.upload_scope
    parent, _, file_field = route.body.partition(".")
    fields: dict[str, Any] = {}
    if route.body and not scope:
        fields = _json_object(body) if route.body == "*" else {route.body: _json_object(body)}
    for name, text in (*query, *path.items()):
        outer = name.partition(".")[0] in descriptor.fields_by_name
        _set(fields, descriptor, f"{parent}.{name}" if scope and not outer else name, text)

    request = GetMessageClass(descriptor)()
    try:
        json_format.ParseDict(_prepared(fields, descriptor), request)
    except (json_format.ParseError, TypeError, ValueError, OverflowError, SystemError) as error:
        raise InvalidInput(" ".join(str(error).split()).removeprefix("Failed to parse ")) from None
    if scope:
        setattr(getattr(request, parent), file_field, body)
    return request


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        value = orjson.loads(body or b"{}")
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"the body isn't JSON: {error}") from None
    if not isinstance(value, dict):
        raise InvalidInput("the body must be a JSON object")
    return value


def _field(descriptor: Descriptor, name: str) -> FieldDescriptor:
    if field := descriptor.fields_by_name.get(name) or descriptor.fields_by_camelcase_name.get(
        name
    ):
        return field
    hint = did_you_mean(name, descriptor.fields_by_name)
    if "settings" in descriptor.fields_by_name and name in Settings.DESCRIPTOR.fields_by_name:
        hint = "; it goes in settings"
    raise InvalidInput(f"{descriptor.name} has no field {quoted(name)}{hint}")


def _set(fields: Any, descriptor: Descriptor, dotted: str, text: str) -> None:
    """Put a parameter such as settings.epsilon=0.1 or labels.course=rl where JSON would have it."""
    name, dot, rest = dotted.partition(".")
    field = _field(descriptor, name)
    inner = field.message_type
    holder = fields.setdefault(field.name, [] if is_list(field) else {})
    if dot and inner and isinstance(holder, dict):
        if not is_map(field):
            _set(holder, inner, rest, text)
        elif value := inner.fields_by_name["value"].message_type:
            key, _, member = rest.rpartition(".")
            _set(holder.setdefault(key, {}), value, member, text)
        else:
            holder[rest] = text
    elif dot:
        raise InvalidInput(f"{field.name} has no field {quoted(rest)}")
    elif isinstance(holder, list):
        holder.append(text)
    elif field.type == field.TYPE_BOOL:
        fields[field.name] = {"true": True, "false": False}.get(text, text)
    else:
        is_number = inner and re.fullmatch(r"-?\d+(\.\d*)?([eE][-+]?\d+)?", text)
        fields[field.name] = float(text) if is_number else text


def _prepared(value: Any, descriptor: Descriptor) -> Any:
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
        if (inner := field.message_type) and not is_map(field):
            member = _prepared(member, inner)
        elif isinstance(member, bool) and field.type != field.TYPE_BOOL:
            raise InvalidInput(f"{field.name} can't be true or false")
        elif isinstance(member, list) and descriptor.name == "Settings":
            raise InvalidInput(f"{field.name} takes one value here; a list goes in sweep")
        prepared[name] = member
    return prepared


def _matrix(rows: Any) -> dict[str, Any]:
    if not (
        isinstance(rows, list) and all(isinstance(r, list) and len(r) == len(rows[0]) for r in rows)
    ):
        raise InvalidInput("a table must be a list of rows, each a list of as many numbers")
    values = ["-Infinity" if v is None else v for row in rows for v in row]
    return {"columns": len(rows[0]) if rows else 0, "values": values}
