"""Transition and reward matrices, as the MDP toolboxes hold them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats
from tabq_proto.arrays import put_doubles
from tabq_proto.v1 import worlds_pb2


@runtime_checkable
class Sparse(Protocol):
    """A SciPy sparse matrix. In CSR form it is indexed as an array is, so it is typed as one."""

    def tocsr(self) -> Floats: ...

    def toarray(self) -> Floats: ...


Matrices = ArrayLike | Iterable[ArrayLike | Sparse]


@dataclass(frozen=True, eq=False)
class Arrays:
    """An MDP as the MDP toolboxes hold it. State 0 starts, and a row of zeros is an illegal action.

    `P` is [actions, states, states], or a list of one matrix, dense or sparse, for each action.
    `R` is [states], [states, actions], or laid out as `P` is.

    >>> P = [[[0.5, 0.5], [0.8, 0.2]], [[0, 1], [0.1, 0.9]]]
    >>> client.create_world(Arrays(P, R=[[5, 10], [-1, 2]]))
    """

    P: Matrices
    R: Matrices | Sparse

    def to_message(self) -> worlds_pb2.Transitions:
        """One transition for each entry of `P` that isn't zero."""
        matrices = _matrices(self.P, "P")
        shapes = {matrix.shape for matrix in matrices}
        n_actions = len(matrices)
        n_states = max(chain.from_iterable(shapes), default=0)
        if shapes != {(n_states, n_states)}:
            found = " and ".join(map(str, sorted(shapes))) or "()"
            raise InvalidInput(
                "P must be [actions, states, states], one square matrix for each action, "
                f"not {n_actions} of shape {found}"
            )
        message = worlds_pb2.Transitions(
            states=map(str, range(n_states)), actions=map(str, range(n_actions))
        )
        put_doubles(message, "start_probability", np.arange(n_states) == 0)
        rewards = self._rewards(n_states, n_actions)
        for action, (matrix, reward) in enumerate(zip(matrices, rewards, strict=True)):
            state, next_state = matrix.nonzero()
            message.state.extend(state.tolist())
            message.action.extend([action] * len(state))
            message.next_state.extend(next_state.tolist())
            if len(state):
                put_doubles(message, "probability", matrix[state, next_state])
                put_doubles(message, "reward", reward[state, next_state])
        return message

    def _rewards(self, n_states: int, n_actions: int) -> list[Floats]:
        """A [states, states] matrix for each action."""
        square = (n_states, n_states)
        entries = _matrices(self.R.toarray() if isinstance(self.R, Sparse) else self.R, "R")
        shape = (len(entries), *entries[0].shape) if entries else (0,)
        is_even = len({entry.shape for entry in entries}) == 1
        if is_even and shape == (n_actions, *square):
            return entries
        if is_even and shape in ((n_states,), (n_states, n_actions)):
            by_pair = np.broadcast_to(np.reshape(entries, (n_states, -1)), (n_states, n_actions))
            return [np.broadcast_to(column[:, None], square) for column in by_pair.T]
        raise InvalidInput(
            f"R has shape {shape}, but for {n_states} states and {n_actions} actions it must be "
            f"{(n_states,)}, {(n_states, n_actions)} or {(n_actions, *square)}"
        )


def _matrices(stack: Matrices, name: str) -> list[Floats]:
    """The entries along the first axis, each dense or in CSR form."""
    try:
        entries = list(cast(Iterable[ArrayLike | Sparse], stack))
    except TypeError:
        raise InvalidInput(f"{name} must be an array or a list of matrices") from None
    # An R by state has an entry for each state, and isinstance is slow with a Protocol.
    return [
        entry.tocsr() if hasattr(entry, "tocsr") else as_floats(entry, name) for entry in entries
    ]


def as_floats(values: ArrayLike, name: str) -> Floats:
    """The values as an array, or an error that calls them by this name."""
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{name} must be numeric: {error}") from None
