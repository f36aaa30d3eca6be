"""The optimum of a model at one discount, by the method that suits it."""

import math
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput, Limit, NotPossible
from tabq_engine.mdp import ENDS, GOAL, Floats, Ints, Mdp, acting_states, typical_reward
from tabq_engine.solving import discounted, outward, textbook
from tabq_engine.solving.equations import ROUNDING, Equations, equations_of
from tabq_engine.solving.textbook import Iteration
from tabq_engine.solving.ties import best_policy
from tabq_engine.solving.work import Work
from tabq_engine.turns import give_way
from tabq_engine.wording import did_you_mean, quoted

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


class Solver:
    """Solves one model at any discount. What all discounts share is worked out once."""

    def __init__(self, mdp: Mdp, work_limit: Limit | None = None) -> None:
        """`work_limit` is the most transitions that one solve may visit."""
        self.mdp, self.work_limit = mdp, work_limit
        self.undiscounted = equations_of(mdp, 1.0)
        give_way()
        self.scale = typical_reward(mdp)
        self.default_tolerance = DEFAULT_TOLERANCE * self.scale
        self._idle_states = np.flatnonzero(~acting_states(mdp))
        self._can_end = bool(mdp.ending.any()) or len(self._idle_states) > 0

    def solve(
        self, discount: float, tolerance: float | None = None, method: str | None = None
    ) -> Solution:
        """Solve Bellman's equations, Q(s, a) = r(s, a) + γ · Σ p(s′ | s, a) · max Q(s′, ·).

        A backup that changes no value by more than δ leaves each within δ·γ / (1 − γ) of the
        optimum, so every method stops at δ = tolerance·(1 − γ) / γ. Rounding adds up in the same
        way, and where it comes to more than was asked for, the solution's own `tolerance` says so.
        At discount 1 there is no such bound, and the methods go on until only rounding is left.

        Args:
            tolerance: By default 10⁻⁹ of a typical reward.
            method: "value_iteration" or "policy_iteration", for the textbook's form and its
                history. By default the method is chosen to suit the model.

        Raises:
            NotPossible: If the start's value isn't finite, which can happen only at discount 1.
            LimitExceeded: Past the work limit.
        """
        mdp, scale = self.mdp, self.scale
        if tolerance and tolerance < ROUNDING * scale:
            raise NotPossible(
                f"float64 can't reach that tolerance here; ask for {self.default_tolerance:.0e}"
            )
        tolerance = tolerance or self.default_tolerance
        steps_ahead = max(discount / (1 - discount), 1) if discount < 1 else _LONGEST_EPISODE
        residual = tolerance / steps_ahead
        equations = self.undiscounted._replace(discount=float(discount))
        advice = "leave out the method" if method else "use a lower discount or a looser tolerance"
        work = Work(self.work_limit, advice)

        policy: Ints | None = None
        history: tuple[Iteration, ...] = ()
        if method:
            q, history = self._by_textbook(method, equations, residual, work)
        elif discount == 1 or self._has_distant_goals():
            q = self._by_outward_sweeps(equations, residual, work)
        else:
            q, policy, reached = discounted.optimal_q(
                equations, self._can_end, scale, residual, work
            )
            tolerance *= reached / residual

        give_way()
        q[self._idle_states] = 0
        if policy is None or self._can_end:
            policy = best_policy(mdp, q, scale)
        values = q[np.arange(mdp.n_states), policy]
        largest = float(abs(values).max(initial=0, where=np.isfinite(values)))
        rounding = 2 * ROUNDING * (largest + scale) / (1 - discount if discount < 1 else 1)
        return Solution(q, policy, _start_value(mdp, values), max(tolerance, rounding), history)

    def _has_distant_goals(self) -> bool:
        """Whether episodes end in few places, as in a maze, so that a sweep's order matters."""
        mdp = self.mdp
        if not self._can_end or len(mdp.ending) > _MOST_OUTCOMES_TO_SORT * mdp.n_states:
            return False
        ways_in = int(np.count_nonzero(mdp.ending >= (GOAL if mdp.has_goals else ENDS)))
        return 0 < ways_in < mdp.n_states

    def _by_outward_sweeps(self, equations: Equations, residual: float, work: Work) -> Floats:
        values = outward.optimal_values(self.mdp, equations, self.scale, residual, work)
        give_way()
        q, _ = equations.look_ahead(np.where(np.isfinite(values), values, 0))
        for infinity in np.unique(values[np.isinf(values)])[::-1]:
            unpaid = equations._replace(reward=np.zeros(q.size))
            chances, _ = unpaid.look_ahead((values == infinity).astype(np.float64))
            q[chances > 0] = infinity
        return q

    def _by_textbook(
        self, method: str, equations: Equations, residual: float, work: Work
    ) -> tuple[Floats, tuple[Iteration, ...]]:
        if method not in textbook.METHODS:
            choices = f"; choose {' or '.join(textbook.METHODS)}"
            hint = did_you_mean(method, textbook.METHODS) or choices
            raise InvalidInput(f"there is no method {quoted(method)}{hint}")
        # At discount 1 the equations can have no solution or many. The textbook's methods can't
        # tell, so they are checked against the one that can.
        optimum = None
        if equations.discount == 1:
            optimum = outward.optimal_values(self.mdp, equations, self.scale, residual, work)
            _start_value(self.mdp, optimum)
            if not np.isfinite(optimum).all():
                raise _beyond_the_textbook(method, "some states' values aren't finite")

        q, history = textbook.METHODS[method](self.mdp, equations, self.scale, residual, work)
        if optimum is not None:
            allowed = (
                _TEXTBOOK_AGREEMENT * (abs(optimum) + self.scale) + residual * _LONGEST_EPISODE
            )
            if (abs(q.max(axis=1) - optimum) > allowed).any():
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
