"""A fixed number of steps: the most that can be earned in them, and a model that counts them."""

import math
from collections.abc import Iterator

import numpy as np

from tabq_engine.errors import Limit
from tabq_engine.graph import reachable
from tabq_engine.mdp import ENDS, Mdp
from tabq_engine.solving.equations import Equations, equations_of
from tabq_engine.solving.work import Work

_SETTLED = 1e-12  # the width of an interval, relative to its ends, that counts as one number
_PYTHON_COST = 10_000  # of a step's calls to NumPy, in transitions


def reward_bound(mdp: Mdp, work_limit: Limit | None = None) -> float:
    """The most that any policy, even one that watches the clock, can earn within the step limit."""
    work = Work(work_limit, "lower the world's max_steps")
    *_, (low, high) = narrowing_bounds(mdp, equations_of(mdp, 1.0), work)
    return (low + high) / 2


def narrowing_bounds(
    mdp: Mdp, undiscounted: Equations, work: Work
) -> Iterator[tuple[float, float]]:
    """Intervals that hold `reward_bound`, one for each step of backward induction, until exact.

    A step is V(k + 1) = max over a of (r + P·V(k)), from V(0) = 0. If it adds between `least` and
    `most` to every value, so does each later one (Odoni, 1969). Where a world mixes or ends, the
    two meet long before the step limit.
    """
    starts, in_reach = np.flatnonzero(mdp.start), np.sort(reachable(mdp))
    can_end = bool(mdp.ending.any())
    values = np.zeros(mdp.n_states)
    for steps_left in reversed(range(mdp.max_steps)):
        work.add(undiscounted.size + _PYTHON_COST)
        earlier, values = values, undiscounted.look_ahead(values)[1]
        changes = (values - earlier)[in_reach]
        # The end is one more state, whose value never changes.
        least = float(changes.min(initial=0 if can_end else math.inf))
        most = float(changes.max(initial=0 if can_end else -math.inf))
        so_far = float((values[starts] * mdp.start[starts]).sum())
        low, high = so_far + steps_left * least, so_far + steps_left * most
        yield low, high
        if high - low <= _SETTLED * abs(high):
            return


def with_clock(mdp: Mdp, horizon: int) -> Mdp:
    """The model whose states also tell how many steps have been taken, and which ends in time.

    State s after t steps is number t·n + s. Those after the last step have no actions.
    """
    n_states, n_outcomes = mdp.n_states, len(mdp.reward)
    steps = np.arange(horizon, dtype=np.int32)[:, None]
    first = (mdp.first[:-1] + steps * n_outcomes).ravel()
    past_the_last = np.full(n_states * mdp.n_actions + 1, horizon * n_outcomes, np.int32)
    ending = np.tile(mdp.ending, horizon)
    ending[-n_outcomes:] = np.maximum(mdp.ending, ENDS)
    return mdp._replace(
        n_states=n_states * (horizon + 1),
        first=np.concatenate([first, past_the_last]),
        next_state=(mdp.next_state + (steps + 1) * n_states).ravel(),
        probability=np.tile(mdp.probability, horizon),
        reward=np.tile(mdp.reward, horizon),
        ending=ending,
        start=np.pad(mdp.start, (0, n_states * horizon)),
        max_steps=horizon,
    )
