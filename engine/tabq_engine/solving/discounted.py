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
from tabq_engine.native.compiler import compiled_unless_small
from tabq_engine.solving.equations import ROUNDING, Equations, backup
from tabq_engine.solving.improvement import Improver
from tabq_engine.solving.linear import LinearSolver
from tabq_engine.solving.work import Work

_SWEEPS_A_CALL = 2  # even, since they go to and fro between two arrays
_MOST_SWEEPS = 60  # past which solving a policy's equations is quicker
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
) -> tuple[Floats, Ints, float]:
    """The optimal Q-values, their policy, and the half-span reached: `residual`, or rounding.

    The values are within γ / (1 − γ) times that of the optimum. `scale` is the size of a typical
    reward, and `can_end` says whether any pair's weights sum to less than 1.
    """
    improver = Improver(equations, can_end, scale, work)
    evaluator = _Evaluator(can_end, scale, work)
    values, earlier_span = improver.backed_up.copy(), math.inf
    while True:
        switched = improver.improve(values)
        changes = evaluator.changes(values, improver.backed_up)
        stalled = earlier_span / 2 < changes.span < _NEAR_ROUNDING * abs(values).max()
        if changes.span <= 2 * residual or stalled:
            break
        rough_span = changes.span * _reduction(switched / len(values), equations.n_actions)
        wanted_span, earlier_span = max(residual, rough_span), changes.span
        values = evaluator.evaluate(improver.chain, improver.backed_up.copy(), wanted_span)

    q = improver.finish()
    q += changes.middle * equations.discount / (1 - equations.discount)
    return q, improver.policy, max(residual, changes.span / 2)


def _reduction(share_switched: float, n_actions: int) -> float:
    """What share of the span is to be left once a policy has been evaluated.

    While many actions still change, a rough evaluation will do. The more actions there are, the
    more an improvement costs, and the more it pays to prepare for it.
    """
    if share_switched == 0:
        return 0.0
    return min(max(5 * share_switched, 0.05), 0.5) / n_actions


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


@compiled_unless_small
def _sweep(chain: Equations, values: Floats, previous: Floats, sweeps: int) -> None:
    """Back up all states at once (Jacobi), which keeps an error that they share out of the span."""
    for _ in range(sweeps // 2):
        for state in range(len(values)):
            previous[state] = backup(chain, values, state)
        for state in range(len(values)):
            values[state] = backup(chain, previous, state)


@compiled_unless_small
def _change_range(before: Floats, after: Floats, scale: float) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for state in range(len(before)):
        change, noise = after[state] - before[state], ROUNDING * (abs(after[state]) + scale)
        low = change + noise if change + noise < low else low
        high = change - noise if change - noise > high else high
    return low, high
