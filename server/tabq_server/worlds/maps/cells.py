"""Maps whose cells stand between commas, as spreadsheets and NumPy save them."""

import csv
import re
from collections.abc import Collection
from functools import lru_cache
from itertools import compress

from tabq_engine.errors import InvalidInput
from tabq_engine.turns import in_pieces
from tabq_engine.wording import quoted
from tabq_server import limits

_DELIMITERS = ",;\t "
_MOST_DELIMITERS_TO_A_CELL = 4  # with padding, and blank columns beside the map
_FLOAT = re.compile(r"\d([.,]0|[eE][+-]?0)")
_WHOLE_NUMBERS = {float(digit): str(digit) for digit in range(10)}


def delimited_rows(text: str, legend: Collection[str]) -> list[str] | None:
    """One symbol a cell, with a space for a blank one. None if the text is drawn some other way."""
    rows = []
    for fields in _fields(text, legend):
        symbols = list(map(_symbol, in_pieces(fields)))
        if not all(symbols):
            return None
        rows.append("".join(symbols))
    blanks_are_cells = not any("0" in row for row in rows)
    is_drawn = [bool(row.strip()) or (blanks_are_cells and len(row) > 1) for row in rows]
    first = is_drawn.index(True) if any(is_drawn) else 0
    return [*rows[:first], *compress(rows[first:], is_drawn[first:])] or None


def refuse_long_cells(text: str, name: str, legend: Collection[str]) -> None:
    """A map with a stray word in it would otherwise be taken for a table with no header."""
    table = _fields(text, legend)
    if any(field.strip() in ("S", "G") for fields in table for field in fields):
        long = [
            (line, field)
            for line, row in enumerate(table, 1)
            for field in row
            if not _symbol(field)
        ]
        if long and 2 * len(long) < sum(map(len, table)):
            line, field = long[0]
            raise InvalidInput(
                f"{name}, line {line}: {quoted(field)} is no cell of a map, which is one symbol; "
                "remove it or, for a table, add a header such as state,action,next_state,p,reward"
            )


def _fields(text: str, legend: Collection[str]) -> list[list[str]]:
    """Each line's fields, or nothing if the text has no delimiter."""
    delimiter = next((mark for mark in _DELIMITERS if mark in text and mark not in legend), None)
    # Spaces draw open ground, unless they stand between numbers such as 1.0.
    if delimiter is None or (delimiter == " " and not _FLOAT.search(text)):
        return []
    limits.STATES.check(text.count(delimiter) // _MOST_DELIMITERS_TO_A_CELL)
    try:
        table = list(
            csv.reader(in_pieces(text.splitlines(), 10), delimiter=delimiter, skipinitialspace=True)
        )
    except csv.Error:
        return []
    if table[0] == ["sep=", ""]:  # a line that tells Excel the delimiter
        table[0] = []
    return _without_numbering(table, legend)


def _without_numbering(table: list[list[str]], legend: Collection[str]) -> list[list[str]]:
    """pandas numbers the columns, and by default the rows. The header's line is left blank."""
    header, *rows = table
    has_index = header[:1] == [""]
    titles = header[has_index:]
    may_be_cells = all(title in legend for title in titles[2:]) and not has_index
    if may_be_cells or len(titles) < 3 or titles != list(map(str, range(len(titles)))):
        return table
    return [[], *(row[has_index:] for row in rows)]


@lru_cache(256)
def _symbol(field: str) -> str:
    """The one character that a field stands for, or nothing."""
    field = field.strip()
    if len(field) <= 1:
        return field or " "
    if not _FLOAT.match(field):
        return ""
    try:
        return _WHOLE_NUMBERS.get(float(field.replace(",", ".")), "")
    except ValueError:
        return ""
