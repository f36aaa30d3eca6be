"""A table as its source gave it: columns with titles, before any of them has a meaning."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Flags, Floats, Ints, Longs
from tabq_engine.turns import in_pieces

# Says where some rows are in their source, such as "machine.csv, lines 4-5".
Locator = Callable[[Longs], str]


class TextColumn(NamedTuple):
    """Each distinct text is kept, and later parsed, only once."""

    title: str
    texts: list[str]
    codes: Ints  # for each row, an index into texts

    def as_text(self) -> "TextColumn":
        return self

    def blanks(self) -> Flags:
        is_blank = np.array([not text.strip() for text in in_pieces(self.texts)], np.bool_)
        return is_blank[self.codes]

    def take(self, rows: Longs) -> "TextColumn":
        """These rows, with only the texts that they use."""
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.texts)) > 0
        new_code = np.cumsum(is_used, dtype=np.int32) - np.int32(1)
        texts = [self.texts[code] for code in np.flatnonzero(is_used).tolist()]
        return TextColumn(self.title, texts, new_code[codes])


class NumberColumn(NamedTuple):
    title: str
    values: Floats  # NaN where blank

    def as_text(self) -> TextColumn:
        distinct, codes = np.unique(self.values, return_inverse=True)
        texts = ["" if np.isnan(value) else repr(value) for value in in_pieces(distinct.tolist())]
        return TextColumn(self.title, texts, codes.astype(np.int32))

    def blanks(self) -> Flags:
        return np.isnan(self.values)

    def take(self, rows: Longs) -> "NumberColumn":
        return NumberColumn(self.title, self.values[rows])


Column = TextColumn | NumberColumn


class SourceTable(NamedTuple):
    name: str  # for messages
    columns: list[Column]
    locate: Locator
    grouping_marks: str = ","  # what may mark thousands in its numbers
    file: Ints | None = None  # for each row, if several files were joined
    left_out: Sequence[str] = ()  # the titles of their columns that had no role

    def take(self, rows: Longs) -> "SourceTable":
        """These rows, in this order. Messages still point to where they were in the source."""
        return self._replace(
            columns=[column.take(rows) for column in in_pieces(self.columns, 1)],
            locate=lambda taken: self.locate(np.sort(rows[taken])),
            file=None if self.file is None else self.file[rows],
        )


def new_numbering() -> dict[str, int]:
    """A dictionary that gives each new text the next number."""
    return defaultdict(count().__next__)


def text_column(title: str, texts: Iterable[str]) -> TextColumn:
    """A column from each row's text."""
    numbering = new_numbering()
    codes = np.fromiter(map(numbering.__getitem__, in_pieces(texts)), np.int32)
    return TextColumn(title, list(numbering), codes)


def with_shared_texts(columns: Sequence[Column]) -> list[TextColumn]:
    """The columns as text, recoded so that a code means the same in all of them."""
    numbering = new_numbering()
    codes = []
    for column in columns:
        _, texts, own_codes = column.as_text()
        shared_code = np.fromiter(map(numbering.__getitem__, in_pieces(texts)), np.int32)
        codes.append(shared_code[own_codes])
    texts = list(numbering)
    return [TextColumn(c.title, texts, shared) for c, shared in zip(columns, codes, strict=True)]
