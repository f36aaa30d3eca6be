"""Text maps: plain ones, Moving AI's and Pacman's, each read into rows of known symbols."""

import re
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

from tabq_engine.errors import InvalidInput
from tabq_engine.wording import counted, quoted
from tabq_proto.v1.worlds_pb2 import Symbol
from tabq_server import limits


def _alphabet(**symbols: str) -> dict[str, Symbol]:
    return {symbol: Symbol(kind=kind) for kind in symbols for symbol in symbols[kind]}


_PLAIN = _alphabet(start="Ss", goal="Gg", wall="#Xx", open=".Ff ", pit="Hh", cliff="Cc")
_MOVING_AI = _alphabet(open=".GS", wall="@OTW")
_PACMAN = _alphabet(start="P", goal=".", wall="%", open=" oG1234")

_MOVING_AI_HEADER = re.compile(
    r"\s*type +\w+\s+(?:(?:height +(?P<height>\d{1,9})|width +(?P<width>\d{1,9}))\s+){2}map *\n",
    re.IGNORECASE,
)
_LINE_END = re.compile(r"\r*\n|\r")
_BLANK = re.compile(r"[^\S\n ]")


class Map(NamedTuple):
    name: str  # for messages
    rows: list[str]  # equally long, one symbol a cell
    alphabet: dict[str, Symbol]  # what each symbol means
    notes: list[str]


def read_map(text: str, name: str, legend: Mapping[str, Symbol]) -> Map:
    """The text tells its own format. The legend adds to that format's symbols."""
    text = _BLANK.sub(" ", _LINE_END.sub("\n", text))
    header = _MOVING_AI_HEADER.match(text)
    if header:
        dialect = _MOVING_AI
        text = "\n" * header[0].count("\n") + text[header.end() :]  # keeps the lines' numbers
    else:
        dialect = _PACMAN if _is_pacman(text, name, legend) else _PLAIN
    alphabet = dialect | dict(legend)

    line_ends = text.count("\n")
    visible_symbols = len(text) - line_ends - text.count(" ")
    limits.STATES.check(max(line_ends, visible_symbols))  # before any memory is taken for them

    text = textwrap.dedent(text).rstrip()
    drawing = text.lstrip("\n")
    if not drawing:
        raise InvalidInput(f"{name} is empty; draw a map, such as S.G")
    first_line = len(text) - len(drawing) + 1
    _check_symbols(text, name, alphabet)
    rows = [line.rstrip() for line in drawing.split("\n")]
    is_spaced = not any(row[1::2].strip() for row in rows)  # as in "S . G"
    if is_spaced:
        rows = [row[::2] for row in rows]
    _check_lengths(rows, name, first_line)
    if header:
        _check_shape(rows, name, header)

    notes = []
    if dialect is _PACMAN and (drawing.count(".") > 1 or set(drawing) & set("oG1234")):
        notes.append("every dot is a goal, and ghosts and capsules are open ground")
    return Map(name, rows, alphabet, notes)


def _is_pacman(text: str, name: str, legend: Mapping[str, Symbol]) -> bool:
    if "%" not in text:
        return False
    return name.lower().endswith(".lay") or ("P" in text and "%" not in legend)


def _check_symbols(text: str, name: str, alphabet: Mapping[str, Symbol]) -> None:
    if unknown := re.search(f"[^\n {re.escape(''.join(alphabet))}]", text):
        line = text.count("\n", 0, unknown.start()) + 1
        known = " ".join(sorted({symbol.upper() for symbol in alphabet if symbol.isprintable()}))
        raise InvalidInput(
            f"{name}, line {line}: {quoted(unknown[0])} is not one of the map's symbols "
            f"({known.strip()}); remove it, or give its meaning in the legend option"
        )


def _check_lengths(rows: list[str], name: str, first_line: int) -> None:
    for line, row in enumerate(rows, first_line):
        if len(row) != len(rows[0]):
            raise InvalidInput(
                f"{name}, line {line}: this row has {counted(len(row), 'cell')} but line "
                f"{first_line} has {len(rows[0]):,}; make the rows equally long "
                "(blanks at the end of a row are not cells)"
            )


def _check_shape(rows: list[str], name: str, header: re.Match[str]) -> None:
    height, width = int(header["height"] or 0), int(header["width"] or 0)
    if (height, width) != (len(rows), len(rows[0])):
        raise InvalidInput(
            f"{name}: the header says height {height} and width {width}, but the map has "
            f"{counted(len(rows), 'row')} of {counted(len(rows[0]), 'cell')}"
        )
