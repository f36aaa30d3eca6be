"""Prints the REST API's messages as TypeScript types, against which the dashboard is checked."""

from collections.abc import Iterator

from google.protobuf.descriptor import Descriptor, FieldDescriptor, FileDescriptor

from tabq_proto.dicts import is_list, is_map
from tabq_proto.v1 import service_pb2

_SCALAR = "number | string | boolean"
_WRITTEN_SPECIALLY = {
    "Timestamp": "string",
    "HttpBody": "Blob",
    "Value": _SCALAR,
    "ListValue": f"Array<{_SCALAR}>",
    "Matrix": "Array<Array<number | null>>",
    "Settings": f"Record<string, {_SCALAR}>",  # the dashboard names no setting of its own accord
}
# Protobuf lets any message be absent, but REST's answers always hold these.
_ALWAYS_SENT = {"Settings", "Matrix", "QTable", "Evaluation", "ListValue"}
_SOMETIMES_SENT = {"tabq.v1.QTable.counts"}


def type_of(field: FieldDescriptor) -> str:
    """The type of one of the field's values."""
    if field.message_type:
        return _WRITTEN_SPECIALLY.get(field.message_type.name, field.message_type.name)
    names = {field.CPPTYPE_STRING: "string", field.CPPTYPE_BOOL: "boolean"}
    return names.get(field.cpp_type, "number")


def member(field: FieldDescriptor) -> str:
    """The field as a member of an interface."""
    inner = field.message_type
    if inner and is_map(field):
        return f"{field.name}: Record<string, {type_of(inner.fields_by_name['value'])}>"
    if is_list(field):
        return f"{field.name}: Array<{type_of(field)}>"
    is_always_sent = inner and inner.name in _ALWAYS_SENT and field.full_name not in _SOMETIMES_SENT
    is_optional = field.has_presence and not is_always_sent
    return f"{field.name}{'?' if is_optional else ''}: {type_of(field)}"


def with_imports(file: FileDescriptor) -> Iterator[FileDescriptor]:
    """The file and those of its own package that it imports, directly or not."""
    yield file
    for imported in file.dependencies:
        if imported.package == file.package:
            yield from with_imports(imported)


def messages() -> Iterator[Descriptor]:
    """Every message of the API, once."""
    for file in dict.fromkeys(with_imports(service_pb2.DESCRIPTOR)):
        yield from file.message_types_by_name.values()


if __name__ == "__main__":
    print("declare namespace tabq {")
    for message in messages():
        if message.name in _WRITTEN_SPECIALLY:
            print(f"  type {message.name} = {_WRITTEN_SPECIALLY[message.name]};")
        else:
            print(f"  interface {message.name} {{ {'; '.join(map(member, message.fields))} }}")
    print("}")
