"""Where a Q-table's states lie, if they are combinations of two or three values."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq.display import text
from tabq.display.plots.heat_maps import Floats
from tabq.labels import label
from tabq.results.q_tables import QTable
from tabq_engine.errors import InvalidInput

_MOST_TILES = 4_000_000


class Dimension(NamedTuple):
    """One of the values that make a state."""

    name: str
    ticks: list[str]  # what each of its places is called
    edges: Floats  # of those places on a chart's axis
    is_real: bool = False  # whether the edges are the values themselves

    @property
    def middles(self) -> Floats:
        """Where each place is on the axis."""
        return (self.edges[:-1] + self.edges[1:]) / 2


class Space(NamedTuple):
    """The states that have an action, each with its place in each dimension."""

    dimensions: list[Dimension]  # the one that runs up, the one across, and perhaps a third
    rows: NDArray[np.int64]  # of the Q-table
    places: NDArray[np.int64]  # as [rows, dimensions]


def space_of(table: QTable, names: Sequence[str] | None) -> Space | None:
    """None if the states aren't tuples of two or three values."""
    rows = np.flatnonzero(table.policy >= 0)
    states = [_parts(label(table.states[row])) for row in rows]
    count = len(states[0]) if states else 0
    if count not in (2, 3) or any(len(state) != count for state in states):
        return None
    if names is not None and (isinstance(names, str) or len(names) != count):
        raise InvalidInput(f"names must be a list with a name for each of the {count} dimensions")

    names = names or table._picture.dimensions or _usual_names(count, table._picture.horizon)
    columns = [list(column) for column in zip(*states, strict=True)]
    if horizon := table._picture.horizon:
        columns[-1] = [str(horizon - int(step)) for step in columns[-1]]
    found = [
        _binned(name, column, edges) if len(edges) else _listed(name, column)
        for name, column, edges in zip(names, columns, _all_edges(table, count), strict=True)
    ]
    if math.prod(len(dimension.ticks) for dimension, _ in found) > _MOST_TILES:
        return None

    if count == 3:  # the one with the fewest values makes the panels, and the last of equals
        sizes = [len(dimension.ticks) for dimension, _ in found]
        found.append(found.pop(2 - int(np.argmin(sizes[::-1]))))
    if found[0][0].is_real:  # as in a phase plot; whole numbers are read as row and column
        found[:2] = found[1::-1]
    dimensions, places = zip(*found, strict=True)
    return Space(list(dimensions), rows, np.column_stack(places))


def _parts(state: str) -> list[str]:
    is_flat_tuple = state.startswith("(") and state.endswith(")") and "(" not in state[1:]
    return state[1:-1].split(",") if is_flat_tuple else [state]


def _usual_names(count: int, horizon: int) -> list[str]:
    if not horizon:
        return [f"State[{place}]" for place in range(count)]
    return [*(["State"] if count == 2 else _usual_names(2, 0)), "Steps left"]


def _all_edges(table: QTable, count: int) -> list[Floats]:
    """For each dimension, the edges of its bins with the outer two. Empty unless it is real."""
    if not table.bounds:
        return [np.zeros(0)] * count
    return [
        np.array([bounds[0], *inner, bounds[1]] if bounds else [])
        for bounds, inner in zip(table.bounds, table.edges, strict=True)
    ]


def _binned(name: str, bins: list[str], edges: Floats) -> tuple[Dimension, list[int]]:
    """With each state's place in it."""
    ticks = [f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)]
    return Dimension(name, ticks, edges, is_real=True), list(map(int, bins))


def _listed(name: str, values: list[str]) -> tuple[Dimension, list[int]]:
    """With each state's place in it."""
    distinct = list(dict.fromkeys(values))
    with suppress(ValueError):  # words stay in the world's order
        distinct = sorted(distinct, key=float)
    place_of = {value: place for place, value in enumerate(distinct)}
    ticks, edges = (
        list(map(text.shown, distinct)),
        np.linspace(-0.5, len(distinct) - 0.5, len(distinct) + 1),
    )
    return Dimension(name, ticks, edges), [place_of[value] for value in values]
