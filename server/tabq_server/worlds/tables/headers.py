"""The search for the header of a CSV or TSV text, which may come after a title."""

import csv
import re
from collections.abc import Callable
from typing import NamedTuple

from tabq_engine.turns import give_way

_DELIMITERS = ",;\t| "
_LINES_SEARCHED = 50
_CHARACTERS_SEARCHED = 100_000  # fewer than the csv module allows in one field
_LINE_END = re.compile(r"\r\n|\r|\n")


class Header(NamedTuple):
    line: int  # counted from 1
    delimiter: str
    titles: list[str]

    def grouping_marks(self) -> str:
        """What may mark thousands. Semicolons come from locales where a point does."""
        return ",." if self.delimiter == ";" else ","


class Match(NamedTuple):
    """How well a line's titles suit the caller. A greater match is a better one."""

    is_complete: bool
    known_titles: int = 0


def find_header(text: str, match: Callable[[list[str]], Match]) -> Header:
    """The first line near the top that has every title needed, or else the best match."""
    best, best_match = Header(1, ",", []), Match(False)
    for number, line in enumerate(first_lines(text), 1):
        for delimiter in _DELIMITERS:
            give_way()
            header = Header(number, delimiter, split(line, delimiter))
            found = match(header.titles)
            # A sentence above the header may use all the right words, so spaces settle nothing.
            if found.is_complete and delimiter != " ":
                return header
            if found > best_match:
                best, best_match = header, found
    return best


def first_lines(text: str) -> list[str]:
    """The lines in which a header is looked for."""
    return _LINE_END.split(text[:_CHARACTERS_SEARCHED])[:_LINES_SEARCHED]


def split(line: str, delimiter: str) -> list[str]:
    """A line as titles."""
    line = line.removeprefix("# ")  # as numpy.savetxt writes a header
    [titles] = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [title.strip() for title in titles]
