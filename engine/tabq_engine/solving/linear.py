"""A policy's values from its linear equations, v = r + γ·P·v, for when sweeps settle slowly."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tabq_engine.graph import leads_to
from tabq_engine.mdp import Flags, Floats
from tabq_engine.native.compiler import compiled
from tabq_engine.solving import incomplete_lu
from tabq_engine.solving.equations import ROUNDING, Equations, backup
from tabq_engine.solving.work import Work

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_DENSE_STATES = 100  # up to which a dense solve is quickest, and needs nothing compiled or imported
_KRYLOV_STEPS, _KRYLOV_RESTARTS = 100, 4
_KRYLOV_REDUCTION = 1e-11  # of the residual: about the most that one run can be trusted with
_SURELY_GOES_ON = 1 - 1e-14
# Costs, in sweeps over the policy's equations.
_KRYLOV_STEP_COST, _DIRECT_COST = 6, 200


class LinearSolver:
    """Solves for one policy after another, by the cheapest method that has kept working.

    That is BiCGSTAB (van der Vorst, 1992) with incomplete factors, and else a sparse LU. They suit
    opposite chains: full factors fill in where a chain mixes well, and there Krylov steps are few.
    """

    def __init__(self, work: Work | None = None) -> None:
        self._work = work or Work()
        self._krylov_works = True

    def solve(self, chain: Equations, guess: Floats | None = None, slack: float = 0.0) -> Floats:
        """Values that meet every equation to within `slack`, or to within rounding."""
        if chain.n_states <= _DENSE_STATES:
            self._work.add(chain.n_states**3 / 10)
            return _solve_dense(chain)
        if self._krylov_works:
            start = np.zeros(chain.n_states) if guess is None else guess
            values = self._iterate(chain, start, slack)
            if values is not None:
                return values
            self._krylov_works = False
        self._work.add(_DIRECT_COST * chain.size)
        return _solve_sparse(chain)

    def _iterate(self, chain: Equations, values: Floats, slack: float) -> Floats | None:
        factors = incomplete_lu.factor(chain)
        reward_size = abs(chain.reward).mean()
        self._work.add(_KRYLOV_STEP_COST * chain.size)
        # Where the factors are exact, this one correction is the whole solve.
        corrected = values + incomplete_lu.substitute(factors, _residual(chain, values))
        for _ in range(_KRYLOV_RESTARTS):
            residual = _residual(chain, corrected)
            allowed = slack + ROUNDING * (abs(corrected) + reward_size)
            excess = float((abs(residual) / allowed).max()) if residual.any() else 0.0
            if excess <= 1:
                return corrected
            correction = self._bicgstab(chain, factors, residual, reduction=0.5 / excess)
            if correction is None:
                break
            corrected += correction
        return None

    def _bicgstab(
        self, chain: Equations, factors: incomplete_lu.Factors, residual: Floats, reduction: float
    ) -> Floats | None:
        from scipy.sparse.linalg import LinearOperator, bicgstab  # slow to import

        unpaid = chain._replace(reward=np.zeros(chain.n_states))
        operator = partial(LinearOperator, (chain.n_states, chain.n_states), dtype=np.float64)
        size = abs(residual).max()  # SciPy's test for a breakdown assumes numbers near 1
        with np.errstate(all="ignore"):
            correction, status = bicgstab(
                operator(lambda values: -_residual(unpaid, values)),
                residual / size,
                M=operator(partial(incomplete_lu.substitute, factors)),
                rtol=max(reduction, _KRYLOV_REDUCTION),
                maxiter=_KRYLOV_STEPS,
                callback=lambda _: self._work.add(_KRYLOV_STEP_COST * chain.size),
            )
        ran_out = status > 0
        return None if ran_out or not np.isfinite(correction).all() else correction * size


def finite_values(chain: Equations, solver: LinearSolver) -> Floats | None:
    """A policy's values at any discount. None at discount 1 if it can pay or cost for ever."""
    if chain.discount == 1:
        # Entering a part of the chain that never pays again is as good as ending.
        pays_again = leads_to(chain.graph(), chain.reward != 0)
        chain = chain._replace(weight=chain.weight * pays_again[chain.sources()])
        if never_ending(chain).any():
            return None
    return solver.solve(chain)


def never_ending(chain: Equations) -> Flags:
    """The states from which a policy is sure to go on for ever."""
    going_on = np.bincount(chain.sources(), chain.weight, chain.n_states)
    return ~leads_to(chain.graph(), going_on < _SURELY_GOES_ON)


def transition_matrix(chain: Equations) -> "csr_array":
    """P, with no entry that is zero."""
    from scipy.sparse import csr_array  # slow to import

    parts = chain.weight, chain.successor.view(np.int32), chain.first.view(np.int32)
    matrix = csr_array(parts, shape=(chain.n_states, chain.n_states), copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _solve_dense(chain: Equations) -> Floats:
    matrix = np.eye(chain.n_states)
    np.subtract.at(matrix, (chain.sources(), chain.successor), chain.discount * chain.weight)
    return np.asarray(np.linalg.solve(matrix, chain.reward), np.float64)


def _solve_sparse(chain: Equations) -> Floats:
    from scipy.sparse import eye_array  # slow to import
    from scipy.sparse.linalg import splu

    matrix = eye_array(chain.n_states, format="csr") - chain.discount * transition_matrix(chain)
    # The diagonal dominates, so it serves for the pivots, and the factors fill in less.
    options = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0.0, "panel_size": 4, "relax": 2}
    factors = splu(matrix.T, **options, options={"SymmetricMode": True})
    return np.asarray(factors.solve(chain.reward, trans="T"))


def _residual(chain: Equations, values: Floats) -> Floats:
    """r + γ·P·v − v."""
    residual = np.empty(len(values))
    _fill_residual(chain, values, residual)
    return residual


@compiled
def _fill_residual(chain: Equations, values: Floats, residual: Floats) -> None:
    for state in range(len(values)):
        residual[state] = backup(chain, values, state) - values[state]
