"""Text maps, however they are drawn, as rows of known symbols."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from tabq_engine.errors import InvalidInput
from tabq_engine.turns import in_pieces
from tabq_engine.wording import counted, numbered, quoted
from tabq_proto.v1.worlds_pb2 import Symbol
from tabq_server import limits
from tabq_server.worlds.maps.cells import delimited_rows
from tabq_server.worlds.maps.thin_walls import Walls, has_thin_walls, read_thin_walls
from tabq_server.worlds.sizes import count_lines


def _alphabet(**symbols: str) -> dict[str, Symbol]:
    return {symbol: Symbol(kind=kind) for kind in symbols for symbol in symbols[kind]}


_PLAIN = _alphabet(start="Ss", goal="Gg", wall="#Xx█", open=".Ff ", pit="Hh", cliff="Cc")
_MOVING_AI = _alphabet(open=".GS", wall="@OTW")
_PACMAN = _alphabet(start="P", goal=".", wall="%", open=" oG1234")

_MOVING_AI_HEADER = re.compile(
    r"\s*type +\w+\s+(?:(?:height +(?P<height>\d{1,9})|width +(?P<width>\d{1,9}))\s+){2}map *\n",
    re.IGNORECASE,
)
_RETURNS_AND_FEED = re.compile(r"(?<!\r)\r+\n")
_BLANK = re.compile(r"[^\S\n ]")


class Map(NamedTuple):
    name: str  # for messages
    rows: list[str]  # equally long, one symbol a cell
    alphabet: dict[str, Symbol]  # what each symbol means
    notes: list[str]
    thin_walls: Walls | None = None


def read_map(text: str, name: str, legend: Mapping[str, Symbol]) -> Map:
    """The text tells its own format. The legend adds to that format's symbols."""
    limits.MAP_CHARACTERS.check(len(text))
    limits.STATES.check(count_lines(text) - 1)  # before any memory is taken for the rows
    text = _RETURNS_AND_FEED.sub("\n", text).replace("\r", "\n")
    cells = delimited_rows(text, legend)
    text = _BLANK.sub(" ", "\n".join(cells) if cells else text)
    header = _MOVING_AI_HEADER.match(text)
    if header:
        dialect = _MOVING_AI
        text = "\n" * header[0].count("\n") + text[header.end() :]  # keeps the lines' numbers
    else:
        dialect = _PACMAN if _is_pacman(text, legend) else _PLAIN
    alphabet = dialect | dict(legend)

    lines, first_line = _drawing(text, name)
    thin_walls = None
    if has_thin_walls(lines) and "-" not in legend:
        lines, thin_walls = read_thin_walls(lines, name, first_line)
    line_numbers = range(first_line + 1, 2**31, 2) if thin_walls else range(first_line, 2**31)
    drawing = "".join(lines)
    digits = _digits(lines, name, legend) if dialect is _PLAIN else {}
    alphabet = digits | alphabet
    _check_symbols(lines, line_numbers, name, alphabet)

    is_spaced = not (cells or thin_walls or any(line[1::2].strip() for line in lines))  # "S . G"
    rows, notes = lines, list[str]()
    if not thin_walls:
        rows = [line[::2] for line in lines] if is_spaced else lines
        rows, notes = _evened(rows, name, first_line, alphabet)
    if header:
        _check_shape(rows, name, header)

    if digits and not legend.keys() & digits.keys():
        notes.append("0 is open and 1 is a wall; the legend 0=wall swaps them")
    if cells and max(map(len, cells)) > len(rows[0]) and any(" " in row for row in rows):
        notes.append("blank columns beside the map were left out; write . to make them open ground")
    if thin_walls:
        notes.append(
            "the walls between cells stop moves, but a map printed as text leaves them out"
        )
    if dialect is _PACMAN and (drawing.count(".") > 1 or set(drawing) & set("oG1234")):
        notes.append("every dot is a goal, and ghosts and capsules are open ground")
    return Map(name, rows, alphabet, notes, thin_walls)


def _is_pacman(text: str, legend: Mapping[str, Symbol]) -> bool:
    has_pacman = "P" in text and "P" not in legend
    has_only_its_walls = "%" not in legend and "S" not in text
    return "%" in text and (has_pacman or has_only_its_walls)


