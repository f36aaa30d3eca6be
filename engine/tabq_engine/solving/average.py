"""The long-run average reward of a policy, and the policy that has the most of it.

A chain may have several recurrent classes, each with an average of its own, so the average (the
gain) depends on the state. See Puterman, Markov Decision Processes, chapter 9.
"""

from typing import TYPE_CHECKING

import numpy as np

from tabq_engine.mdp import Floats, Ints, Mdp, greedy
from tabq_engine.solving.equations import Equations, PolicyEquations, equations_of
from tabq_engine.solving.linear import LinearSolver, never_ending, transition_matrix
from tabq_engine.solving.work import Work
from tabq_engine.turns import give_way

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TIE = 1e-10  # relative: wide enough for the errors of a linear solve
_DIRECT_STATES = 2_000  # up to which sparse factors can't fill in too far
_FLAT_CUT = 10
_KRYLOV_STEPS, _KRYLOV_ERROR = 1000, 1e-12
_EVALUATION_COST, _PYTHON_COST = 200, 1_000_000  # in sweeps of the policy, and in transitions


def optimal_gain(mdp: Mdp, policy: Ints, work: Work) -> tuple[Floats, Ints]:
    """Each state's best long-run average, and a policy that earns it, starting from `policy`.

    This is Howard's policy iteration: move toward states with a higher gain and, where no action
    does, take the one with the best reward plus bias among those that keep the gain.
    """
    equations = equations_of(mdp, 1.0)
    unpaid = equations._replace(reward=np.where(np.isfinite(equations.reward), 0, -np.inf))
    policy, states = np.maximum(policy, 0), np.arange(mdp.n_states)
    while True:
        chain = PolicyEquations(equations).of(policy)
        work.add(2 * equations.size + _EVALUATION_COST * chain.size + _PYTHON_COST)
        gain, bias = gain_and_bias(chain)
        reward_size = abs(chain.reward).mean()

        q, best = unpaid.look_ahead(gain)
        among_best = q >= (best - _TIE * (abs(best) + reward_size))[:, None]
        if among_best[states, policy].all():
            q = np.where(among_best, equations.look_ahead(bias)[0], -np.inf)
            best = q.max(axis=1)
            among_best = q >= (best - _TIE * (abs(best) + reward_size))[:, None]
        beaten = ~among_best[states, policy]
        if not beaten.any():
            return gain, policy
        policy[beaten] = greedy(q[beaten])


def gain_and_bias(chain: Equations) -> tuple[Floats, Floats]:
    """The g and h with g = P·g and g + h = r + P·h, for a policy's undiscounted equations.

    g is each state's long-run average reward, and h is zero in one state of each recurrent class.
    """
    from scipy.sparse.csgraph import connected_components  # slow to import

    moves = transition_matrix(chain)
    component = connected_components(moves, connection="strong")[1]
    sources, successors = moves.nonzero()
    can_be_left = component[sources][component[sources] != component[successors]]
    recurrent = ~np.isin(component, can_be_left) & never_ending(chain)

    gain, bias = np.zeros((2, chain.n_states))
    if recurrent.any():
        gain[recurrent], bias[recurrent] = _within_classes(
            moves[recurrent][:, recurrent], chain.reward[recurrent], component[recurrent]
        )
    if not recurrent.all():
        # The other states get what they collect on their way to a class, and then that class's.
        until_recurrent = chain._replace(weight=chain.weight * ~recurrent[chain.sources()])
        solver = LinearSolver()
        gain = solver.solve(until_recurrent._replace(reward=gain))
        on_the_way = np.where(recurrent, bias, chain.reward - gain)
        bias = solver.solve(until_recurrent._replace(reward=on_the_way))
    return gain, bias


def _within_classes(moves: "csr_array", reward: Floats, component: Ints) -> tuple[Floats, Floats]:
    """Solve g + h − P·h = r. Each class's first state has h = 0, so its unknown stands for g."""
    from scipy.sparse import csr_array, diags_array, eye_array
    from scipy.sparse.linalg import spsolve

    n_states = len(reward)
    _, first_states, class_of = np.unique(component, return_index=True, return_inverse=True)
    first_of_class = first_states[class_of]
    has_bias = (first_of_class != np.arange(n_states)).astype(np.float64)
    gain_terms = csr_array((np.ones(n_states), (np.arange(n_states), first_of_class)), moves.shape)
    matrix = (eye_array(n_states) - moves) @ diags_array(has_bias) + gain_terms

    # Factors fill in where a chain mixes well, which is just where a Krylov method is quick.
    unknowns = _by_krylov(matrix, reward) if _mixes_well(moves) else None
    if unknowns is None:
        unknowns = np.atleast_1d(spsolve(matrix.tocsc(), reward))
    return unknowns[first_of_class], unknowns * has_bias


def _mixes_well(moves: "csr_array") -> bool:
    """Whether the chain is large, and may have too many states at one distance from its first.

    The states at one distance cut the chain in two. A cut through k of them costs a direct solve
    about k³, so it is slow where k² is far more than the number of states, which no flat grid has.
    """
    from scipy.sparse.csgraph import shortest_path

    if moves.shape[0] <= _DIRECT_STATES:
        return False
    steps = shortest_path(moves, method="D", unweighted=True, indices=0)
    widest_cut = np.bincount(steps[np.isfinite(steps)].astype(np.int32)).max()
    return bool(widest_cut**2 > _FLAT_CUT * len(steps) or np.isinf(steps).any())


def _by_krylov(matrix: "csr_array", right_side: Floats) -> Floats | None:
    from scipy.sparse.linalg import bicgstab

    size = abs(right_side).max() or 1.0  # SciPy's test for a breakdown assumes numbers near 1
    with np.errstate(all="ignore"):
        scaled, _ = bicgstab(
            matrix,
            right_side / size,
            rtol=1e-15,
            maxiter=_KRYLOV_STEPS,
            callback=lambda _: give_way(),
        )
        solution = size * scaled
        errors = abs(matrix @ solution - right_side)
    is_accurate = (errors <= _KRYLOV_ERROR * (abs(solution) + abs(right_side).mean())).all()
    return np.asarray(solution) if is_accurate else None
