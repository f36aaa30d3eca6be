"""A table's fields as numbers, flags and labels, however people type them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats, Ints, Longs
from tabq_engine.turns import in_pieces
from tabq_engine.wording import quoted
from tabq_proto.labels import tidied
from tabq_server.worlds.tables.columns import (
    Column,
    NumberColumn,
    SourceTable,
    TextColumn,
    new_numbering,
    text_column,
    with_shared_texts,
)

# Excel writes true and false in the user's own language.
_TRUE = "true t yes y 1 1.0 1,0 done wahr vrai verdadero verdadeiro vero waar sant prawda истина"
_FALSE = "false f no n 0 0.0 0,0 falsch faux falso onwaar falskt fałsz ложь"
_FLAGS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys([*_FALSE.split(), ""], False)

_WHOLE = re.compile(r"(-?[0-9]{1,18})(?:\.0+)?")
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]+)?[eE]\+[0-9]{2}")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234: thousands, or decimals?
_GROUPED = re.compile(
    r"""[+-]?[1-9]\d{0,2}
        (?P<separator>[., '’])\d{3} (?:(?P=separator)\d{3})*  # groups of three digits
        (?:(?!(?P=separator))[.,]\d*)?                        # decimals, after another mark
    """,
    re.VERBOSE,
)
# Typeset minus signs and spaces become plain ones, and currency signs go.
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009", "--   ", "$€£¥")


def numbers(table: SourceTable, columns: Sequence[Column]) -> list[Floats]:
    """Columns are read together, since one's decimal mark settles what 1,234 means in another."""
    if "." not in table.grouping_marks:
        with suppress(ValueError):
            return list(map(_plain_numbers, columns))
    texts = (text for column in columns if isinstance(column, TextColumn) for text in column.texts)
    marks = {_decimal_mark(_without_typography(text)) for text in in_pieces(texts)} - {""}
    decimal_mark = marks.pop() if len(marks) == 1 else ""
    return [_typed_numbers(table, column, decimal_mark) for column in columns]


def _plain_numbers(column: Column) -> Floats:
    if isinstance(column, NumberColumn):
        return column.values
    return np.fromiter(map(float, in_pieces(column.texts)), np.float64)[column.codes]


def _typed_numbers(table: SourceTable, column: Column, decimal_mark: str) -> Floats:
    if isinstance(column, NumberColumn):
        return column.values
    values = np.empty(len(column.texts))
    for code, text in enumerate(map(_without_typography, in_pieces(column.texts))):
        if not decimal_mark and _EITHER_MARK.fullmatch(text) and text[-4] in table.grouping_marks:
            either = f"{text[:-4]}{text[-3:]} or {float(text.replace(',', '.'))}"
            advice = "write it without grouping, and not with three decimals"
            raise bad_field(table, [column], code, f"which could be {either}; {advice}")
        try:
            values[code] = number(text, decimal_mark)
        except (ValueError, ZeroDivisionError):
            raise bad_field(table, [column], code, "not a number") from None
    return values[column.codes]


def number(text: str, decimal_mark: str = "") -> float:
    """0.25, 0,25, 25%, 1/4 or 1,000.25. The decimal mark is the file's, if it is known."""
    if text.endswith("%"):
        percentage = number(text.rstrip("% "), decimal_mark)
        return float(Decimal(str(percentage)) / 100)  # so that 7% is exactly what 0.07 is
    if text.count("/") == 1:
        numerator, denominator = text.split("/")
        return float(numerator) / float(denominator)
    if grouped := _GROUPED.fullmatch(text):
        separator = grouped["separator"]
        marks_decimals = _EITHER_MARK.fullmatch(text) and separator == (decimal_mark or ".")
        if not marks_decimals:
            text = text.replace(separator, "")
    return float(text.replace(",", "."))


def _without_typography(text: str) -> str:
    return text.translate(_TYPOGRAPHY).strip()


def _decimal_mark(text: str) -> str:
    """The mark that this number shows its file to use, if it shows one."""
    marks = re.findall("[.,]", text)
    if not marks or marks.count(marks[-1]) > 1 or _EITHER_MARK.fullmatch(text):
        return ""
    return str(marks[-1])


def flags(table: SourceTable, column: Column) -> Flags:
    """True or false for each row. A blank is false."""
    column = column.as_text()
    values = [_FLAGS.get(text.strip().casefold()) for text in column.texts]
    if None in values:
        raise bad_field(table, [column], values.index(None), "not true or false; write 1 or 0")
    return np.array(values, np.bool_)[column.codes]


def labels(table: SourceTable, columns: Sequence[Column]) -> tuple[list[str], list[Ints]]:
    """The labels that the columns use between them, and each column as indices into those.

    Whole numbers are put in order. Other labels come as they are first read, row by row.
    """
    shared = with_shared_texts(columns)
    texts = tidied(shared[0].texts)
    if "" in texts:
        raise bad_field(table, shared, texts.index(""))
    if any(map(_SCIENTIFIC.fullmatch, in_pieces(texts))):  # as numpy.savetxt writes whole numbers
        texts = [f"{Decimal(text):f}" if _SCIENTIFIC.fullmatch(text) else text for text in texts]
    if all(map(_WHOLE.fullmatch, in_pieces(texts))):
        texts = [text.partition(".")[0] for text in texts]  # a float column writes 3 as 3.0
        rank = np.fromiter(map(int, in_pieces(texts)), np.int64)
    else:
        rank = _first_appearances(shared)

    # Texts that differed only in what was tidied away get the same index.
    order = rank.argsort(kind="stable")
    numbering = new_numbering()
    index = np.empty(len(texts), np.int32)
    index[order] = [numbering[texts[code]] for code in in_pieces(order.tolist())]
    return list(numbering), [index[column.codes] for column in shared]


def combined(title: str, parts: Sequence[Column]) -> TextColumn:
    """Several columns as one of tuples, such as "(worn,3)". It is blank where any part is."""
    columns = [part.as_text() for part in parts]
    texts = [list(map(_without_point_zero, in_pieces(tidied(part.texts)))) for part in columns]

    def label(*codes: int) -> str:
        words = [own[code] for own, code in zip(texts, codes, strict=True)]
        return f"({','.join(words)})" if all(words) else ""

    return text_column(title, map(cache(label), *(part.codes.tolist() for part in columns)))


def _without_point_zero(text: str) -> str:
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def _first_appearances(columns: list[TextColumn]) -> Longs:
    """For each of the columns' shared texts, how many fields are read before it."""
    codes = np.stack([column.codes for column in columns], axis=1).ravel()
    first = np.full(len(columns[0].texts), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def bad_field(
    table: SourceTable, columns: list[TextColumn], code: int, problem: str = ""
) -> InvalidInput:
    """The error that points to the first field with this code."""
    has_code = np.stack([column.codes == code for column in columns], axis=1)
    row, position = np.argwhere(has_code)[0]
    column = columns[position]
    text = column.texts[code].strip()
    fault = f"{quoted(text)}, {problem}" if text else "empty; fill it in, or remove the row"
    title = " ".join(column.title.split())
    return InvalidInput(f"{table.locate(np.array([row]))}: {title} is {fault}")
