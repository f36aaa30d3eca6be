"""Tables of transitions held in Python, as messages."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabq.labels import label, numbering
from tabq_engine.errors import InvalidInput
from tabq_proto.arrays import put_doubles
from tabq_proto.v1 import worlds_pb2

_ROW = "(state, action, next_state, probability, reward[, done])"


class Transitions:
    """Rows of (state, action, next_state, probability, reward[, done]), one for each outcome.

    States and actions are names, whole numbers or tuples. An action with no row is illegal. With
    every probability None, the rows are a log of observed steps, and are counted.
    """

    def __init__(self, rows: Iterable[Sequence[Any]]) -> None:
        try:
            self.rows = [_completed(row, number) for number, row in enumerate(rows, 1)]
        except TypeError:
            raise InvalidInput(f"Transitions takes rows of {_ROW}") from None

    def to_message(
        self, states: Iterable[Hashable] = (), actions: Iterable[Hashable] = ()
    ) -> worlds_pb2.Transitions:
        """The rows as columns. `states` and `actions` are numbered even where no row has them."""
        if not self.rows:
            raise InvalidInput(f"Transitions needs at least one row of {_ROW}")
        state, action, next_state, probability, reward, done = (
            [row[place] for row in self.rows] for place in range(6)
        )
        try:
            visited = chain.from_iterable(zip(state, next_state, strict=True))
            state_names, state_number = numbering(chain(states, visited))
            action_names, action_number = numbering(chain(actions, action))
        except TypeError:
            raise InvalidInput("a state or action must be a name, a number or a tuple") from None
        message = worlds_pb2.Transitions(
            states=state_names,
            actions=action_names,
            state=[state_number[value] for value in state],
            action=[action_number[value] for value in action],
            next_state=[state_number[value] for value in next_state],
            done=[bool(flag) for flag in done] if any(done) or probability[0] is None else [],
        )
        put_doubles(message, "reward", _numbers(reward, "every reward"))
        if any(chance is not None for chance in probability):
            put_doubles(message, "probability", _numbers(probability, "every probability"))
        return message


def _completed(row: Sequence[Any], number: int) -> tuple[Any, ...]:
    if isinstance(row, str | dict) or len(row) not in (5, 6):
        raise InvalidInput(f"transitions, row {number}: expected {_ROW}, not {row!r:.80}")
    if len(row) == 5:
        return (*row, False)
    if row[5] not in (True, False):
        raise InvalidInput(f"transitions, row {number}: done must be True or False, not {row[5]!r}")
    return tuple(row)


@dataclass(frozen=True, eq=False)
class Arrays:
    """An MDP as the MDP toolboxes hold it. State 0 starts, and a row of zeros is an illegal action.

    `P` is [actions, states, states], or a list of one matrix, dense or sparse, for each action.
    `R` is [states], [states, actions], or laid out as `P` is.
    """

    P: Any
    R: Any

    def to_message(self) -> worlds_pb2.Transitions:
        matrices = _matrices(self.P, "P")
        shapes = {matrix.shape for matrix in matrices}
        n_actions, n_states = len(matrices), max(chain([0], *shapes))
        if shapes != {(n_states, n_states)}:
            raise InvalidInput(
                "P must be [actions, states, states], one square matrix for each action, "
                f"not {n_actions} of shape {' and '.join(map(str, sorted(shapes))) or '()'}"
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

    def _rewards(self, n_states: int, n_actions: int) -> list[Any]:
        """A [states, states] matrix for each action."""
        square = (n_states, n_states)
        parts = _matrices(self.R.toarray() if _is_sparse(self.R) else self.R, "R")
        shape = (len(parts), *parts[0].shape) if parts else (0,)
        if len({part.shape for part in parts}) == 1:
            if shape == (n_actions, *square):
                return parts
            if shape in ((n_states,), (n_states, n_actions)):
                by_pair = np.broadcast_to(np.reshape(parts, (n_states, -1)), (n_states, n_actions))
                return [np.broadcast_to(column[:, None], square) for column in by_pair.T]
        raise InvalidInput(
            f"R has shape {shape}, but for {n_states} states and {n_actions} actions it must be "
            f"{(n_states,)}, {(n_states, n_actions)} or {(n_actions, *square)}"
        )


def _is_sparse(matrix: object) -> bool:
    return hasattr(matrix, "tocsr")


def _matrices(stack: Any, name: str) -> list[Any]:
    try:
        return [part.tocsr() if _is_sparse(part) else _numbers(part, name) for part in stack]
    except TypeError:
        raise InvalidInput(f"{name} must be an array or a list of matrices") from None


def _numbers(values: Any, name: str) -> NDArray[np.float64]:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{name} must be numeric: {error}") from None


def frame_to_csv(frame: Any) -> str:
    """A DataFrame as text, so that its columns are found by the reader that finds a file's."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.copy()
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            cells = frame.iloc[:, place].astype(object)
            frame.isetitem(place, cells.map(label, na_action="ignore"))
    return str(frame.to_csv(index=False))
