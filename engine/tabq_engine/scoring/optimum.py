"""What policies and their tables are measured against: a model's optimum at one discount."""

from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Flags, Floats, Ints
from tabq_engine.scoring.score import Score

_NO_GAP = 1e-12  # of a value: what rounding leaves between equal ones
_RARE = 0.05  # of the visits to a typical state of a policy's route: fewer are off the route
_LIKELY_START = 0.01


class Optimum(NamedTuple):
    """The optimum at one discount, without its whole table."""

    value: float  # at the start
    values: Floats  # by state
    policy: Ints
    score: Score  # of that policy, by itself
    negligible_gap: float
    hides_goal: bool  # a goal is in reach, but at this discount it isn't worth the way there
    states: Ints  # those that an episode can be in
    is_best: Flags  # by those states and the actions: whether no other action is really better

    def mistakes(self, policies: Ints) -> Flags:
        """For one policy or several, which of `states` have a better action."""
        return ~self.is_best[np.arange(len(self.states)), policies[..., self.states]]

    def compared(self, score: Score, mistake_count: int) -> Score:
        """A policy's own score, with its gap and whether that makes it optimal."""
        score = score._replace(mistake_count=mistake_count, hides_goal=self.hides_goal)
        if score.value is None:
            return score._replace(optimal=False if score.loops else None)
        gap = self.value - score.value
        gap = gap if gap > _NO_GAP * abs(score.value) else 0.0
        is_close = gap <= self.negligible_gap
        falls_short = score.loops and bool(self.score.success_rate) and not self.score.loops
        return score._replace(
            gap=gap,
            optimal=is_close and not falls_short,
            hides_goal=self.hides_goal or (is_close and falls_short),
        )

    def value_errors(self, values: Floats, visits: Floats, start: Floats, unit: float) -> Floats:
        """For each row of state values, its largest error on its policy's route, as a share.

        The share is of the largest optimal value there, or of `unit` if all those are zero.
        `visits` has each policy's expected visits to each state in an episode.
        """
        typical_visits = (visits**2).sum(axis=1) / visits.sum(axis=1)
        on_route = (visits >= _RARE * typical_visits[:, None]) | (start >= _LIKELY_START)
        on_route &= np.isfinite(self.values)
        errors = abs(values - self.values).max(axis=1, where=on_route, initial=0)
        scales = (abs(np.where(on_route, self.values, 0))).max(axis=1)
        return np.asarray(errors / np.where(scales > self.negligible_gap, scales, unit))
