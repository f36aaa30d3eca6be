"""A Frame message, which is how a DataFrame arrives, as a table."""

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Longs
from tabq_engine.turns import in_pieces
from tabq_engine.wording import numbered, quoted
from tabq_proto.arrays import to_array
from tabq_proto.v1.worlds_pb2 import Frame, FrameColumn
from tabq_server import limits
from tabq_server.worlds.tables.columns import Column, NumberColumn, SourceTable, TextColumn


def read_frame(frame: Frame, name: str) -> SourceTable:
    limits.COLUMNS.check(len(frame.columns))
    lengths = (max(len(column.codes), len(column.texts)) for column in frame.columns)
    limits.TRANSITIONS.check(max(lengths, default=0))
    return table_of(list(map(_column, in_pieces(frame.columns, 1))), name)


def table_of(columns: list[Column], name: str) -> SourceTable:
    """The columns without their blank rows and unused texts. Messages count the rows from 1."""
    blanks = [column.blanks() for column in columns]
    if len(set(map(len, blanks))) > 1:
        raise InvalidInput(f"the columns of {name} differ in length; make them equal")
    is_blank = np.logical_and.reduce(blanks)
    if is_blank.all():
        raise InvalidInput(f"{name} has no rows; add them")

    def locate(rows: Longs) -> str:
        return f"{name}, {numbered('row', (rows + 1).tolist())}"

    return SourceTable(name, columns, locate).take(np.flatnonzero(~is_blank))


def _column(message: FrameColumn) -> Column:
    if message.numbers:
        return NumberColumn(message.title, to_array(message.numbers, np.float64))
    codes = to_array(message.codes, np.int32)
    if ((codes < 0) | (codes >= len(message.texts))).any():
        raise InvalidInput(f"column {quoted(message.title)} has a code that is none of its texts")
    return TextColumn(message.title, list(message.texts), codes)
