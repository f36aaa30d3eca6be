"""Machine instructions, as plain Python. Compiled code gets those in intrinsics.py."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tabq_engine.mdp import Floats

CACHE_LINE = 64


def best_in_row(values: Floats, start: int, width: int) -> tuple[float, int]:
    """A row's maximum, and a bit for each place that holds it.

    In compiled code, `width` must be a literal multiple of four.
    """
    row = values[start : start + width].tolist()
    best = max(row)
    return best, sum(1 << place for place, value in enumerate(row) if value >= best)


def replace_in_row(
    values: Floats, start: int, width: int, place: int, value: float
) -> tuple[float, int]:
    """Change one value of a row, and then do as `best_in_row`."""
    values[start + place] = value
    return best_in_row(values, start, width)


def larger(one: float, other: float) -> float:
    """As `max`, but free to take either for a NaN, which lets a loop of them be vectorised."""
    return one if one > other else other


def in_fours(count: int) -> int:
    """The count itself. The loop that follows is compiled to take four rounds at once.

    Left alone, the compiler takes up to 32, and goes through a row that is shorter one by one.
    The loop must not sum fractions, whose rounding would depend on the order.
    """
    return count


def rarely(condition: bool) -> bool:
    """The condition itself. The compiler moves what it guards out of the way."""
    return condition


def prefetch(array: NDArray[Any], index: int | np.integer) -> None:
    """Start loading array[index] into the cache. An index out of bounds does no harm."""


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that begin on a cache line, so that a state's data straddles as few as it can."""
    length = size * np.dtype(dtype).itemsize
    padded = np.zeros(length + CACHE_LINE, np.uint8)
    skip = -padded.ctypes.data % CACHE_LINE
    return padded[skip : skip + length].view(dtype)


def call(address: int, argument: int) -> int:
    """Call the C function at an address. It takes a 64-bit integer, and returns one."""
    return int(ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(address)(argument))
