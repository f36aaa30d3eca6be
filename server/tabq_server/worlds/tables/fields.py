"""A sheet's cells as numbers, flags and labels, however people type them."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats, Ints
from tabq_engine.wording import quoted
from tabq_server.worlds.tables.columns import Column, Sheet, new_numbering

_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0", "done"], True)
_FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "0,0", ""], False)

_PLAIN = re.compile("[!-~]*")
_WHOLE = re.compile(r"(-?[0-9]{1,18})(?:\.0+)?")
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]+)?[eE]\+[0-9]{2}")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: thousands, or decimals?
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009", "--   ", "$€£¥")


def numbers(sheet: Sheet, columns: list[Column]) -> list[Floats]:
    """Columns are read together, since one's decimal mark settles what 1,234 means in another."""
    if not columns[0].texts:
        return [column.cells for column in columns]
    if "." not in sheet.grouping_marks:
        with suppress(ValueError):
            return [np.fromiter(map(float, c.texts), np.float64)[c.cells] for c in columns]
    plain = [[text.translate(_TYPOGRAPHY).strip() for text in c.texts] for c in columns]
    marks = {_decimal_mark(text) for texts in plain for text in texts} - {""}
    mark = marks.pop() if len(marks) == 1 else ""
    return [_parsed(sheet, *pair, mark) for pair in zip(columns, plain, strict=True)]


def _parsed(sheet: Sheet, column: Column, texts: list[str], mark: str) -> Floats:
    values = np.empty(len(texts))
    for code, text in enumerate(texts):
        if not mark and _EITHER_MARK.fullmatch(text) and text[-4] in sheet.grouping_marks:
            either = f"{text[:-4]}{text[-3:]} or {float(text.replace(',', '.'))}"
            raise _bad_cell(
                sheet,
                [column],
                code,
                f"which could be {either}; write it without grouping, and not with three decimals",
            )
        try:
            values[code] = number(text, mark)
        except (ValueError, ZeroDivisionError):
            raise _bad_cell(sheet, [column], code, "not a number") from None
    return values.take(column.cells)


def number(text: str, mark: str = "") -> float:
    """0.25, 0,25, 25%, 1/4 or 1,000.25. `mark` is the decimal mark that the file uses."""
    if text.endswith("%"):
        return float(Decimal(str(number(text.rstrip("% "), mark))) / 100)  # to the last digit
    if text.count("/") == 1:
        above, below = text.split("/")
        return float(above) / float(below)
    if grouped := _GROUPED.fullmatch(text):
        separator = grouped[1]
        if not _EITHER_MARK.fullmatch(text) or separator != (mark or "."):
            text = text.replace(separator, "")
    return float(text.replace(",", "."))


def _decimal_mark(text: str) -> str:
    """The mark that this number shows its file to use, if it shows one."""
    marks = re.findall("[.,]", text)
    if not marks or marks.count(marks[-1]) > 1 or _EITHER_MARK.fullmatch(text):
        return ""
    return str(marks[-1])


def flags(sheet: Sheet, column: Column) -> Flags:
    values = [_FLAGS.get(text.strip().casefold()) for text in column.texts]
    if None in values:
        raise _bad_cell(sheet, [column], values.index(None), "not true or false")
    return np.array(values, np.bool_).take(column.cells)


def labels(sheet: Sheet, columns: list[Column]) -> tuple[list[str], list[Ints]]:
    """The labels of columns with the same texts, and each column as indices into them.

    Whole numbers are put in order. Other labels come as they are first read, row by row.
    """
    written = _tidied(columns[0].texts)
    if "" in written:
        raise _bad_cell(sheet, columns, written.index(""), "")
    if any(map(_SCIENTIFIC.fullmatch, written)):  # as numpy.savetxt writes whole numbers
        written = [f"{Decimal(t):f}" if _SCIENTIFIC.fullmatch(t) else t for t in written]
    if all(map(_WHOLE.fullmatch, written)):
        written = [text.partition(".")[0] for text in written]  # a float column writes 3 as 3.0
        rank = np.fromiter(map(int, written), np.int64)
    else:
        reading = np.stack([column.cells for column in columns], axis=1).ravel()
        rank = np.full(len(written), len(reading))
        np.minimum.at(rank, reading, np.arange(len(reading)))

    order = rank.argsort(kind="stable")
    numbering = new_numbering()
    index = np.empty(len(written), np.int32)
    index[order] = np.fromiter(map(numbering.__getitem__, np.array(written, object)[order]), "i4")
    return list(numbering), [index[column.cells] for column in columns]


def _tidied(texts: list[str]) -> list[str]:
    """Without the differences that can't be seen: padding, and how an accent is encoded."""
    if _PLAIN.fullmatch("".join(texts)):
        return texts
    return [unicodedata.normalize("NFC", " ".join(text.split())) for text in texts]


def _bad_cell(sheet: Sheet, columns: list[Column], code: int, problem: str) -> InvalidInput:
    holds = np.stack([column.cells == code for column in columns], axis=1)
    rows, places = np.argwhere(holds)[:1].T
    column = columns[places[0]]
    text = column.texts[code].strip()
    fault = f"{quoted(text)}, {problem}" if text else "empty; fill it in, or remove the row"
    return InvalidInput(f"{sheet.locate(rows)}: {' '.join(column.title.split())} is {fault}")
