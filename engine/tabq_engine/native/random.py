"""SplitMix64 (Steele, Lea and Flood, 2014): its whole state is one counter, easy to store.

A draw is a random whole number below SPAN. `holder` is any record with the counter as `random`.
"""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tabq_engine.native.compiler import Record, kernel, signed, unsigned

INCREMENT = np.uint64(0x9E3779B97F4A7C15)
SPAN = 2**32

Bits = TypeVar("Bits", np.uint64, NDArray[np.uint64])


@kernel
def scramble(counter: Bits) -> Bits:
    """64 random bits for a counter, or for each in an array."""
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def first_counters(seeds: NDArray[np.int64]) -> NDArray[np.uint64]:
    """Where each seed's generator starts. Neighbouring seeds start far apart."""
    return scramble(seeds.astype(np.uint64) + INCREMENT)


@kernel
def look_ahead(holder: Record) -> None:
    """Work out the next number early, so that whoever draws it doesn't have to wait."""
    holder.upcoming = scramble(holder.random + INCREMENT)


@kernel
def upcoming_draws(holder: Record) -> tuple[int, int]:
    """The two halves of the generator's next number, which stays its next."""
    bits = holder.upcoming
    return signed(bits >> np.uint64(32)), signed(bits & np.uint64(SPAN - 1))


@kernel
def next_two_draws(holder: Record) -> tuple[int, int]:
    draws = upcoming_draws(holder)
    holder.random += INCREMENT
    look_ahead(holder)
    return draws


@kernel
def next_draw(holder: Record) -> int:
    return next_two_draws(holder)[0]


@kernel
def random_index(count: int, draw: int) -> int:
    """A draw scaled to 0, 1, ... count - 1."""
    return unsigned((draw * count) >> 32)


@kernel
def remix(draw: int) -> int:
    """A draw that is uniform even when the one given is known to lie in some range."""
    return (draw * 0x9E3779B9) & (SPAN - 1)


@kernel
def draws_below(chance: float) -> int:
    """A draw is below this with the given chance."""
    return math.ceil(min(chance, 1.0) * SPAN)
