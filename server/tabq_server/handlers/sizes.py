"""The limit on all that a request holds besides its data, whichever call and field it is."""

from collections.abc import Iterable, Mapping, Sequence

from google.protobuf.message import Message

from tabq_engine.turns import in_pieces
from tabq_server import limits

# Worlds, Q-tables and policies, whose readers have limits of their own.
_DATA = {
    *("grid", "table", "file", "files", "upload", "transitions", "frame"),
    *("from_table", "from_file", "from_frame", "q_table", "policy", "action_indices"),
    *("snapshots", "answers", "checkpoints"),
}
_BYTES_OF_A_VALUE = 8


def check_options(request: Message) -> None:
    """Refuse a request whose names, settings and other options are too large together."""
    limits.OPTION_BYTES.check(_size(request))


def _size(value: object) -> int:
    if isinstance(value, Message):
        return sum(_size(part) for field, part in value.ListFields() if field.name not in _DATA)
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, Mapping):
        return _size_of_all(value, len(value)) + _size_of_all(value.values(), 0)
    return _size_of_all(value, len(value)) if isinstance(value, Sequence) else 0


def _size_of_all(values: Iterable[object], count: int) -> int:
    limits.OPTION_BYTES.check(_BYTES_OF_A_VALUE * count)  # before going through so many
    return _BYTES_OF_A_VALUE * count + sum(map(_size, in_pieces(values)))
