"""The comments of the .proto files, which document the REST API and the command line too."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
    ServiceDescriptorProto,
)

DESCRIPTOR_FILE = Path(__file__).parent / "v1" / "descriptor.binpb"

# protoc locates a comment by the field numbers and indices that lead to its declaration.
Location = tuple[int, ...]


@cache
def comments() -> dict[str, str]:
    """By name, such as "Settings", "Settings.epsilon" or "TrainingService.Train"."""
    found = {}
    for file in FileDescriptorSet.FromString(DESCRIPTOR_FILE.read_bytes()).file:
        if file.package != "tabq.v1":
            continue
        names = dict(_declarations(file))
        for place in file.source_code_info.location:
            if place.leading_comments and (name := names.get(tuple(place.path))):
                found[name] = " ".join(place.leading_comments.split())
    return found


def _declarations(file: FileDescriptorProto) -> Iterator[tuple[Location, str]]:
    """Where each message, field, service and method is, with its name."""
    for index, message in enumerate(file.message_type):
        location = (FileDescriptorProto.MESSAGE_TYPE_FIELD_NUMBER, index)
        yield location, message.name
        for member, field in enumerate(message.field):
            inner = (*location, DescriptorProto.FIELD_FIELD_NUMBER, member)
            yield inner, f"{message.name}.{field.name}"
    for index, service in enumerate(file.service):
        location = (FileDescriptorProto.SERVICE_FIELD_NUMBER, index)
        yield location, service.name
        for member, method in enumerate(service.method):
            inner = (*location, ServiceDescriptorProto.METHOD_FIELD_NUMBER, member)
            yield inner, f"{service.name}.{method.name}"
