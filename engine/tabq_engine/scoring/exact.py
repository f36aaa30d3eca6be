"""A policy's scores: exact where that is affordable, and otherwise sampled and marked so."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from tabq_engine.graph import NEVER, steps_to
from tabq_engine.mdp import CONTINUES, Flags, Floats, Ints, Mdp
from tabq_engine.native.compiler import compiled
from tabq_engine.records import Score, ten_digits
from tabq_engine.scoring.chains import Totals, follow, propagate, roll_out
from tabq_engine.scoring.intervals import margin_of
from tabq_engine.solving.linear import chain_value

EXACT_WORK = 600_000_000  # outcomes visited for one exact score
ROLLOUTS, ROLLOUT_STEPS = 1_000, 30_000_000
RAREST_LOOP = 1e-6  # the least chance of being caught that counts as looping
COMMON_SEED, FRESH_SEED = 0, 1


class Optimum(NamedTuple):
    value: float
    negligible_gap: float
    reaches_goal: bool
    hides_goal: bool
    states: Ints  # those that an episode can be in
    sound: Flags  # by those states and the actions: whether no other action is really better

    def mistakes(self, policies: Ints) -> Flags:
        """For one policy or several, which of `states` have a better action."""
        return ~self.sound[np.arange(len(self.states)), policies[..., self.states]]


def score_policies(
    mdp: Mdp, policies: Ints, discount: float, optimum: Optimum | None, seed: int = COMMON_SEED
) -> list[Score]:
    """Score each row of `policies`. Without an optimum there is no gap."""
    results = np.empty((len(policies), len(Totals._fields)))
    _score_all(mdp, policies, discount, EXACT_WORK, results)
    has_endings = mdp.has_goals or bool(mdp.ending.any())

    @cache  # many runs come to the same totals
    def score(totals: tuple[float, ...], margin: float | None, mistakes: int | None) -> Score:
        reward, success, steps, value, stuck = totals
        finite = value if math.isfinite(value) else None
        loops = has_endings and stuck > (0 if finite is None else RAREST_LOOP)
        gap, optimal, hides_goal = _judged(finite, loops, optimum)
        rate = ten_digits(success) if mdp.has_goals else None
        ranked = ten_digits(reward), rate, ten_digits(steps)
        return Score(*ranked, finite, gap, optimal, loops, margin, mistakes, hides_goal)

    margins: dict[int, float] = {}
    for index in np.flatnonzero(np.isnan(results).any(axis=1)).tolist():
        chain, totals = follow(mdp, policies[index])[0], Totals(*results[index])
        if math.isnan(totals.reward):
            results[index, :3], margins[index] = _sampled(chain, seed)
        if math.isnan(totals.value):
            results[index, 3] = chain_value(chain, discount)
    rows = zip(*results.T.tolist(), strict=True)
    mistakes = optimum.mistakes(policies).sum(axis=1).tolist() if optimum else [None] * len(results)
    return list(map(score, rows, map(margins.get, range(len(results))), mistakes))


def _judged(
    value: float | None, loops: bool, optimum: Optimum | None
) -> tuple[float | None, bool | None, bool]:
    if optimum is None:
        return None, None, False
    if value is None:
        return None, False if loops else None, optimum.hides_goal
    gap = max(optimum.value - value, 0.0)
    if gap < 1e-12 * abs(value):
        gap = 0.0
    close, falls_short = gap <= optimum.negligible_gap, loops and optimum.reaches_goal
    return gap, close and not falls_short, optimum.hides_goal or (close and falls_short)


def _sampled(chain: Mdp, seed: int) -> tuple[Floats, float]:
    episodes = np.empty((ROLLOUTS, 3))
    episodes = episodes[: roll_out(chain, seed, episodes, ROLLOUT_STEPS)]
    return episodes.mean(axis=0), float(margin_of(episodes[:, 0]))


@compiled
def _score_all(mdp: Mdp, policies: Ints, discount: float, work: int, results: Floats) -> None:
    for index in range(len(policies)):
        chain = follow(mdp, policies[index])[0]
        ends, allowed = np.empty(len(chain.ending), np.bool_), np.empty(chain.n_states, np.bool_)
        for outcome in range(len(ends)):
            ends[outcome] = chain.ending[outcome] != CONTINUES
        for state in range(chain.n_states):
            allowed[state] = True
        to_ending, farthest = steps_to(chain, ends, allowed), 0
        for steps in to_ending:
            farthest = max(farthest, steps)
        # About what a linear solve would cost; a loop at discount 1 needs one in any case.
        overtime = 0 if farthest == NEVER and discount == 1 else 300_000 + 1_500 * len(ends)
        for column, total in enumerate(propagate(chain, to_ending, discount, work, overtime)):
            results[index, column] = total
