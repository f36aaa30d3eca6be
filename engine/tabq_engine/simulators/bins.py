"""How an observation, a flat row of numbers, is cut into the bins of a table."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Floats
from tabq_engine.native.compiler import Record, Records, kernel, signed

NO_SINE = -1


class Axis(NamedTuple):
    """One dimension of a table.

    A real axis is cut into equal bins from `low` to `high`, and the outer two also take whatever
    lies beyond. A `whole` axis has one bin for each whole number.
    """

    place: int  # in the observation
    low: float
    high: float
    whole: bool = False
    sine_place: int = NO_SINE  # if there is one, `place` holds a cosine, and the axis is the angle
    bins: int = 0  # 0 until they are chosen, and on a whole axis with no bounds

    @property
    def edges(self) -> Floats:
        """Where one bin ends and the next begins."""
        if self.whole:
            return self.low + np.arange(1, self.bins) - 0.5
        return np.linspace(self.low, self.high, self.bins + 1)[1:-1]


Axes = tuple[Axis, ...]
AXIS = np.dtype(
    [("place", "i8"), ("sine_place", "i8"), ("bins", "i8"), ("low", "f8"), ("scale", "f8")],
    align=True,
)


def whole_axis(place: int, low: float = 0, high: float = -1) -> Axis:
    """By default, one with no bounds."""
    return Axis(place, low, high, whole=True, bins=int(high - low) + 1)


def with_bins(axes: Axes, counts: Sequence[int]) -> Axes:
    """The axes, with one count of bins for each of the real ones."""
    remaining = iter(counts)
    return tuple(axis if axis.whole else axis._replace(bins=next(remaining)) for axis in axes)


def to_records(axes: Axes) -> Records:
    """The axes as kernels read them, from Python too."""
    records = [
        (axis.place, axis.sine_place, axis.bins, axis.low - 0.5, 1.0)
        if axis.whole
        else (axis.place, axis.sine_place, axis.bins, axis.low, axis.bins / (axis.high - axis.low))
        for axis in axes
    ]
    return np.array(records, AXIS)


@kernel
def coordinate(axis: Record, observation: Floats) -> float:
    """What an axis measures in an observation."""
    if axis["sine_place"] == NO_SINE:
        return float(observation[axis["place"]])
    return math.atan2(observation[axis["sine_place"]], observation[axis["place"]])


@kernel
def bin_of(axis: Record, value: float) -> int:
    """The number of the value's bin. On an axis with no bounds, that is the value itself."""
    if axis["bins"] == 0:
        return signed(math.floor(value + 0.5))
    position = (value - axis["low"]) * axis["scale"]
    return signed(min(max(position, 0.0), axis["bins"] - 1.0))


@kernel
def grid_state(axes: Records, observation: Floats) -> int:
    """The observation's row, in a table of every combination of bins, the last axis fastest."""
    state = 0
    for axis in axes:
        state = state * axis["bins"] + bin_of(axis, coordinate(axis, observation))
    return state


def label_of(axes: Axes, bins: Sequence[int]) -> str:
    """A state's name: the value on each whole axis, and the bin's number on each real one."""
    numbers = [
        str(number + int(axis.low) if axis.whole else number)
        for axis, number in zip(axes, bins, strict=True)
    ]
    return numbers[0] if len(numbers) == 1 else f"({','.join(numbers)})"
