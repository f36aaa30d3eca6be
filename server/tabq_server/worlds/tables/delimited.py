"""CSV and TSV text as a table."""

import csv
import io
from array import array
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Ints, Longs
from tabq_engine.turns import in_pieces
from tabq_engine.wording import numbered, quoted
from tabq_server import limits
from tabq_server.worlds.sizes import check_lines, count_lines
from tabq_server.worlds.tables.columns import (
    Column,
    NumberColumn,
    SourceTable,
    TextColumn,
    new_numbering,
)
from tabq_server.worlds.tables.headers import Header

_FIELDS_IN_A_PIECE = 10_000


def read_delimited(
    text: str, name: str, header: Header, numeric: Collection[int] = ()
) -> SourceTable:
    """The rows under the header. `numeric` has the positions of columns that should be numbers."""
    text = text.rstrip()
    n_lines = count_lines(text)
    n_rows = n_lines - header.line
    limits.TRANSITIONS.check(n_rows)
    limits.COLUMNS.check(len(header.titles))
    limits.FIELDS.check(n_rows * len(header.titles))
    check_lines(text)
    data = text.encode()

    if columns := _read_tidy(data, header, numeric, n_rows):
        lines = np.arange(header.line + 1, n_lines + 1, dtype=np.int32)
    else:
        columns, lines = _read_untidy(data, header, name)
    if not len(lines):
        raise InvalidInput(f"{name} has no rows under its header; add them")

    def locate(rows: Longs) -> str:
        return f"{name}, {numbered('line', lines[rows].tolist())}"

    return SourceTable(name, columns, locate, header.grouping_marks())


def _lines_under(header: Header, data: bytes) -> Iterator[str]:
    lines = islice(io.TextIOWrapper(io.BytesIO(data), "utf-8"), header.line, None)
    return in_pieces(lines, 1 + _FIELDS_IN_A_PIECE // (1 + len(header.titles)))


def _read_tidy(data: bytes, header: Header, numeric: Collection[int], n_rows: int) -> list[Column]:
    """NumPy's reader is three times as fast, but takes only even rows with plain numbers.

    Returns no columns if the text is anything else.
    """
    points_may_group = "." in header.grouping_marks() and b"." in data
    # Only a numeric column makes it stop at a row of empty fields, or at the header again.
    if not numeric or n_rows < 1 or header.delimiter == " " or points_may_group:
        return []
    positions = range(len(header.titles))
    numberings = {position: new_numbering() for position in positions if position not in numeric}
    try:
        rows = np.loadtxt(
            _lines_under(header, data),
            dtype=[
                (str(position), "f8" if position in numeric else "i4") for position in positions
            ],
            converters={position: found.__getitem__ for position, found in numberings.items()},
            delimiter=header.delimiter,
            quotechar='"',
            comments=None,
            ndmin=1,
        )
    except ValueError:
        return []
    skipped_blank_lines = len(rows) != n_rows  # which would put the lines in messages out of step
    missed_padded_quotes = any('"' in "".join(texts) for texts in numberings.values())
    if skipped_blank_lines or missed_padded_quotes:
        return []

    columns: list[Column] = []
    for position, title in enumerate(header.titles):
        values = rows[str(position)].copy()
        if position in numeric:
            columns.append(NumberColumn(title, values))
        else:
            columns.append(TextColumn(title, list(numberings[position]), values))
    return columns


def _read_untidy(data: bytes, header: Header, name: str) -> tuple[list[Column], Ints]:
    """The columns, and the line on which each row begins."""
    reader = csv.reader(
        _lines_under(header, data), delimiter=header.delimiter, skipinitialspace=True
    )
    numberings = [new_numbering() for _ in header.titles]
    codes, lines = array("i"), array("i")
    line = first_line = header.line + 1
    try:
        for fields in reader:
            if row := _at_header_width(fields, header, name, line):
                codes.extend(map(dict.__getitem__, numberings, row))
                lines.append(line)
            line = first_line + reader.line_num
    except csv.Error:
        raise InvalidInput(
            f"{name}, line {line}: a field goes on for too long; is a quote left open?"
        ) from None
    codes_by_column = np.array(codes).reshape(-1, len(numberings)).T
    texts_by_column = map(list, numberings)
    return list(map(TextColumn, header.titles, texts_by_column, codes_by_column)), np.array(lines)


def _at_header_width(fields: list[str], header: Header, name: str, line: int) -> list[str]:
    """The row padded or trimmed; or nothing, for a blank row, a comment or the header again."""
    row = list(map(str.strip, fields))
    width = len(header.titles)
    if not any(row) or row == header.titles:
        return []
    if len(row) != width and row[0].startswith("#"):
        return []
    if len(row) > width:
        row = _with_tuples_whole(row, header.delimiter)
    if any(row[width:]):
        raise InvalidInput(
            f"{name}, line {line}: {len(row)} fields under a header of {width}; "
            f"put quotes around any field that holds {quoted(header.delimiter)}"
        )
    return (row + [""] * width)[:width]


def _with_tuples_whole(fields: list[str], delimiter: str) -> list[str]:
    """Join again what was split between brackets, as a state such as (0,1) is without quotes."""
    whole: list[list[str]] = []
    depth = 0
    for field in fields:
        if depth > 0:
            whole[-1].append(field)
        else:
            whole.append([field])
        depth = max(0, depth + sum(map(field.count, "([")) - sum(map(field.count, ")]")))
    return fields if depth else list(map(delimiter.join, whole))
