"""The OpenAPI document, from the proto's routes, messages and comments."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from tabq_proto.comments import comments
from tabq_proto.dicts import is_list, is_map
from tabq_server import VERSION
from tabq_server.transport.calls import CSV_HANDLERS, SERVICE, WATCH
from tabq_server.transport.routes import Route, routes

Schema = dict[str, Any]
_NUMBER_OR_NULL: Schema = {"type": ["number", "null"]}  # JSON has no infinity
_SCALARS: dict[int, Schema] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_DOUBLE: _NUMBER_OR_NULL,
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.CPPTYPE_INT64: {"type": "integer", "format": "int64"},
    FieldDescriptor.CPPTYPE_STRING: {"type": "string"},
}
_VALUE: Schema = {"type": ["number", "string", "boolean"]}
_SPECIAL: dict[str, Schema] = {
    "Timestamp": {"type": "string", "format": "date-time"},
    "Value": _VALUE,
    "ListValue": {"type": "array", "items": _VALUE},
    "Empty": {"type": "object"},
    "Matrix": {"type": "array", "items": {"type": "array", "items": _NUMBER_OR_NULL}},
}
_ERROR_FIELDS = {
    "code": {"type": "integer"},
    "status": {"type": "string"},
    "message": {"type": "string"},
}
_ERROR = {
    "type": "object",
    "properties": {"error": {"type": "object", "properties": _ERROR_FIELDS}},
}


@cache
def openapi_document() -> Schema:
    """What /openapi.json serves."""
    schemas: dict[str, Schema] = {"Error": _ERROR}
    paths: dict[str, Schema] = {}
    named: set[str] = set()
    for route in routes():
        name = route.method.name + ("Alternative" if route.method.name in named else "")
        named.add(name)
        operation = {"operationId": name, **_operation(route, schemas)}
        paths.setdefault(route.path, {})[route.verb.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "tabq", "version": VERSION, "description": comments()[SERVICE.name]},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: dict[str, Schema]) -> Schema:
    """This and the functions below add to `schemas` each message that they refer to."""
    method = route.method
    media_type = "application/x-ndjson" if method.name == WATCH else "application/json"
    answer = {media_type: {"schema": _message(method.output_type, schemas)}}
    if method.name in CSV_HANDLERS:
        answer["text/csv"] = {"schema": {"type": "string"}}
    error = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    operation: Schema = {
        "description": comments()[f"{SERVICE.name}.{method.name}"],
        "parameters": list(_parameters(route, schemas)),
        "responses": {
            "200": {"description": "Done.", "content": answer},
            "default": {
                "description": "Refused, with the same message as over gRPC.",
                "content": error,
            },
        },
    }
    if route.body:
        operation["requestBody"] = {"required": True, "content": _body(route, schemas)}
    return operation


def _body(route: Route, schemas: dict[str, Schema]) -> Schema:
    request = route.method.input_type
    if route.upload_scope:
        return {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    if route.body == "*":
        return {"application/json": {"schema": _message(request, schemas)}}
    return {"application/json": {"schema": _field(request.fields_by_name[route.body], schemas)}}


def _parameters(route: Route, schemas: dict[str, Schema]) -> Iterator[Schema]:
    fields = [] if route.body == "*" else list(route.method.input_type.fields)
    if scope := route.upload_scope:
        sources = scope.oneofs_by_name["source"].fields
        fields += [field for field in scope.fields if field not in sources]
    for name, field in _flattened(fields):
        in_path = name in route.path_fields
        yield {
            "name": name,
            "in": "path" if in_path else "query",
            "required": in_path,
            "schema": _field(field, schemas),
            **({"style": "deepObject", "explode": True} if is_map(field) else {}),
        }


def _flattened(
    fields: Iterable[FieldDescriptor], prefix: str = ""
) -> Iterator[tuple[str, FieldDescriptor]]:
    """The fields that can be parameters, with names such as page_size and settings.epsilon."""
    for field in fields:
        inner = field.message_type
        if inner is None or inner.name in ("Value", "Timestamp") or is_map(field):
            yield prefix + field.name, field
        elif inner.name == "Settings":
            yield from _flattened(inner.fields, f"{field.name}.")


def _field(field: FieldDescriptor, schemas: dict[str, Schema]) -> Schema:
    inner = field.message_type
    if inner and is_map(field):
        schema = {
            "type": "object",
            "additionalProperties": _field(inner.fields_by_name["value"], schemas),
        }
    else:
        schema = _message(inner, schemas) if inner else _SCALARS[field.cpp_type]
    if field.type == field.TYPE_BYTES:
        schema = {**schema, "contentEncoding": "base64"}
    if is_list(field):
        schema = {"type": "array", "items": schema}
    comment = comments().get(field.full_name.removeprefix("tabq.v1."))
    return {**schema, "description": comment} if comment else schema


def _message(message: Descriptor, schemas: dict[str, Schema]) -> Schema:
    if message.name in _SPECIAL:
        return _SPECIAL[message.name]
    if message.name not in schemas:
        schemas[message.name] = {
            "type": "object",
            "description": comments()[message.name],
            "properties": {field.name: _field(field, schemas) for field in message.fields},
            "additionalProperties": False,
        }
    return {"$ref": f"#/components/schemas/{message.name}"}
