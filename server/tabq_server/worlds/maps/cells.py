"""Maps whose cells stand between commas, as spreadsheets and NumPy save them."""

import csv
from collections.abc import Collection
from functools import lru_cache

_DELIMITERS = ",;\t "
_WHOLE_NUMBERS = {float(digit): str(digit) for digit in range(10)}


def delimited_rows(text: str, legend: Collection[str]) -> list[str] | None:
    """One symbol a cell, with a space for a blank one. None if the text is drawn some other way."""
    delimiter = next((mark for mark in _DELIMITERS if mark in text and mark not in legend), None)
    # Spaces draw open ground, unless they stand between numbers such as 1.0.
    if delimiter is None or (delimiter == " " and ".0" not in text):
        return None
    try:
        table = list(csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return None
    if table[0] == ["sep=", ""]:  # a line that tells Excel the delimiter
        table[0] = []
    rows = []
    for fields in _without_numbering(table):
        symbols = list(map(_symbol, fields))
        if not all(symbols):
            return None
        rows.append("".join(symbols))
    return rows


def _without_numbering(table: list[list[str]]) -> list[list[str]]:
    """pandas numbers the columns, and by default the rows. The header's line is left blank."""
    header, *rows = table
    has_index = header[:1] == [""]
    titles = header[has_index:]
    if len(titles) < 3 or titles != list(map(str, range(len(titles)))):
        return table
    return [[], *(row[has_index:] for row in rows)]


@lru_cache(1024)
def _symbol(field: str) -> str:
    """The one character that a field stands for, or nothing."""
    field = field.strip()
    if len(field) <= 1:
        return field or " "
    if not any(mark in field for mark in ".,") or not field[0].isdigit():
        return ""
    try:
        return _WHOLE_NUMBERS.get(float(field.replace(",", ".")), "")
    except ValueError:
        return ""
