"""The comments of the .proto files, which document the REST API and the command line too."""

from functools import cache
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

DESCRIPTOR_FILE = Path(__file__).parent / "v1" / "descriptor.binpb"
_MESSAGES, _SERVICES, _MEMBERS = 4, 6, 2  # field numbers in descriptor.proto


@cache
def comments() -> dict[str, str]:
    """By name, such as "Settings", "Settings.epsilon" or "TrainingService.Train"."""
    found = {}
    for file in FileDescriptorSet.FromString(DESCRIPTOR_FILE.read_bytes()).file:
        for location in file.source_code_info.location if file.package == "tabq.v1" else ():
            match list(location.path) if location.leading_comments else None:
                case [kind, index, *member] if kind in (_MESSAGES, _SERVICES):
                    message = kind == _MESSAGES
                    name = (file.message_type if message else file.service)[index].name
                    if member[:1] == [_MEMBERS]:
                        members = (
                            file.message_type[index].field
                            if message
                            else file.service[index].method
                        )
                        name += f".{members[member[1]].name}"
                    elif member:
                        continue
                    found[name] = " ".join(location.leading_comments.split())
    return found