def _drawing(text: str, name: str) -> tuple[list[str], int]:
    """The lines without the blank ones around them or their indentation, and the first's number."""
    lines = text.split("\n")
    drawn = [number for number, line in enumerate(lines) if line.strip()]
    if not drawn:
        raise InvalidInput(f"{name} is empty; draw a map, such as S.G")
    indentation = min(len(lines[number]) - len(lines[number].lstrip()) for number in drawn)
    return [line[indentation:] for line in lines[drawn[0] : drawn[-1] + 1]], drawn[0] + 1


def _digits(lines: list[str], name: str, legend: Mapping[str, Symbol]) -> dict[str, Symbol]:
    """What 0 and 1 mean, if the map has them: most often, 1 is a wall. A legend may swap them."""
    rows = [row for line in lines if (row := line.replace(" ", ""))]
    if not any("0" in row or "1" in row for row in rows):
        return {}
    kinds = {digit: legend[digit].kind.strip().lower() or "open" for digit in legend}
    if kinds.get("0") == "wall" or kinds.get("1") == "open":
        return _alphabet(wall="0", open="1")
    edge = rows[0] + rows[-1] + "".join(row[0] + row[-1] for row in rows[1:-1])
    inside = "".join(row[1:-1] for row in rows[1:-1])
    zeros_enclose_it = edge.count("1") <= 2 and 3 * inside.count("1") > len(inside) >= 9
    if zeros_enclose_it and kinds.keys().isdisjoint("01"):
        raise InvalidInput(
            f"{name} has zeros all round, so either 0 or 1 could be its walls; "
            "say which with the legend option: 0=wall or 1=wall"
        )
    return _alphabet(open="0", wall="1")


def _check_symbols(
    lines: list[str], line_numbers: range, name: str, alphabet: Mapping[str, Symbol]
) -> None:
    any_unknown = re.compile(f"[^ {re.escape(''.join(alphabet))}]")
    for number, line in zip(line_numbers, in_pieces(lines), strict=False):
        if unknown := any_unknown.search(line):
            known = sorted({symbol.upper() for symbol in alphabet if symbol.isprintable()})
            raise InvalidInput(
                f"{name}, line {number}: {quoted(unknown[0])} is not one of the map's symbols "
                f"({' '.join(known).strip()}); remove it, or give its meaning in the legend option"
            )


def _evened(
    drawn: list[str], name: str, first_line: int, alphabet: Mapping[str, Symbol]
) -> tuple[list[str], list[str]]:
    """The rows at one length, and notes on any that were short. Blanks count up to that length."""
    width = max(len(row.rstrip()) for row in drawn)
    limits.STATES.check(width * len(drawn))
    walls = [symbol for symbol in alphabet if alphabet[symbol].kind.strip().lower() == "wall"]
    top_and_bottom = drawn[0].rstrip() + drawn[-1].rstrip()
    is_walled = 4 * sum(map(top_and_bottom.count, walls)) >= 3 * len(top_and_bottom)
    rows, mended = [], []
    for line, row in enumerate(in_pieces(drawn), first_line):
        if len(row) < width or " " not in alphabet:
            row = row.rstrip()
        if len(row) < width:
            ends_in_wall = row[-1:] in walls
            if not (row and is_walled) or (ends_in_wall and len(row) < width - 1):
                longest = [len(other.rstrip()) for other in drawn].index(width) + first_line
                raise InvalidInput(
                    f"{name}, line {line}: this row has {counted(len(row), 'cell')} but line "
                    f"{longest} has {width:,}; make the rows equally long"
                )
            # Editors trim the spaces that draw a way out, so a row that is left open stays open.
            row = row.ljust(width, row[-1] if ends_in_wall else _an_open_symbol(alphabet))
            mended.append(line)
        rows.append(row[:width])
    if not mended:
        return rows, []
    how = "a short row was filled out, with a wall after a wall and otherwise with open ground"
    return rows, [f"{name}, {numbered('line', mended)}: {how}"]


def _an_open_symbol(alphabet: Mapping[str, Symbol]) -> str:
    return " " if " " in alphabet else "."


def _check_shape(rows: list[str], name: str, header: re.Match[str]) -> None:
    height, width = int(header["height"] or 0), int(header["width"] or 0)
    if (height, width) != (len(rows), len(rows[0])):
        raise InvalidInput(
            f"{name}: the header says height {height} and width {width}, but the map has "
            f"{counted(len(rows), 'row')} of {counted(len(rows[0]), 'cell')}"
        )
