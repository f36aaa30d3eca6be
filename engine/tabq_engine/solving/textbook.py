"""Value iteration and policy iteration as Sutton and Barto give them, with their history."""

from typing import NamedTuple

import numpy as np

from tabq_engine.errors import NotPossible
from tabq_engine.mdp import Floats, Ints, Mdp, greedy, legal_actions
from tabq_engine.solving.equations import ROUNDING, Equations, PolicyEquations
from tabq_engine.solving.linear import LinearSolver, finite_values
from tabq_engine.solving.ties import heading_for_an_ending
from tabq_engine.solving.work import Work

_PYTHON_COST = 20_000  # of an iteration's calls to NumPy, in transitions


class Iteration(NamedTuple):
    """One step of a method."""

    residual: float  # the most that a backup over all actions changed any value
    changed_actions: int  # the states whose greedy action changed
    start_value: float


def value_iteration(
    mdp: Mdp, equations: Equations, scale: float, residual: float, work: Work
) -> tuple[Floats, list[Iteration]]:
    """V ← max over a of (r + γ·P·V) in all states at once, from V = 0 (section 4.4).

    Returns the Q-values and the history, once no value changes by more than `residual`.
    """
    values, policy = np.zeros(mdp.n_states), _first_actions(mdp)
    history = []
    while True:
        work.add(equations.size + _PYTHON_COST)
        q, backed_up = equations.look_ahead(values)
        changes = abs(backed_up - values)
        changed = _make_greedy(policy, q, backed_up, scale)
        history.append(Iteration(float(changes.max()), changed, float(backed_up @ mdp.start)))
        if (changes <= residual + _noise(backed_up, scale)).all():
            return q, history
        values = backed_up


def policy_iteration(
    mdp: Mdp, equations: Equations, scale: float, residual: float, work: Work
) -> tuple[Floats, list[Iteration]]:
    """Find a policy's values exactly, make it greedy for them, and repeat (section 4.3).

    Returns the Q-values and the history, once a policy is stable. The first policy takes each
    state's first action or, since at discount 1 it has to end, one that heads for an ending.
    """
    undiscounted = equations.discount == 1
    policy = heading_for_an_ending(mdp, legal_actions(mdp)) if undiscounted else _first_actions(mdp)
    chains, linear_solver = PolicyEquations(equations), LinearSolver(work)
    history = []
    seen: set[int] = set()  # rounding can make tied actions take turns
    while (fingerprint := hash(policy.tobytes())) not in seen:
        seen.add(fingerprint)
        work.add(equations.size + _PYTHON_COST)
        values = finite_values(chains.of(policy), linear_solver)
        if values is None:
            raise NotPossible(
                "at discount 1 policy_iteration met a policy that never ends; "
                "use a discount below 1, or leave out the method"
            )
        q, backed_up = equations.look_ahead(values)
        changed = _make_greedy(policy, q, backed_up, scale)
        change = float(abs(backed_up - values).max())
        history.append(Iteration(change, changed, float(values @ mdp.start)))
    return q, history


METHODS = {"value_iteration": value_iteration, "policy_iteration": policy_iteration}


def _first_actions(mdp: Mdp) -> Ints:
    return greedy(legal_actions(mdp))


def _make_greedy(policy: Ints, q: Floats, best: Floats, scale: float) -> int:
    """Change the actions that another beats by more than rounding. Returns how many."""
    beaten = q[np.arange(len(q)), policy] < best - _noise(best, scale)
    policy[beaten] = greedy(q[beaten])
    return int(np.count_nonzero(beaten))


def _noise(values: Floats, scale: float) -> Floats:
    return ROUNDING * (abs(values) + scale)
