"""A policy's scores: exact where that is affordable, and otherwise sampled and marked so."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from tabq_engine.graph import NEVER, Graph, steps_to
from tabq_engine.mdp import CONTINUES, Flags, Floats, Ints, Mdp
from tabq_engine.native.compiler import compiled
from tabq_engine.scoring.chains import follow
from tabq_engine.scoring.intervals import margin_of
from tabq_engine.scoring.rollouts import play
from tabq_engine.scoring.score import Score, ten_digits
from tabq_engine.scoring.totals import Totals, propagate
from tabq_engine.solving.equations import equations_of
from tabq_engine.solving.linear import LinearSolver, finite_values

EXACT_WORK = 600_000_000  # outcomes visited for one exact score
COMMON_SEED, FRESH_SEED = 0, 1  # for scores that are compared, and for one that is reported
_RAREST_LOOP = 1e-6  # the least chance of being caught that counts as looping
_MOST_LINEAR_STATES = 300_000
# About what solving a chain's equations costs, in outcomes visited.
_LINEAR_OVERHEAD, _LINEAR_SWEEPS = 300_000, 200


class Optimum(NamedTuple):
    """What policies are measured against, at one discount."""

    value: float
    negligible_gap: float
    reaches_goal: bool
    hides_goal: bool  # a goal is in reach, but at this discount it isn't worth the way there
    states: Ints  # those that an episode can be in
    is_best: Flags  # by those states and the actions: whether no other action is really better

    def mistakes(self, policies: Ints) -> Flags:
        """For one policy or several, which of `states` have a better action."""
        return ~self.is_best[np.arange(len(self.states)), policies[..., self.states]]


def score_policies(
    mdp: Mdp, policies: Ints, discount: float, optimum: Optimum | None, seed: int = COMMON_SEED
) -> list[Score]:
    """Score each row of `policies`. Without an optimum there is no gap."""
    table = np.empty((len(policies), len(Totals._fields)))
    _propagate_all(mdp, policies, float(discount), EXACT_WORK, table)
    has_endings = mdp.has_goals or bool(mdp.ending.any())
    mistakes = optimum.mistakes(policies).sum(axis=1).tolist() if optimum else [None] * len(table)

    @cache  # many runs come to the same totals
    def score(totals: Totals, margin: float | None, mistake_count: int | None) -> Score:
        value = None if math.isnan(totals.value) else totals.value
        loops = has_endings and totals.stuck > (0 if value is None else _RAREST_LOOP)
        gap, optimal, hides_goal = _against(optimum, value, loops)
        return Score(
            total_reward=ten_digits(totals.reward),
            success_rate=ten_digits(totals.success) if mdp.has_goals else None,
            mean_steps=ten_digits(totals.steps),
            value=value,
            gap=gap,
            optimal=optimal,
            loops=loops,
            margin=margin,
            mistake_count=mistake_count,
            hides_goal=hides_goal,
        )

    scores = []
    for index, totals in enumerate(map(Totals._make, table.tolist())):
        margin = None
        if math.isnan(totals.reward + totals.value):
            totals, margin = _completed(totals, follow(mdp, policies[index])[0], discount, seed)
        scores.append(score(totals._replace(average=0), margin, mistakes[index]))
    return scores


def _completed(
    totals: Totals, chain: Mdp, discount: float, seed: int
) -> tuple[Totals, float | None]:
    """Fill in what pushing the distribution left unknown. Sampled totals come with a margin."""
    margin = None
    if math.isnan(totals.reward):
        episodes = play(chain, seed)
        reward, success, steps = episodes.mean(axis=0).tolist()
        totals = totals._replace(reward=reward, success=success, steps=steps)
        margin = float(margin_of(episodes[:, 0]))
    if math.isnan(totals.value) and chain.n_states <= _MOST_LINEAR_STATES:
        values = finite_values(equations_of(chain, discount), LinearSolver())
        if values is not None:
            totals = totals._replace(value=float((values * chain.start).sum()))
    return totals, margin


def _against(
    optimum: Optimum | None, value: float | None, loops: bool
) -> tuple[float | None, bool | None, bool]:
    """A policy's gap, whether it is optimal, and whether the discount hides the goal."""
    if optimum is None:
        return None, None, False
    if value is None:
        return None, False if loops else None, optimum.hides_goal
    gap = optimum.value - value
    if gap <= 1e-12 * abs(value):
        gap = 0.0
    close = gap <= optimum.negligible_gap
    falls_short = loops and optimum.reaches_goal
    return gap, close and not falls_short, optimum.hides_goal or (close and falls_short)


@compiled
def _propagate_all(mdp: Mdp, policies: Ints, discount: float, work: int, table: Floats) -> None:
    """Each policy's Totals as a row of the table. Compiled, since there may be thousands."""
    for index in range(len(policies)):
        chain = follow(mdp, policies[index])[0]
        n_outcomes = len(chain.ending)
        goes_on, ends = np.empty(n_outcomes, np.bool_), np.empty(n_outcomes, np.bool_)
        for outcome in range(n_outcomes):
            goes_on[outcome] = chain.ending[outcome] == CONTINUES
            ends[outcome] = not goes_on[outcome]
        to_ending = steps_to(Graph(chain.first, chain.next_state, goes_on), ends)

        # Past the step limit, push for no longer than a linear solve would take. At discount 1 a
        # chain that can be caught in a loop needs one in any case.
        value_work = _LINEAR_OVERHEAD + _LINEAR_SWEEPS * n_outcomes
        if chain.n_states > _MOST_LINEAR_STATES:
            value_work = max(value_work, 2 * work)
        for steps in to_ending:
            if steps == NEVER and discount == 1:
                value_work = 0
        for column, total in enumerate(propagate(chain, to_ending, discount, work, value_work)):
            table[index, column] = total
