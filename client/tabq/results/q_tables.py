"""Q-tables and their greedy policies."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabq.display import text
from tabq.labels import from_labels, label
from tabq.results.exports import data_frame, save_csv, writing
from tabq.results.policy_json import policy_json
from tabq_engine.errors import InvalidInput, Limit, NotFound, NotPossible
from tabq_engine.wording import at_step, values_off
from tabq_proto import spreadsheets
from tabq_proto.arrays import to_array
from tabq_proto.labels import UNKNOWN, LabelIndex, cell_labels, legal_mask
from tabq_proto.palette import ARROWS
from tabq_proto.v1 import policies_pb2

if TYPE_CHECKING:
    from pandas import DataFrame

    from tabq.results.observing import Observer

_MOST_ACTIONS_SHOWN = 12
_SHAPED_VALUES = Limit(2**28, "values in a shaped table")


class Policy(np.ndarray[Any, np.dtype[np.int32]]):
    """An array of each state's action index, with -1 where a state has no action.

    Call it with a state to get the action's label, as in `env.step(policy(observation))`.

    Attributes:
        q_table: The table that it is the policy of. None in a slice or a copy.
    """

    q_table: QTable | None = None

    def __call__(
        self,
        state: object,
        legal: Iterable[object] | None = None,
        *,
        step: int | None = None,
        action_mask: ArrayLike | None = None,
    ) -> Any:
        """The action to take in a state, or None if it has none.

        In a world with a horizon, `step` is the number of steps taken so far, from 0.

        If only some actions are allowed just now, say which with `legal`, a list of actions, or
        with `action_mask`, a truth value for each action.

        For a simulator, give the raw observation, and get the action as its `step` takes it. A
        state that training never met gets the first legal action.
        """
        if (table := self.q_table) is None:
            raise InvalidInput("only a whole policy can be called, not a slice or a copy of one")
        if table.observer:
            return table.observer.action(table.values, state, legal, action_mask)
        row = table.row_of(state, step)
        action = self[row]
        if legal is not None or action_mask is not None:
            allowed = _allowed(table.actions, legal, action_mask) & (table.values[row] > -np.inf)
            if action >= 0 and not allowed[action]:
                values = np.where(allowed, table.values[row], -np.inf)
                action = values.argmax() if allowed.any() else -1
        return table.actions[action] if action >= 0 else None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # What NumPy computes from a policy, such as `policy >= 0`, is an ordinary array.
        return array[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> str | tuple[Any, ...]:
        # A whole policy is pickled as its table's attribute, so that it can still be called.
        if self.q_table:
            return getattr, (self.q_table, "policy")
        return np.asarray(self).__reduce__()


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class QTable:
    """Action values with their labels and their policy.

    Attributes:
        world: Its world's id.
        values: Q as [states, actions]. An illegal action has minus infinity, and a state with no
            actions has zeros.
        actions: The columns' labels.
        run: The id of the run that it is from, if any.
        total_reward: What its policy earns, if that is known.
        margin: Half the 95% interval of total_reward if it isn't exact, and otherwise None.
        value_error: For a run's last table on a model, the run's value_error.
        counts: On a log, how many logged steps lie behind each value. Otherwise None.
        grid: A grid's rows, as in World. Empty for other worlds.
        picture: What plots need beyond the grid, such as thin walls and the names of dimensions.
        observer: In a simulator, what finds an observation's row. Otherwise None.
    """

    world: str
    values: NDArray[np.float64]
    actions: list[Any]
    run: int | None = None
    total_reward: float | None = None
    margin: float | None = None
    value_error: float | None = None
    counts: NDArray[np.int64] | None = None
    grid: list[str]
    picture: policies_pb2.Picture
    _listed_labels: list[str]  # empty for a grid, whose states follow from its shape
    _action_indices: NDArray[np.int32]
    observer: Observer | None = None

    @classmethod
    def from_chunks(cls, chunks: Sequence[policies_pb2.QTable]) -> Self:
        """Join the messages in which the service streams a table."""
        values = np.concatenate([to_array(chunk.values.values, np.float64) for chunk in chunks])
        counts = np.concatenate([to_array(chunk.counts.values, np.int64) for chunk in chunks])
        shape = -1, chunks[0].values.columns
        labels, observer = [state for chunk in chunks for state in chunk.states[:]], None
        if chunks[0].HasField("simulator"):
            from tabq.results.observing import Observer  # which loads much of the engine

            observer = Observer(chunks[0].simulator, labels)
        known = [name for name in ("run", "total_reward", "margin") if chunks[0].HasField(name)]
        return cls(
            **{name: getattr(chunks[0], name) for name in known},
            observer=observer,
            world=chunks[0].world,
            values=values.reshape(shape),
            value_error=chunks[0].value_error if chunks[0].HasField("value_error") else None,
            counts=counts.reshape(shape) if len(counts) else None,
            actions=from_labels([action for chunk in chunks for action in chunk.actions[:]]),
            grid=[row for chunk in chunks for row in chunk.grid[:]],
            picture=chunks[0].picture,
            _listed_labels=labels,
            _action_indices=np.concatenate([to_array(chunk.policy, np.int32) for chunk in chunks]),
        )

    @cached_property
    def states(self) -> list[Any]:
        """The rows' labels. A grid's are (row, column), and binned ones are their bins' numbers."""
        if self.observer and not self._listed_labels:
            return from_labels(self.state_labels)
        if self.grid:
            return list(product(range(len(self.grid)), range(len(self.grid[0]))))
        return from_labels(self._listed_labels)

    @property
    def bins(self) -> int | tuple[int, ...] | None:
        """In a simulator with real observations, the setting that gives a table of this shape."""
        axes = self.observer.axes if self.observer else ()
        counts = tuple(axis.bins for axis in axes if not axis.whole)
        if not counts:
            return None
        return counts[0] if len(set(counts)) == 1 else counts

    @property
    def edges(self) -> list[NDArray[np.float64]]:
        """In a simulator, for each dimension: where one bin ends and the next begins."""
        return [axis.edges for axis in self.observer.axes] if self.observer else []

    @property
    def bounds(self) -> list[tuple[float, float] | None]:
        """In a simulator, for each dimension: the range that is cut into bins, or None."""
        axes = self.observer.axes if self.observer else ()
        return [None if axis.whole else (axis.low, axis.high) for axis in axes]

    @property
    def policy(self) -> Policy:
        """Each state's action index. Call it with a state for the action's label."""
        policy = self._action_indices.view(Policy)
        policy.q_table = self
        return policy

    def shaped(self) -> NDArray[np.float64]:
        """The values with an axis for each part of a state, and the actions last.

        A grid's is indexed by row and column, and a binned one by an observation's bins. Where
        states are tuples of whole numbers, it is indexed by those, and has NaN for any not there.
        """
        if self.grid:
            return self.values.reshape(len(self.grid), len(self.grid[0]), -1)
        if self.observer and not self.observer.spec.lists_states:
            return self.values.reshape(*(axis.bins for axis in self.observer.axes), -1)
        places = [state if isinstance(state, tuple) else (state,) for state in self.states]
        is_even = len(set(map(len, places))) == 1
        if not is_even or isinstance(self.states[0], str) or min(map(min, places)) < 0:
            raise NotPossible("only states that are whole numbers from 0 can index an array")
        sizes = [max(part) + 1 for part in zip(*places, strict=True)]
        if self.observer and self.observer.axes:
            sizes = list(map(max, sizes, (axis.bins for axis in self.observer.axes)))
        _SHAPED_VALUES.check(math.prod(sizes) * len(self.actions), "use row_of instead")
        shaped = np.full((*sizes, len(self.actions)), np.nan)
        shaped[tuple(np.transpose(places))] = self.values
        return shaped

    def row_of(self, state: object, step: int | None = None) -> int:
        """The row of `values` that belongs to a state. A grid's may be given by its number too.

        For a simulator, give the raw observation. In a world with a horizon, give the step.
        """
        if self.observer:
            if rows := self.observer.rows_of(state):
                return rows[0]
            raise NotFound(f"training never met the state {text.shown(label(state))}")
        if step is not None:
            return self._row_at_step(label(state), step)
        width = len(self.grid[0]) if self.grid else 0
        match state:  # a cell is found by arithmetic, since naming a million takes seconds
            case (int(row), int(column)) if 0 <= row < len(self.grid) and 0 <= column < width:
                return row * width + column
            case int() | np.integer() if width and 0 <= state < len(self.values):
                return int(state)
        if (found := self._rows.find(label(state))) == UNKNOWN:
            has_clock = self._rows.find(at_step(label(state), 0)) != UNKNOWN
            hint = "; it has a horizon, so give the step too" if has_clock else ""
            raise NotFound(f"the world has no state {text.shown(label(state))}{hint}")
        return found

    def _row_at_step(self, state: str, step: int) -> int:
        row = self._rows.find(at_step(state, step))
        if row == UNKNOWN:
            raise NotFound(
                f"the world has no state {text.shown(state)} at step {step}; "
                "a step is only for a world with a horizon, and counts from 0"
            )
        return row

    def arrows(self) -> str:
        """A grid's policy as text, drawn on its map. Empty for other worlds."""
        if not self.grid:
            return ""
        arrows = [ARROWS.get(action, "?") for action in self.actions]
        policy = self._action_indices.reshape(len(self.grid), -1).tolist()
        lines = []
        for symbols, actions in zip(self.grid, policy, strict=True):
            cells = zip(symbols, actions, strict=True)
            marks = [arrows[action] if action >= 0 else symbol for symbol, action in cells]
            lines.append(" ".join(marks))
        return "\n".join(lines)

    def save(self, path: str | Path) -> None:
        """Save as .npy, the values alone; as .csv, with their labels and the policy; or as .json.

        The JSON has all that a program in any language needs to follow the policy, and its score.
        """
        suffix = Path(path).suffix.lower()
        if suffix == ".csv":
            actions = [label(action) for action in self.actions]
            rows = spreadsheets.QTableCsv(
                self.state_labels, actions, self.values, self._action_indices
            )
            save_csv(rows, path)
        elif suffix == ".json":
            with writing(path):
                Path(path).write_bytes(policy_json(self))
        elif suffix == ".npy":
            with writing(path), Path(path).open("wb") as file:
                np.save(file, self.values)
        else:
            raise InvalidInput(f"a Q-table is saved as .csv, .json or .npy, and {path} is none")

    def to_dataframe(self) -> DataFrame:
        """A pandas DataFrame indexed by state, with a column for each action and for the policy."""
        spreadsheet = spreadsheets.of_q_table(self.states, self.actions, self.values, self.policy)
        return data_frame(spreadsheet).set_index("state")

    @cached_property
    def state_labels(self) -> list[str]:
        """The states as text."""
        if self.observer and not self._listed_labels:
            return self.observer.states.labels()
        return self._listed_labels or cell_labels(self.grid)

    @cached_property
    def _rows(self) -> LabelIndex:
        return LabelIndex(self.state_labels)

    def __repr__(self) -> str:
        with_actions = np.flatnonzero(self._action_indices >= 0)
        first = with_actions[: text.MOST_ROWS]
        states = [self.states[row] for row in first]
        header, rows = spreadsheets.of_q_table(
            states, self.actions, self.values[first], self._action_indices[first]
        )
        shown = text.columns(_narrowed(header), map(_narrowed, rows), len(with_actions))
        warning = values_off(self.value_error)
        return f"{shown}\n{warning}" if warning else shown


def _allowed(
    actions: Sequence[object], legal: Iterable[object] | None, mask: ArrayLike | None
) -> NDArray[np.bool_]:
    """For each action, whether it is in `legal` or, failing that, marked in the mask."""
    if legal is None:
        from tabq.simulators.probing import check_mask  # which loads much of the engine

        check_mask(mask, len(actions))
        return np.asarray(mask, np.bool_)
    return legal_mask(list(map(label, legal)), list(map(label, actions)))


def _narrowed(row: Sequence[object]) -> list[object]:
    state, *values, policy = row
    return [state, *values[:_MOST_ACTIONS_SHOWN], policy]
