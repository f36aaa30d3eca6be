"""The HTTP routes that service.proto declares."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from google.api import annotations_pb2
from google.protobuf.descriptor import Descriptor, MethodDescriptor

from tabq_server.transport.calls import SERVICE


class Route(NamedTuple):
    """One way to reach a call over HTTP."""

    method: MethodDescriptor
    verb: str
    path: str
    body: str  # the field that the body fills, "*" for the whole request, or empty

    @property
    def path_fields(self) -> list[str]:
        """The request's fields that the path gives."""
        return re.findall(r"{(\w+)}", self.path)

    @property
    def upload_scope(self) -> Descriptor | None:
        """Where the body is a file's bytes: the message whose other fields the query gives."""
        is_upload = self.body == "upload"
        return self.method.input_type.fields_by_name["spec"].message_type if is_upload else None


def routes() -> Iterator[Route]:
    """Every route of every call."""
    for method in SERVICE.methods:
        main = method.GetOptions().Extensions[annotations_pb2.http]
        for rule in (main, *main.additional_bindings):
            verb = rule.WhichOneof("pattern")
            yield Route(method, verb.upper(), getattr(rule, verb), rule.body)
