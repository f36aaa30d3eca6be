"""A pandas DataFrame as a Frame message, in which the server finds the columns as in a file."""

from typing import TYPE_CHECKING

import numpy as np

from tabq.labels import label
from tabq_proto.arrays import put_doubles
from tabq_proto.v1.worlds_pb2 import Frame, FrameColumn

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def frame_message(frame: "DataFrame", with_index: bool = False) -> Frame:
    """The frame's columns, after its index if that has a name or is asked for."""
    if with_index or any(name is not None for name in frame.index.names):
        titles = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(allow_duplicates=True, names=titles)
    return Frame(columns=[_column(label(title), values) for title, values in frame.items()])


def _column(title: str, values: "Series") -> FrameColumn:
    column = FrameColumn(title=title.strip())
    if values.dtype == np.float64:
        put_doubles(column, "numbers", values)
        return column
    if values.dtype == object:  # which may hold lists and arrays, and those can't be hashed
        values = values.map(label, na_action="ignore")
    codes, distinct = values.factorize()
    if values.dtype.kind == "O":
        column.texts.extend(map(label, distinct))
    else:  # NumPy writes a float32 as it was typed, without the digits of its rounding
        column.texts.extend(map(str, distinct.to_numpy()))
    column.texts.append("")
    column.codes.extend(np.where(codes < 0, len(distinct), codes).tolist())
    return column
