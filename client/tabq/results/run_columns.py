"""Pages of runs that came in columns, which spares a long list a message for each run."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from tabq.results.runs import Run, Runs
from tabq_proto.arrays import to_array
from tabq_proto.v1 import runs_pb2
from tabq_proto.v1.service_pb2 import ListRunsResponse
from tabq_proto.v1.worlds_pb2 import FrameColumn


def runs_in_columns(pages: Sequence[ListRunsResponse]) -> Runs:
    """The runs of all the pages, in order."""
    with _no_garbage_collection():
        return Runs(chain.from_iterable(map(_runs_of, pages)))


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Python would search the growing list again and again, which takes longer than making it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _runs_of(page: ListRunsResponse) -> list[Run]:
    # The last column says, for each run, which of `shared` has the rest of its fields.
    *columns, places = page.columns.columns
    shared = [vars(Run.from_message(message)) for message in page.shared]
    names = [column.title for column in columns]
    rows = zip(*map(_values, columns), strict=True)
    runs = []
    for place, row in zip(places.codes[:], rows, strict=True):
        fields = shared[place].copy()
        fields.update(zip(names, row, strict=False), settings=fields["settings"].copy())
        # A frozen class's __init__ sets each field by a call, which would take most of the time.
        run = object.__new__(Run)
        object.__setattr__(run, "__dict__", fields)
        runs.append(run)
    return runs


def _values(column: FrameColumn) -> list[Any]:
    field = runs_pb2.Run.DESCRIPTOR.fields_by_name[column.title]
    if field.type == field.TYPE_STRING:
        texts = column.texts[:]
        return [texts[code] for code in column.codes[:]]
    numbers = to_array(column.numbers, np.float64)
    is_absent = np.isnan(numbers)
    python_type = type(field.default_value)
    typed = np.where(is_absent, 0, numbers).astype(python_type)
    values = typed.astype(object)  # which can hold None
    if field.has_presence:
        values[is_absent] = None
    return list(values.tolist())
