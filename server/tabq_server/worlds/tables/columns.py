"""CSV and TSV text as columns of cells."""

import csv
import io
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.errors import InvalidInput, Limit
from tabq_engine.mdp import Ints, Longs
from tabq_engine.wording import numbered, quoted
from tabq_server import limits
from tabq_server.worlds.tables.headers import Header, find_header, places

NUMERIC_ROLES = ("probability", "reward", "cost")
_CELLS = Limit(6 * limits.TRANSITIONS.most, "cells in a table")

Numbering = dict[str, int]
Cells = tuple[list[NDArray[Any]], list[Numbering], Ints]  # by column, and where each row begins


class Column(NamedTuple):
    """Cells as indices into their distinct texts, so that each text is kept and parsed once."""

    title: str
    texts: list[str]  # empty if the cells are numbers already
    cells: NDArray[Any]


class Sheet(NamedTuple):
    name: str
    columns: dict[str, Column]  # by role; state and next_state have the same texts
    others: list[Column]
    lines: Ints
    grouping_marks: str

    def locate(self, rows: Longs) -> str:
        return f"{self.name}, {numbered('line', self.lines[rows].tolist())}"


def new_numbering() -> Numbering:
    """A dictionary that gives each new text the next number."""
    return defaultdict(count().__next__)


def read_sheet(text: str, name: str) -> Sheet:
    header = find_header(text)
    place = places(header, name)
    data = text.rstrip().encode()
    n_rows = (data.count(b"\n") or data.count(b"\r")) + 1 - header.line
    limits.TRANSITIONS.check(n_rows)
    _CELLS.check(n_rows * len(header.titles))
    cells, numberings, lines = _read_clean(data, header, place, n_rows) or _read_untidy(
        data, header, place, name
    )
    if not len(lines):
        raise InvalidInput(f"{name} has no rows under its header; add one for each transition")
    columns = list(map(Column, header.titles, map(list, numberings), cells))
    others = [column for index, column in enumerate(columns) if index not in place.values()]
    known = {role: columns[index] for role, index in place.items()}
    return Sheet(name, known, others, lines, header.grouping_marks())


def _body(data: bytes, header: Header) -> Iterator[str]:
    return islice(io.TextIOWrapper(io.BytesIO(data), "utf-8"), header.line, None)


def _numberings(header: Header, place: dict[str, int]) -> list[Numbering]:
    numberings = [new_numbering() for _ in header.titles]
    numberings[place["next_state"]] = numberings[place["state"]]
    return numberings


def _read_clean(data: bytes, header: Header, place: dict[str, int], n_rows: int) -> Cells | None:
    """NumPy's reader is three times as fast, but takes only even rows with plain numbers."""
    if n_rows < 1 or header.delimiter == " " or ("." in header.grouping_marks() and b"." in data):
        return None
    numberings = _numberings(header, place)
    numeric = {place[role] for role in NUMERIC_ROLES if role in place}
    try:
        rows = np.loadtxt(
            _body(data, header),
            dtype=[("", "f8" if index in numeric else "i4") for index in range(len(numberings))],
            converters={i: n.__getitem__ for i, n in enumerate(numberings) if i not in numeric},
            delimiter=header.delimiter,
            quotechar='"',
            comments=None,
            ndmin=1,
        )
    except ValueError:
        return None
    # It skips blank lines without counting them, and misses a quote that follows padding.
    if len(rows) != n_rows or any('"' in "".join(texts) for texts in numberings):
        return None
    lines = np.arange(n_rows, dtype=np.int32) + np.int32(header.line + 1)
    return [rows[field].copy() for field in rows.dtype.names or ()], numberings, lines


def _read_untidy(data: bytes, header: Header, place: dict[str, int], name: str) -> Cells:
    reader = csv.reader(_body(data, header), delimiter=header.delimiter, skipinitialspace=True)
    numberings = _numberings(header, place)
    cells, lines = array("i"), array("i")
    line = first_line = header.line + 1
    try:
        for row in reader:
            if row := _evened(row, header, name, line):
                cells.extend(map(dict.__getitem__, numberings, row))
                lines.append(line)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InvalidInput(f"{name}, line {line}: {error}; is a quote left open?") from None
    return list(np.array(cells).reshape(-1, len(numberings)).T), numberings, np.array(lines)


def _evened(row: list[str], header: Header, name: str, line: int) -> list[str]:
    """The row at the header's width; or nothing, for a blank, a comment or the header again."""
    width, row = len(header.titles), list(map(str.strip, row))
    if not any(row) or row == header.titles or (len(row) != width and row[0].startswith("#")):
        return []
    if any(row[width:]):
        raise InvalidInput(
            f"{name}, line {line}: {len(row)} cells under a header of {width}; "
            f"put quotes around any cell that holds {quoted(header.delimiter)}"
        )
    return (row + [""] * width)[:width]
