"""Transition and reward matrices, as the MDP toolbox and QuantEcon hold them."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple, Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from tabq.simulators.simulator import is_steppable
from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats, Longs
from tabq_proto.arrays import put_doubles
from tabq_proto.v1 import worlds_pb2

_LAYOUTS = {"toolbox": "[actions, states, states]", "quantecon": "[states, actions, states]"}


@runtime_checkable
class Sparse(Protocol):
    """A SciPy sparse matrix. In CSR form it is indexed as an array is, so it is typed as one."""

    def tocsr(self) -> Floats: ...

    def toarray(self) -> Floats: ...


Matrices = ArrayLike | Iterable[ArrayLike | Sparse]


class _Outcomes(NamedTuple):
    """One entry for each probability that isn't zero."""

    state: Longs
    action: Longs
    next_state: Longs
    probability: Floats


@dataclass(frozen=True, eq=False)
class Arrays:
    """An MDP as the MDP toolbox or QuantEcon holds it. State 0 starts.

    An action is illegal where its probabilities are all zero, or its reward is minus infinity.

    >>> P = [[[0.5, 0.5], [0.8, 0.2]], [[0, 1], [0.1, 0.9]]]
    >>> client.create_world(Arrays(P, R=[[5, 10], [-1, 2]], layout="toolbox"))

    Attributes:
        P: [actions, states, states] or [states, actions, states], as an array or a list of
            matrices, dense or sparse. With `s_indices`, a row for each pair.
        R: [states], [states, actions], a list for each action, or laid out as `P` is. With
            `s_indices`, a number for each pair.
        layout: "toolbox" if `P` has the actions first, or "quantecon" if the states. It is needed
            only where they are equally many. With it, a square `R` is [states, actions].
        s_indices: In QuantEcon's form for state-action pairs, each pair's state.
        a_indices: Likewise, each pair's action.
    """

    P: Matrices | Sparse
    R: Matrices | Sparse
    _: KW_ONLY
    layout: Literal["toolbox", "quantecon"] | None = None
    s_indices: ArrayLike | None = None
    a_indices: ArrayLike | None = None

    def to_message(self) -> worlds_pb2.Transitions:
        """One transition for each entry of `P` that isn't zero."""
        if self.layout not in (None, *_LAYOUTS):
            raise InvalidInput(f'layout must be "toolbox" or "quantecon", not {self.layout!r:.80}')
        if self.s_indices is not None or self.a_indices is not None:
            return self._by_pair()
        matrices = _matrices(self.P, "P")
        states_first = self._has_states_first(matrices)
        n_states = matrices[0].shape[1]
        n_actions = matrices[0].shape[0] if states_first else len(matrices)

        entries = [_entries(matrix) for matrix in matrices]
        outer = np.repeat(np.arange(len(entries)), [len(rows) for rows, _, _ in entries])
        inner, next_state, probability = map(np.concatenate, zip(*entries, strict=True))
        state, action = (outer, inner) if states_first else (inner, outer)
        outcomes = _Outcomes(state, action, next_state, probability)
        reward = self._rewards(outcomes, n_states, n_actions, states_first)
        message = _message(outcomes, reward, n_states, n_actions)
        if n_states == n_actions > 1 and not self.layout:
            message.notes.append(self._cube_note(matrices, reward))
        return message

    def _has_states_first(self, matrices: list[Floats]) -> bool:
        shapes = {matrix.shape for matrix in matrices}
        if len(shapes) == 1 and matrices[0].ndim == 2 and matrices[0].shape[1]:
            rows, n_states = matrices[0].shape
            if rows == n_states and self.layout != "quantecon":
                return False
            if len(matrices) == n_states and self.layout != "toolbox":
                return True
        wanted = _LAYOUTS[self.layout] if self.layout else " or ".join(_LAYOUTS.values())
        found = " and ".join(map(str, sorted(shapes))) or "()"
        raise InvalidInput(f"P must be {wanted}, not {len(matrices)} of shape {found}")

    def _rewards(
        self, outcomes: _Outcomes, n_states: int, n_actions: int, states_first: bool
    ) -> Floats:
        """Each outcome's reward."""
        state, action, next_state, _ = outcomes
        like_p = (*((n_states, n_actions) if states_first else (n_actions, n_states)), n_states)
        entries = _matrices(self.R.toarray() if isinstance(self.R, Sparse) else self.R, "R")
        shape = (len(entries), *entries[0].shape) if entries else (0,)
        is_even = len({entry.shape for entry in entries}) == 1
        if is_even and shape == like_p:
            outer, inner = (state, action) if states_first else (action, state)
            bounds = np.searchsorted(outer, np.arange(1, len(entries)))
            places = zip(
                entries, np.split(inner, bounds), np.split(next_state, bounds), strict=True
            )
            return np.concatenate([_at(matrix, rows, columns) for matrix, rows, columns in places])
        if is_even and shape in ((n_states,), (n_states, 1)):
            return np.ravel(entries)[state]
        if is_even and shape == (n_states, n_actions):
            self._refuse_list_that_may_be_by_action(np.array(entries))
            return np.array(entries)[state, action]
        if is_even and shape == (n_actions, n_states):
            return np.array(entries)[action, state]
        raise InvalidInput(
            f"R has shape {shape}, but for {n_states} states and {n_actions} actions it must be "
            f"{(n_states,)}, {(n_states, n_actions)}, {(n_actions, n_states)} or {like_p}"
        )

    def _refuse_list_that_may_be_by_action(self, rewards: Floats) -> None:
        """The toolbox reads an array by state, but a list by action. It takes no lists within P."""
        first_matrix = next(iter(cast(Iterable[object], self.P)))
        suits_toolbox = isinstance(self.R, list | tuple) and hasattr(first_matrix, "shape")
        is_square = rewards.shape[0] == rewards.shape[1]
        if suits_toolbox and is_square and not self.layout and (rewards != rewards.T).any():
            raise InvalidInput(
                "R is ambiguous: with as many states as actions, it could have a list for each "
                "state or for each action; give np.array(R) if for each state, or else "
                "np.array(R).T"
            )

    def _cube_note(self, matrices: list[Floats], reward: Floats) -> str:
        if np.isneginf(reward).any():  # which the toolbox doesn't allow
            raise InvalidInput(
                f"P is ambiguous: with {len(matrices)} states and as many actions, either could "
                'come first; give layout="quantecon" if the states do, or else layout="toolbox"'
            )
        return (
            "with as many states as actions the arrays are ambiguous, and were read as "
            'P[action, state, next state] and R[state, action]; layout="quantecon" reads '
            'P[state, action, next state], and layout="toolbox" confirms this reading'
        )

    def _by_pair(self) -> worlds_pb2.Transitions:
        matrix = self.P.tocsr() if isinstance(self.P, Sparse) else as_floats(self.P, "P")
        reward = as_floats(self.R, "R")
        state, action = np.asarray(self.s_indices), np.asarray(self.a_indices)
        fits = matrix.ndim == 2 and reward.shape == state.shape == action.shape == matrix.shape[:1]
        if not (fits and {state.dtype.kind, action.dtype.kind} <= {"i", "u"}):
            raise InvalidInput(
                "for each pair of a state and an action, P must have a row, R a number, and "
                "s_indices and a_indices a whole number"
            )
        pair, next_state, probability = _entries(matrix)
        outcomes = _Outcomes(state[pair], action[pair], next_state, probability)
        return _message(outcomes, reward[pair], matrix.shape[1], int(action.max(initial=0)) + 1)


