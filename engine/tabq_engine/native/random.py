"""SplitMix64 (Steele, Lea and Flood, 2014): its whole state is one counter, easy to store."""

from typing import Any

import numpy as np

from tabq_engine.native.compiler import kernel

INCREMENT = np.uint64(0x9E3779B97F4A7C15)
SPAN = 2**32  # a draw is a whole number below this


@kernel
def scramble(counter: Any) -> Any:
    """64 random bits for a counter, or for each in an array."""
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def draw_two(run: Any) -> tuple[Any, Any]:
    """Two draws, cut from one number."""
    run.random += INCREMENT
    bits = scramble(run.random)
    return np.int64(bits >> np.uint64(32)), np.int64(bits & np.uint64(SPAN - 1))


@kernel
def draw(run: Any) -> Any:
    return draw_two(run)[0]


@kernel
def below(count: Any, luck: Any) -> Any:
    """A draw scaled to 0, 1, ... count - 1."""
    return np.uint32((luck * count) >> 32)


@kernel
def redraw(luck: Any) -> Any:
    """A draw that is uniform even when `luck` is known to lie in some range."""
    return (luck * 0x9E3779B9) & (SPAN - 1)
