"""The limit on all that a request holds besides its data, whichever call and field it is."""

from collections.abc import Iterable, Mapping, Sequence

from google.protobuf.message import Message

from tabq_engine.turns import in_pieces
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.work_pb2 import ReportWorkRequest
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits


def _fields(message: type[Message], *names: str) -> set[str]:
    return {message.DESCRIPTOR.fields_by_name[name].full_name for name in names}


# Worlds, Q-tables and policies, whose readers have limits of their own.
_DATA = {
    *_fields(WorldSpec, "grid", "table", "file", "files", "transitions", "frame"),
    *_fields(calls.CreateWorldRequest, "upload"),
    *_fields(calls.TrainRequest, "from_table", "from_file", "from_frame"),
    *_fields(calls.EvaluateRequest, "q_table", "policy", "action_indices", "file", "frame"),
    *_fields(ReportWorkRequest, "snapshots", "answers", "checkpoints"),
}
# These may have an entry for each of a world's states.
_STATE_LISTS = _fields(WorldSpec, "start", "start_weights", "goal", "endings")
_BYTES_OF_A_VALUE = 8


def check_options(request: Message) -> None:
    """Refuse a request whose names, settings and other options are too large together."""
    limits.OPTION_BYTES.check(_size(request))


def _size(value: object) -> int:
    if isinstance(value, Message):
        return _size_of_message(value)
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, Mapping):
        return _size_of_all(value, len(value)) + _size_of_all(value.values(), 0)
    return _size_of_all(value, len(value)) if isinstance(value, Sequence) else 0


def _size_of_message(message: Message) -> int:
    size = 0
    for field, value in message.ListFields():
        if field.full_name in _STATE_LISTS:
            limits.STATES.check(len(value), f"give fewer in {field.name}")
        elif field.full_name not in _DATA:
            size += _size(value)
    return size


def _size_of_all(values: Iterable[object], count: int) -> int:
    limits.OPTION_BYTES.check(_BYTES_OF_A_VALUE * count)  # before going through so many
    return _BYTES_OF_A_VALUE * count + sum(map(_size, in_pieces(values)))