def _message(
    outcomes: _Outcomes, reward: Floats, n_states: int, n_actions: int
) -> worlds_pb2.Transitions:
    pair = outcomes.state * n_actions + outcomes.action
    is_legal = ~np.isin(pair, pair[np.isneginf(reward)])
    message = worlds_pb2.Transitions(
        states=map(str, range(n_states)),
        actions=map(str, range(n_actions)),
        state=outcomes.state[is_legal].tolist(),
        action=outcomes.action[is_legal].tolist(),
        next_state=outcomes.next_state[is_legal].tolist(),
    )
    put_doubles(message, "probability", outcomes.probability[is_legal])
    put_doubles(message, "reward", reward[is_legal])
    put_doubles(message, "start_probability", np.arange(n_states) == 0)
    return message


def _entries(matrix: Floats) -> tuple[Longs, Longs, Floats]:
    """The rows, the columns and the values of the entries that aren't zero."""
    rows, columns = matrix.nonzero()
    return rows, columns, _at(matrix, rows, columns)


def _at(matrix: Floats, rows: Longs, columns: Longs) -> Floats:
    """A flat array, which indexing a sparse matrix doesn't give."""
    return np.asarray(matrix[rows, columns]).ravel() if len(rows) else np.zeros(0)


def _matrices(stack: object, name: str) -> list[Floats]:
    """The entries along the first axis, each dense or in CSR form."""
    try:
        entries = list(cast(Iterable[ArrayLike | Sparse], stack))
    except TypeError:
        raise InvalidInput(f"{name} must be an array or a list of matrices") from None
    # An R by state has an entry for each state, and isinstance is slow with a Protocol.
    return [
        entry.tocsr() if hasattr(entry, "tocsr") else as_floats(entry, name) for entry in entries
    ]


def as_floats(values: object, name: str) -> Floats:
    """The values as an array, or an error that calls them by this name."""
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InvalidInput(f"{name} must be numeric, and any rows equally long") from None


def own_discount(source: object) -> float | None:
    """The discount that QuantEcon's DiscreteDP carries, which no other source does."""
    if is_steppable(source):  # a wrapper may warn if it is asked for what it lacks
        return None
    match source:
        case object(s_indices=_, Q=_, beta=discount):
            return float(discount)
    return None
