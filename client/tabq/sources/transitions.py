"""Transitions written as rows in Python."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple, cast

from numpy.typing import ArrayLike

from tabq.labels import numbering
from tabq.sources.arrays import as_floats
from tabq_engine.errors import InvalidInput
from tabq_proto.arrays import put_doubles
from tabq_proto.v1 import worlds_pb2

_ROW = "(state, action, next_state, probability, reward[, done])"


class Row(NamedTuple):
    """One outcome of an action, or one observed step."""

    state: Hashable
    action: Hashable
    next_state: Hashable
    probability: float | None  # None for an observed step
    reward: float
    done: bool


class Transitions:
    """Rows of (state, action, next_state, probability, reward[, done]), one for each outcome.

    States and actions are names, whole numbers or tuples. An action with no row is illegal. With
    every probability None, the rows are a log of observed steps.

    >>> hall = Transitions([("hall", "walk", "door", 0.8, -1), ("hall", "walk", "hall", 0.2, -1)])
    >>> client.create_world(hall, goal="door")
    """

    def __init__(self, rows: Iterable[Sequence[object]]) -> None:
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
        # Unlike zip(*rows), this makes no iterator for each row.
        state, action, next_state, probability, reward, done = (
            [row[position] for row in self.rows] for position in range(len(Row._fields))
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
        )
        is_log = all(chance is None for chance in probability)
        if is_log or any(done):
            message.done.extend(map(bool, done))
        put_doubles(message, "reward", as_floats(cast(ArrayLike, reward), "every reward"))
        if not is_log:
            chances = as_floats(cast(ArrayLike, probability), "every probability")
            put_doubles(message, "probability", chances)
        return message


def _completed(row: Sequence[object], number: int) -> tuple[object, ...]:
    """The row with its `done`, which may be left out."""
    if isinstance(row, str | dict) or len(row) not in (5, 6):
        raise InvalidInput(f"transitions, row {number}: expected {_ROW}, not {row!r:.80}")
    if len(row) == 5:
        return (*row, False)
    if row[5] not in (True, False):
        raise InvalidInput(f"transitions, row {number}: done must be True or False, not {row[5]!r}")
    return tuple(row)
