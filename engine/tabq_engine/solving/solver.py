"""The optimum of a model at one discount, by the method that suits it."""

import math
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput, Limit, NotPossible
from tabq_engine.mdp import ENDS, GOAL, Floats, Ints, Mdp, acting_states, typical_reward
from tabq_engine.solving import discounted, outward, textbook
from tabq_engine.solving.equations import ROUNDING, Equations, equations_of
from tabq_engine.solving.finite_horizon import reward_bound
from tabq_engine.solving.textbook import Iteration
from tabq_engine.solving.ties import best_policy
from tabq_engine.solving.work import Work
from tabq_engine.wording import did_you_mean, quoted

__all__ = ["DEFAULT_TOLERANCE", "Solution", "reward_bound", "solve"]

DEFAULT_TOLERANCE = 1e-9  # of a typical reward
_LONGEST_EPISODE = 10_000_000  # the steps over which an error may add up, at discount 1
_MOST_OUTCOMES_TO_SORT = 64  # of an average state: with more, goals are never far away
_TEXTBOOK_AGREEMENT = 1e-6  # relative, at discount 1


class Solution(NamedTuple):
    """The optimum of a model at one discount."""

    q: Floats  # -inf for an illegal action, and zeros for a state with none
    policy: Ints  # -1 for a state with no action
    value: float  # at the start
    tolerance: float  # the most by which a value may be off
    history: tuple[Iteration, ...] = ()  # of a textbook method


def solve(
    mdp: Mdp,
    discount: float,
    tolerance: float | None = None,
    work_limit: Limit | None = None,
    method: str | None = None,
) -> Solution:
    """Solve Bellman's equations, Q(s, a) = r(s, a) + γ · Σ p(s′ | s, a) · max Q(s′, ·).

    A backup that changes no value by more than δ leaves each within δ·γ / (1 − γ) of the optimum,
    so every method stops at δ = tolerance·(1 − γ) / γ. Rounding adds up in the same way, and where
    it comes to more than was asked for, the solution's own `tolerance` says so. At discount 1 there
    is no such bound, and the methods go on until only rounding is left.

    Args:
        tolerance: By default 10⁻⁹ of a typical reward.
        work_limit: The most transitions to visit.
        method: "value_iteration" or "policy_iteration", for the textbook's form and its history.

    Raises:
        NotPossible: If the start's value isn't finite, which can happen only at discount 1.
        LimitExceeded: Past the work limit.
    """
    scale = typical_reward(mdp)
    if tolerance and tolerance < ROUNDING * scale:
        raise NotPossible(
            f"float64 can't reach that tolerance here; ask for {DEFAULT_TOLERANCE * scale:.0e}"
        )
    wanted = tolerance or DEFAULT_TOLERANCE * scale
    steps_ahead = max(discount / (1 - discount), 1) if discount < 1 else _LONGEST_EPISODE
    residual = wanted / steps_ahead
    equations = equations_of(mdp, discount)
    advice = "leave out the method" if method else "use a lower discount or a looser tolerance"
    work = Work(work_limit, advice)

    history: tuple[Iteration, ...] = ()
    if method:
        q, history = _by_textbook(method, mdp, equations, scale, residual, work)
    elif discount == 1 or _has_distant_goals(mdp):
        q = _by_outward_sweeps(mdp, equations, scale, residual, work)
    else:
        can_end = bool(mdp.ending.any()) or not acting_states(mdp).all()
        q, reached = discounted.optimal_q(equations, can_end, scale, residual, work)
        wanted = wanted if reached == residual else reached * steps_ahead

    q[~acting_states(mdp)] = 0
    policy = best_policy(mdp, q, scale)
    values = q[np.arange(mdp.n_states), policy]
    rounding = 2 * ROUNDING * float(abs(values[np.isfinite(values)]).max(initial=0) + scale)
    rounding_in_all = rounding / (1 - discount) if discount < 1 else rounding
    return Solution(q, policy, _start_value(mdp, values), max(wanted, rounding_in_all), history)


def _has_distant_goals(mdp: Mdp) -> bool:
    """Whether episodes end in few places, as in a maze, so that the order of a sweep matters."""
    if len(mdp.ending) > _MOST_OUTCOMES_TO_SORT * mdp.n_states:
        return False
    ways_in = int(np.count_nonzero(mdp.ending >= (GOAL if mdp.has_goals else ENDS)))
    return 0 < ways_in < mdp.n_states


def _by_outward_sweeps(
    mdp: Mdp, equations: Equations, scale: float, residual: float, work: Work
) -> Floats:
    values = outward.optimal_values(mdp, equations, scale, residual, work)
    q = equations.look_ahead(np.where(np.isfinite(values), values, 0))[0]
    if not np.isfinite(values).all():
        for infinity in (math.inf, -math.inf):
            chance = equations._replace(reward=np.zeros(q.size)).look_ahead(
                1.0 * (values == infinity)
            )
            q[chance[0] > 0] = infinity
    return q


def _by_textbook(
    method: str, mdp: Mdp, equations: Equations, scale: float, residual: float, work: Work
) -> tuple[Floats, tuple[Iteration, ...]]:
    if method not in textbook.METHODS:
        hint = did_you_mean(method, textbook.METHODS) or f"; choose {' or '.join(textbook.METHODS)}"
        raise InvalidInput(f"there is no method {quoted(method)}{hint}")
    # At discount 1 the equations can have no solution or many, and the textbook's methods can't
    # tell, so they are checked against the solver that can.
    optimum = None
    if equations.discount == 1:
        optimum = outward.optimal_values(mdp, equations, scale, residual, work)
        _start_value(mdp, optimum)
        if not np.isfinite(optimum).all():
            raise _beyond_the_textbook(method, "some states' values aren't finite")

    history = []
    for q, iteration in textbook.METHODS[method](mdp, equations, scale, residual, work):  # noqa: B007
        history.append(iteration)
    if optimum is not None:
        errors = abs(q.max(axis=1) - optimum)
        if (
            errors > _TEXTBOOK_AGREEMENT * (abs(optimum) + scale) + residual * _LONGEST_EPISODE
        ).any():
            raise _beyond_the_textbook(method, "a loop that costs nothing misleads it")
    return q, tuple(history)


def _beyond_the_textbook(method: str, reason: str) -> NotPossible:
    return NotPossible(
        f"at discount 1 {method} can't solve this world: {reason}; "
        "use a discount below 1, or leave out the method"
    )


def _start_value(mdp: Mdp, values: Floats) -> float:
    starts = mdp.start > 0
    if (values[starts] == math.inf).any():
        raise NotPossible(
            "at discount 1 the optimal value is unbounded: a loop pays a positive reward; "
            "use a discount below 1"
        )
    if (values[starts] == -math.inf).any():
        raise NotPossible(
            "at discount 1 the optimal value isn't finite: no policy is sure to end; "
            "use a discount below 1"
        )
    return float((values[starts] * mdp.start[starts]).sum())
