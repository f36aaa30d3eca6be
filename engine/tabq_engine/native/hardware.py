"""Machine instructions, as plain Python. Compiled code gets those in intrinsics.py."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tabq_engine.mdp import Floats

CACHE_LINE = 64


def replace_in_row(
    values: Floats, start: int, width: int, place: int, value: float
) -> tuple[float, int]:
    """Change one value of a row. Returns its maximum, and a bit for each place that holds it.

    In compiled code, `width` must be a literal power of two.
    """
    row = values[start : start + width]
    row[place] = value
    return row.max(), sum(1 << other for other in range(width) if row[other] == row.max())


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
