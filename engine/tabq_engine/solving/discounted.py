"""Policy iteration below discount 1, which evaluates each policy as cheaply as it can.

If one backup changes every value by between `low` and `high`, the optimal values lie between
γ / (1 − γ) times `low` and as many times `high` above the new ones (MacQueen, 1966). So only the
span, high − low, has to shrink. Where a chain mixes well, a few sweeps do that at any discount.
Where they don't, its linear equations are solved.
"""

import math
from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Floats, Ints
from tabq_engine.native.compiler import compiled
from tabq_engine.solving.equations import ROUNDING, Equations, backup
from tabq_engine.solving.linear import LinearSolver
from tabq_engine.solving.work import Work

_SWEEPS_A_CALL = 4  # even, since they go to and fro between two arrays
_MOST_SWEEPS = 60  # past which solving a policy's equations is quicker
_REDUCTION = 0.1  # of the span, by evaluating a policy that may still change
_NEAR_ROUNDING = 1000 * ROUNDING


class _Changes(NamedTuple):
    """The least and the most that a backup added to any value, beyond rounding."""

    low: float
    high: float

    @property
    def span(self) -> float:
        return max(self.high - self.low, 0.0)

    @property
    def middle(self) -> float:
        if self.low <= self.high:
            return (self.low + self.high) / 2
        return min(max(self.high, 0.0), self.low)  # all within rounding of this


def optimal_q(
    equations: Equations, can_end: bool, scale: float, residual: float, work: Work
) -> tuple[Floats, float]:
    """The optimal Q-values, and the half-span that was reached: `residual`, if rounding allows.

    They are within γ / (1 − γ) times that of the optimum. `scale` is the size of a typical reward.
    """
    discount = equations.discount
    # Until the end, an entry of `q` may be only an upper bound, if that shows it isn't the best.
    q = equations.reward.reshape(-1, equations.n_actions).copy()
    policy = q.argmax(axis=1).astype(np.int32)
    values, backed_up = np.zeros(len(q)), q[np.arange(len(q)), policy]
    evaluator = _Evaluator(can_end, scale, work)
    changes, switched = evaluator.changes(values, backed_up), len(q)

    while changes.span > 2 * residual:
        # The more actions there are, the more a round costs, and the more is worth doing in it.
        partial_span = (
            changes.span * _REDUCTION / equations.n_actions * min(1, 10 * switched / len(q))
        )
        wanted_span = max(residual, partial_span)
        earlier, earlier_span = values, changes.span
        values = evaluator.evaluate(equations.of_policy(policy), backed_up.copy(), wanted_span)

        rise = float((values - earlier).max(initial=0 if can_end else -math.inf))
        switched, visited = _improve(
            equations, values, discount * rise, scale, q, policy, backed_up
        )
        work.add(len(equations.reward) + visited * equations.size / len(equations.reward))
        changes = evaluator.changes(values, backed_up)
        if earlier_span / 2 < changes.span < _NEAR_ROUNDING * abs(values).max():
            break

    q = equations.look_ahead(values)[0]
    q += changes.middle * discount / (1 - discount)
    return q, max(residual, changes.span / 2)


class _Evaluator:
    """Evaluates one policy after another: by sweeps, until they first prove too slow."""

    def __init__(self, can_end: bool, scale: float, work: Work) -> None:
        self._can_end, self._scale, self._work = can_end, scale, work
        self._linear_solver = LinearSolver(work)
        self._sweeps_are_quick = True

    def changes(self, before: Floats, after: Floats) -> _Changes:
        low, high = _change_range(before, after, self._scale)
        if self._can_end:  # the end is one more state, whose value never changes
            return _Changes(min(low, 0.0), max(high, 0.0))
        return _Changes(low, high)

    def evaluate(self, chain: Equations, values: Floats, wanted_span: float) -> Floats:
        """Values that one more backup of the policy would change by no more than this span."""
        if self._sweeps_are_quick:
            self._sweeps_are_quick = self._sweep(chain, values, wanted_span)
        if self._sweeps_are_quick:
            return values
        return self._linear_solver.solve(chain, values, slack=wanted_span / 2)

    def _sweep(self, chain: Equations, values: Floats, wanted_span: float) -> bool:
        """Sweep in place. Gives up, with False, once the pace shows that it would take too long."""
        previous, span = np.empty(len(values)), math.inf
        while True:
            _sweep(chain, values, previous, _SWEEPS_A_CALL)
            self._work.add(_SWEEPS_A_CALL * chain.size)
            earlier_span, span = span, self.changes(previous, values).span
            if span <= wanted_span:
                return True
            pace = min(span / earlier_span, 1)
            if span * pace ** (_MOST_SWEEPS / _SWEEPS_A_CALL) > wanted_span:
                return False


@compiled
def _sweep(chain: Equations, values: Floats, previous: Floats, sweeps: int) -> None:
    """Back up all states at once (Jacobi), which keeps an error that they share out of the span."""
    for _ in range(sweeps // 2):
        for state in range(len(values)):
            previous[state] = backup(chain, values, state)
        for state in range(len(values)):
            values[state] = backup(chain, previous, state)


@compiled
def _change_range(before: Floats, after: Floats, scale: float) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for state in range(len(before)):
        change, noise = after[state] - before[state], ROUNDING * (abs(after[state]) + scale)
        low, high = min(low, change + noise), max(high, change - noise)
    return low, high


@compiled
def _improve(
    equations: Equations,
    values: Floats,
    rise: float,
    scale: float,
    q: Floats,
    policy: Ints,
    backed_up: Floats,
) -> tuple[int, int]:
    """Choose each state's best action. Returns how many changed, and how many were backed up.

    No Q-value has gone up by more than `rise` since the last call, so an action that was further
    behind than that is passed over (Hastings and van Nunen, 1977).
    """
    switched, visited = 0, len(values)
    for state in range(len(values)):
        first_pair, kept_action = state * equations.n_actions, policy[state]
        kept = backup(equations, values, first_pair + kept_action)
        best, best_action = kept, kept_action
        q[state, kept_action] = -math.inf
        for action in range(equations.n_actions):
            value = q[state, action] + rise
            if value > best:
                value = backup(equations, values, first_pair + action)
                visited += 1
                best_action = action if value > best else best_action
                best = max(best, value)
            q[state, action] = value
        q[state, kept_action], backed_up[state] = kept, best
        if best > kept + ROUNDING / 2 * (abs(kept) + scale):
            policy[state] = best_action
            switched += 1
    return switched, visited
