"""Where a Q-table's states lie, if they are combinations of values. Plots and pages draw this."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Floats, Ints, Longs
from tabq_engine.simulators.bins import Axes, Axis
from tabq_engine.turns import in_pieces
from tabq_engine.wording import escaped
from tabq_proto.v1.policies_pb2 import Picture

ALL_EQUAL, NO_STATE = -1, -2  # tiles that show no action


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

    dimensions: list[Dimension]
    rows: Longs  # of the Q-table
    places: Longs  # as [rows, dimensions]

    @property
    def shape(self) -> list[int]:
        return [len(dimension.ticks) for dimension in self.dimensions]

    @property
    def tile_count(self) -> int:
        return math.prod(self.shape)

    def drawing_order(self) -> list[int]:
        """The indices of the dimension that runs up, of the one across, and of any others."""
        indices = list(range(len(self.dimensions)))
        others = indices[:-2]
        if len(indices) == 3:  # the one with the fewest values is set aside, and the last of equals
            others = [min(reversed(indices), key=self.shape.__getitem__)]
        first, second = (index for index in indices if index not in others)
        # Real numbers are drawn as in a phase plot; whole numbers are read as row and column.
        drawn = [second, first] if self.dimensions[first].is_real else [first, second]
        return [*drawn, *others]

    def tiles(self, values: Floats, policy: Ints) -> Longs:
        """Each place's action. All of a state's are equal where it was never met, for one."""
        best = values == values.max(axis=1, keepdims=True)
        are_equal = (best.sum(axis=1) > 1) & (best | np.isneginf(values)).all(axis=1)
        tiles = np.full(self.shape, NO_STATE)
        tiles[tuple(self.places.T)] = np.where(are_equal, ALL_EQUAL, policy)[self.rows]
        return tiles


def labelled_space(
    labels: Sequence[str], policy: Ints, picture: Picture, axes: Axes
) -> Space | None:
    """None unless the states are tuples of two or more values. Only a simulator has `axes`."""
    rows = np.flatnonzero(policy >= 0)
    states = [_parts(labels[row]) for row in in_pieces(rows.tolist())]
    count = len(states[0]) if states else 0
    if count < 2 or any(len(state) != count for state in states):
        return None
    columns = [list(column) for column in zip(*states, strict=True)]
    if picture.horizon:
        columns[-1] = [str(picture.horizon - int(step)) for step in columns[-1]]
    dimensions, places = [], []
    for index, (name, column) in enumerate(zip(_names(picture, count), columns, strict=True)):
        if axes and not axes[index].whole:
            dimensions.append(_binned(name, axes[index]))
            places.append(list(map(int, column)))
        else:
            place_of = {value: place for place, value in enumerate(_in_order(column))}
            dimensions.append(_listed(name, list(place_of)))
            places.append([place_of[value] for value in column])
    return Space(dimensions, rows, np.column_stack(places))


def binned_space(picture: Picture, axes: Axes) -> Space | None:
    """The same for a table of every combination of bins, without making and reading its labels."""
    if len(axes) < 2:
        return None
    dimensions = [
        _listed(name, [str(int(axis.low) + place) for place in range(axis.bins)])
        if axis.whole
        else _binned(name, axis)
        for name, axis in zip(_names(picture, len(axes)), axes, strict=True)
    ]
    shape = [axis.bins for axis in axes]
    rows = np.arange(math.prod(shape))
    return Space(dimensions, rows, np.column_stack(np.unravel_index(rows, shape)))


def _parts(state: str) -> list[str]:
    is_flat_tuple = state.startswith("(") and state.endswith(")") and "(" not in state[1:]
    return state[1:-1].split(",") if is_flat_tuple else [state]


def _names(picture: Picture, count: int) -> list[str]:
    numbered = [f"State[{place}]" for place in range(count)]
    if picture.horizon:
        return [*(["State"] if count == 2 else numbered[:-1]), "Steps left"]
    return picture.dimensions[:] or numbered


def _in_order(values: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(values))
    with suppress(ValueError):  # words stay in the world's order
        return sorted(distinct, key=float)
    return distinct


def _binned(name: str, axis: Axis) -> Dimension:
    edges = np.array([axis.low, *axis.edges, axis.high])
    # Adding zero and rounding turn what should be 0, such as -1e-17, into 0.
    shown = (edges / (axis.high - axis.low)).round(12) * (axis.high - axis.low) + 0.0
    ticks = [f"{low:.3g} to {high:.3g}" for low, high in pairwise(shown)]
    return Dimension(name, ticks, edges, is_real=True)


def _listed(name: str, values: list[str]) -> Dimension:
    return Dimension(name, list(map(escaped, values)), np.arange(-0.5, len(values), dtype=float))
