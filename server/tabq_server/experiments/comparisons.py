"""Whether one setting does better than another: an exact sign test over their seeds.

Scores take few values, and one run that loops can outweigh a hundred that don't. A test that
only counts the seeds won and lost is upset by neither, and assumes nothing about the scores.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Floats, Longs

LEVEL = 0.05  # the chance that a whole summary may have of calling any row beaten wrongly


class Sample(NamedTuple):
    """One setting's runs that have ended. Higher is better, and a failure is minus infinity."""

    seeds: Longs
    merits: Floats


class Comparison(NamedTuple):
    """How a row fares against the first."""

    wins: int
    losses: int
    p_value: float  # two-sided, with Bonferroni's allowance for every pair of rows

    @property
    def is_beaten(self) -> bool:
        return self.p_value <= LEVEL and self.losses > self.wins

    @property
    def wins_more_often(self) -> bool:
        """A row with a lower mean can, if the few seeds that it loses cost it dearly."""
        return self.p_value <= LEVEL and self.wins > self.losses


def compare(row: Sample, first: Sample, row_count: int) -> Comparison:
    """Allows for every pair of rows, since any could have come first: the data chose which."""
    ours, theirs = _paired(row, first), _paired(first, row)
    count = min(len(ours), len(theirs))
    ours, theirs = ours[:count], theirs[:count]
    wins, losses = int((ours > theirs).sum()), int((ours < theirs).sum())
    p_value = _sign_test(wins, losses) * math.comb(row_count, 2)
    return Comparison(wins, losses, min(p_value, 1.0))


@lru_cache(4096)
def _sign_test(wins: int, losses: int) -> float:
    if wins == losses:
        return 1.0
    from scipy.stats import binomtest  # slow to import

    return float(binomtest(wins, wins + losses).pvalue)


def _paired(sample: Sample, other: Sample) -> Floats:
    """The merits of the seeds that both have, then the rest, which may be paired in any order."""
    is_shared = np.isin(sample.seeds, other.seeds)
    return np.concatenate([sample.merits[is_shared], sample.merits[~is_shared]])


def fewest_seeds(row_count: int) -> int:
    """With fewer, not even a row that loses on every seed counts as beaten."""
    return math.ceil(math.log2(2 * math.comb(row_count, 2) / LEVEL))
