"""A policy's scores: exact where that is affordable, and otherwise sampled and marked so."""

import math
from functools import cache

import numpy as np

from tabq_engine.graph import NEVER, Graph, steps_to
from tabq_engine.mdp import (
    CONTINUES,
    Floats,
    Ints,
    Longs,
    Mdp,
    has_endings,
    is_deterministic,
    reward_range,
    typical_reward,
)
from tabq_engine.native.compiler import compiled, quickest
from tabq_engine.native.interpreting import LINK_SECONDS
from tabq_engine.native.pieces import may_go_on
from tabq_engine.scoring.chains import follow
from tabq_engine.scoring.intervals import margin_of
from tabq_engine.scoring.long_run import average_reward
from tabq_engine.scoring.optimum import Optimum
from tabq_engine.scoring.rollouts import play
from tabq_engine.scoring.score import Score, ten_digits
from tabq_engine.scoring.totals import FADED, Totals, propagate
from tabq_engine.solving.equations import equations_of
from tabq_engine.solving.linear import LinearSolver, finite_values
from tabq_engine.turns import NextPiece, compiled_pieces, give_way

EXACT_WORK = 600_000_000  # outcomes visited for one exact score
COMMON_SEED, FRESH_SEED = 0, 1  # for scores that are compared, and for one that is reported
_RAREST_LOOP = 1e-6  # the least chance of being caught that counts as looping
_SPECK = 1e-11
_MOST_LINEAR_STATES = 300_000
# About what solving a chain's equations costs, in outcomes visited.
_LINEAR_OVERHEAD, _LINEAR_SWEEPS = 300_000, 100
_SLOWEST_FADING, _STEP_OVERHEAD = 1e-4, 10  # in a guess at the cost; the latter in outcomes


def score_policies(
    mdp: Mdp, policies: Ints, discount: float, optimum: Optimum | None, seed: int = COMMON_SEED
) -> list[Score]:
    """Score each row of `policies`. Without an optimum there is no gap."""
    return scores_and_visits(mdp, policies, discount, optimum, seed)[0]


def scores_and_visits(
    mdp: Mdp, policies: Ints, discount: float, optimum: Optimum | None, seed: int
) -> tuple[list[Score], Floats]:
    """Each policy's score, and its expected visits to each state in an episode."""
    give_way()
    rows, visits = np.empty((len(policies), len(Totals._fields))), np.zeros(policies.shape)
    propagate_all = quickest(_propagate_all, len(policies) * _seconds_interpreted(mdp, discount))
    with compiled_pieces() as pieces:
        propagate_all(mdp, policies, float(discount), EXACT_WORK, rows, visits, *pieces)
    can_end = has_endings(mdp)
    if can_end:
        rows[:, Totals._fields.index("average")] = 0  # which nobody asks of such a world
    mistakes = optimum.mistakes(policies).sum(axis=1).tolist() if optimum else [0] * len(rows)

    @cache  # many runs come to the same totals
    def score(totals: Totals, margin: float | None, mistake_count: int) -> Score:
        value = None if math.isnan(totals.value) else totals.value
        has_average = not (can_end or math.isnan(totals.average))
        own = Score(
            total_reward=ten_digits(totals.reward),
            success_rate=ten_digits(totals.success) if mdp.has_goals else None,
            mean_steps=ten_digits(totals.steps),
            value=value,
            loops=can_end and totals.stuck > (0 if value is None else _RAREST_LOOP),
            margin=margin,
            average_reward=_without_noise(mdp, totals.average) if has_average else None,
        )
        return optimum.compared(own, mistake_count) if optimum else own

    @cache
    def loops_cost_without_end() -> bool:
        return discount == 1 and reward_range(mdp).best_step < 0

    scores = []
    for index, totals in enumerate(map(Totals._make, rows.tolist())):
        margin = None
        has_no_value = totals.stuck > 0 and loops_cost_without_end()
        to_be_known = (totals.reward, totals.average) if has_no_value else totals
        if math.isnan(sum(to_be_known)):
            totals, margin = _completed(totals, follow(mdp, policies[index])[0], discount, seed)
        scores.append(score(totals, margin, mistakes[index]))
    return scores, visits


def _without_noise(mdp: Mdp, average: float) -> float:
    """Rewards that cancel leave a speck of rounding, where the average is really zero."""
    is_a_speck = 0 < abs(average) < _SPECK and abs(average) < _SPECK * typical_reward(mdp)
    return 0.0 if is_a_speck else ten_digits(average)


def _seconds_interpreted(mdp: Mdp, discount: float) -> float:
    """A guess at what one policy costs in Python. One that loops is followed until it has faded."""
    fading_steps = -math.log(FADED) / max(1 - discount, _SLOWEST_FADING)
    if discount == 1 and is_deterministic(mdp):
        fading_steps = 0  # its loops never fade, so they aren't followed
    links = mdp.n_states + len(mdp.reward) / mdp.n_actions + _STEP_OVERHEAD
    return LINK_SECONDS * links * max(mdp.max_steps, fading_steps)


def _completed(
    totals: Totals, chain: Mdp, discount: float, seed: int
) -> tuple[Totals, float | None]:
    """Fill in what pushing the distribution left unknown. Sampled totals come with a margin."""
    give_way()
    margin = None
    if math.isnan(totals.reward):
        episodes = play(chain, seed)
        reward, success, steps = episodes.mean(axis=0).tolist()
        totals = totals._replace(reward=reward, success=success, steps=steps)
        margin = float(margin_of(episodes[:, 0]))
    if chain.n_states > _MOST_LINEAR_STATES:
        return totals, margin
    if math.isnan(totals.value):
        values = finite_values(equations_of(chain, discount), LinearSolver())
        if values is not None:
            totals = totals._replace(value=float((values * chain.start).sum()))
    if math.isnan(totals.average):
        totals = totals._replace(average=average_reward(chain))
    return totals, margin


@compiled
def _propagate_all(
    mdp: Mdp,
    policies: Ints,
    discount: float,
    work: int,
    rows: Floats,
    visits: Floats,
    piece: Longs,
    next_piece: NextPiece,
) -> None:
    """Each policy's Totals as one of the `rows`. Compiled, since there may be thousands."""
    for index in range(len(policies)):
        if not may_go_on(piece, next_piece):
            return
        chain, states = follow(mdp, policies[index])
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

        chain_visits = np.empty(chain.n_states, np.float64)
        totals = propagate(
            chain, to_ending, discount, work, value_work, chain_visits, piece, next_piece
        )
        for column, total in enumerate(totals):
            rows[index, column] = total
        for state in range(chain.n_states):
            visits[index, states[state]] = chain_visits[state]
