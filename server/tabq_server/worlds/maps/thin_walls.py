"""Mazes whose walls are lines between the cells, as micromouse files draw them."""

import re

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags
from tabq_engine.turns import in_pieces
from tabq_server import limits

_TOP_EDGE = re.compile(r"(?=.*-)([+o])(?:[- ]+\1)+ *")

Walls = dict[str, Flags]  # for each heading, the cells that have a wall on that side


def has_thin_walls(lines: list[str]) -> bool:
    return len(lines) >= 3 and _TOP_EDGE.fullmatch(lines[0]) is not None


def read_thin_walls(lines: list[str], name: str, first_line: int) -> tuple[list[str], Walls]:
    """The rows of cells, one symbol each, and the walls around them."""
    top = lines[0].rstrip()
    limits.MAP_CHARACTERS.check(len(lines) * len(top))  # as each line is filled out to the top's
    posts = [place for place, character in enumerate(top) if character == top[0]]
    limits.STATES.check(len(lines) // 2 * (len(posts) - 1))
    between_posts = list(map(slice, np.add(posts[:-1], 1), posts[1:]))
    rows, flat_walls, upright_walls = [], [], []
    for number, drawn in enumerate(in_pieces(lines, 1)):
        line = drawn.rstrip().ljust(len(top))
        on_posts = "".join(line[post] for post in posts)
        spans = [line[span].strip() for span in between_posts]
        if number % 2 == 0:
            is_sound = not on_posts.strip("+o -|") and not "".join(spans).strip("-")
            flat_walls.append(list(map(bool, spans)))
        else:
            is_sound = not on_posts.strip("| ") and all(map(_is_a_cell, spans))
            upright_walls.append([character == "|" for character in on_posts])
            rows.append("".join(span or " " for span in spans))
        if not is_sound or len(line) > len(top) or not drawn.strip():
            raise InvalidInput(
                f"{name}, line {first_line + number}: this doesn't line up with the corners in "
                f"line {first_line}; draw walls as - and |, and one symbol at most in a cell"
            )
    if len(lines) % 2 == 0:
        raise InvalidInput(f"{name} has no bottom edge; end it with a line like its first")
    flat, upright = np.array(flat_walls), np.array(upright_walls)
    walls = {"UP": flat[:-1], "DOWN": flat[1:], "RIGHT": upright[:, 1:], "LEFT": upright[:, :-1]}
    return rows, walls


def as_digits(walls: Walls) -> list[str]:
    """Rows with a digit for each cell: 1 for a wall on its right, plus 2 for one below it."""
    digits = (ord("0") + walls["RIGHT"] + 2 * walls["DOWN"]).astype(np.uint8)
    return [row.tobytes().decode() for row in digits]


def _is_a_cell(span: str) -> bool:
    return len(span) <= 1 and span != "|"
