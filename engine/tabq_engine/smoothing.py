"""Curves made readable: rewards jump about from one episode to the next."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def smoothed(line: ArrayLike, size: int) -> NDArray[np.float64]:
    """The mean of every `size` neighbouring points. The last mean may be of fewer."""
    points = np.asarray(line, np.float64)
    starts = np.arange(0, len(points), size)
    counts = np.diff(starts, append=len(points))
    return np.add.reduceat(points, starts) / counts
