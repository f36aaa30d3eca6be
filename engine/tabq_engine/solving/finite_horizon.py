"""The most that can be earned in a given number of steps, by backward induction."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import Limit
from tabq_engine.graph import breadth_first, graph_of
from tabq_engine.mdp import Mdp
from tabq_engine.solving.equations import equations_of
from tabq_engine.solving.work import Work

_SETTLED = 1e-12  # the width of an interval, relative to its ends, that counts as one number
_PYTHON_COST = 10_000  # of a step's calls to NumPy, in transitions


class Bounds(NamedTuple):
    """What backward induction has shown so far."""

    low: float  # the best total reward within the step limit is at least this
    high: float  # and at most this
    best_average: float  # no policy earns more than this a step in the long run


def reward_bound(mdp: Mdp, work_limit: Limit | None = None) -> float:
    """The most that any policy, even one that watches the clock, can earn within the step limit."""
    *_, last = narrowing_bounds(mdp, Work(work_limit, "lower the world's max_steps"))
    return (last.low + last.high) / 2


def narrowing_bounds(mdp: Mdp, work: Work) -> Iterator[Bounds]:
    """Bounds after each step of V(k + 1) = max over a of (r + P·V(k)), from V(0) = 0, until exact.

    If a step adds between `least` and `most` to every value, so does each later one (Odoni, 1969).
    Where a world mixes or ends, the two meet long before the step limit.
    """
    equations, starts = equations_of(mdp, 1.0), np.flatnonzero(mdp.start)
    in_reach = np.zeros(mdp.n_states, np.bool_)
    in_reach[breadth_first(graph_of(mdp), mdp.start > 0)] = True
    can_end = bool(mdp.ending.any())
    values = np.zeros(mdp.n_states)
    for steps_left in reversed(range(mdp.max_steps)):
        work.add(equations.size + _PYTHON_COST)
        earlier, values = values, equations.look_ahead(values)[1]
        changes = values - earlier
        # The end is one more state, whose value never changes.
        least = changes.min(where=in_reach, initial=0 if can_end else math.inf)
        most = changes.max(where=in_reach, initial=0 if can_end else -math.inf)
        so_far = (values[starts] * mdp.start[starts]).sum()
        low, high = float(so_far + steps_left * least), float(so_far + steps_left * most)
        yield Bounds(low, high, float(most))
        if high - low <= _SETTLED * abs(high):
            return
