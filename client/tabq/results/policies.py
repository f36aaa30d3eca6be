"""Q-tables, policies and their scores. policies.proto describes each field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabq.display import text
from tabq.labels import from_labels, label
from tabq.results.exports import data_frame, write_csv, writing
from tabq_engine.errors import InvalidInput, NotFound
from tabq_proto.arrays import to_array
from tabq_proto.dicts import to_dict


class Policy(np.ndarray[Any, np.dtype[np.int32]]):
    """Each state's action index, or -1 where it has none. Call it with a state for the action."""

    table: "QTable | None" = None

    def __call__(self, state: object) -> Any:
        if self.table is None:
            raise InvalidInput("only a whole policy can be called, not a slice or a copy of one")
        action = self[self.table.row_of(state)]
        return self.table.actions[action] if action >= 0 else None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> Any:
        return (getattr, (self.table, "policy")) if self.table else np.asarray(self).__reduce__()


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class QTable:
    world: str
    values: NDArray[np.float64]  # [states, actions]
    actions: list[Any]
    grid: list[str]
    _labels: list[str]  # empty for a grid
    _choices: NDArray[np.int32]

    @classmethod
    def of(cls, parts: Sequence[Any]) -> "QTable":
        def joined(name: str) -> list[str]:
            return list(chain.from_iterable(getattr(part, name)[:] for part in parts))

        values = np.concatenate([to_array(part.values.values, np.float64) for part in parts])
        return cls(
            world=parts[0].world,
            values=values.reshape(-1, parts[0].values.columns),
            actions=from_labels(joined("actions")),
            grid=joined("grid"),
            _labels=joined("states"),
            _choices=np.concatenate([to_array(part.policy, np.int32) for part in parts]),
        )

    @cached_property
    def states(self) -> list[Any]:
        """A grid's are (row, column)."""
        if self.grid:
            return list(product(range(len(self.grid)), range(len(self.grid[0]))))
        return from_labels(self._labels)

    @property
    def policy(self) -> Policy:
        policy = self._choices.view(Policy)
        policy.table = self
        return policy

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self._labels or map(label, self.states))}

    def row_of(self, state: object) -> int:
        """A grid's state may also be given by its number."""
        width = len(self.grid[0]) if self.grid else 0
        match state:  # by arithmetic, since naming a million cells takes seconds
            case (int(row), int(column)) if 0 <= row < len(self.grid) and 0 <= column < width:
                return row * width + column
            case int() | np.integer() if width and 0 <= state < len(self.values):
                return int(state)
        if label(state) not in self._rows:
            raise NotFound(f"the world has no state {text.shown(label(state))}")
        return self._rows[label(state)]

    def arrows(self) -> str:
        """A grid's policy, drawn on its map. Empty for other worlds."""
        marks = [*(text.ARROWS.get(action, "?") for action in self.actions), ""]
        choices = iter(self._choices.tolist())
        return "\n".join(
            " ".join(marks[next(choices)] or cell for cell in row) for row in self.grid
        )

    def save(self, path: str | Path) -> None:
        """As .npy, the values alone; as .csv, with their labels and the policy."""
        suffix = Path(path).suffix.lower()
        if suffix == ".csv":
            write_csv(path, *self._columns(range(len(self.values))))
        elif suffix == ".npy":
            with writing(path), Path(path).open("wb") as file:
                np.save(file, self.values)
        else:
            raise InvalidInput(f"a Q-table is saved as .csv or .npy, and {path} is neither")

    def to_dataframe(self) -> Any:
        return data_frame(*self._columns(range(len(self.values)))).set_index("state")

    def _columns(self, rows: Sequence[int]) -> tuple[list[Any], Iterator[list[Any]]]:
        names = [*self.actions, None]
        values = self.values[rows].astype(object)
        values[np.isneginf(self.values[rows])] = None
        lines = zip(rows, values.tolist(), self._choices[rows].tolist(), strict=True)
        return ["state", *self.actions, "policy"], (
            [self.states[r], *q, names[a]] for r, q, a in lines
        )

    def __repr__(self) -> str:
        acting = np.flatnonzero(self._choices >= 0)
        header, rows = self._columns(text.first_rows(acting).tolist())  # type: ignore[arg-type,attr-defined]
        kept = [*range(min(len(header) - 1, 13)), -1]  # the first dozen actions
        body = ([row[column] for column in kept] for row in rows)
        return text.table([header[column] for column in kept], body, len(acting))


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation:
    total_reward: float
    success_rate: float | None = None
    mean_steps: float
    value: float | None = None
    gap: float | None = None
    optimal: bool | None = None
    loops: bool
    margin: float | None = None
    estimated: bool
    verdict: str
    discount: float
    path: list[Any]
    loop: list[Any]
    path_indices: list[int]
    loop_indices: list[int]
    mistakes: list[int]
    mistake_count: int | None = None

    @classmethod
    def of(cls, message: Any) -> "Evaluation":
        plain = to_dict(message)
        path = from_labels(plain["path"])
        plain |= {"path": path, "loop": path[len(path) - len(plain["loop"]) :]}
        return cls(**plain)

    def describe_path(self) -> str:
        loop = (
            f"\nIt loops for ever at: {text.route([*self.loop, self.loop[0]])}" if self.loop else ""
        )
        return f"Path: {text.route(self.path)}{loop}"

    def __repr__(self) -> str:
        return f"Policy: {text.scores(self)}\n{self.verdict}\n{self.describe_path()}"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Solution(Evaluation):
    """An optimal policy with its scores. `value` is the optimum at the start."""

    q_table: QTable
    tolerance: float
    notes: list[str]

    @classmethod
    def of(cls, message: Any) -> "Solution":
        about, *parts = message
        return cls(
            **vars(Evaluation.of(about.evaluation)) | {"value": about.value},
            q_table=QTable.of([part.q_table for part in parts]),
            tolerance=about.tolerance,
            notes=list(about.notes),
        )

    @property
    def policy(self) -> Policy:
        return self.q_table.policy

    @property
    def state_values(self) -> NDArray[np.float64]:
        """V*."""
        return np.asarray(self.q_table.values.max(axis=1))

    def __repr__(self) -> str:
        title = f"Optimal value {text.shown(self.value)} at discount {self.discount:g}"
        title += f", within {self.tolerance:.0e}"
        return "\n".join(
            [title, super().__repr__(), *(f"Note: {text.shown(n)}" for n in self.notes)]
        )


@dataclass(frozen=True, kw_only=True)
class Update:
    step: int
    kind: str
    state: str
    action: str
    reward: float
    next_state: str
    done: bool
    old_q: float
    next_q: float
    learning_rate: float
    new_q: float
    formula: str
    state_index: int
    next_state_index: int


@dataclass(frozen=True, repr=False, kw_only=True)
class Explanation:
    updates: list[Update]
    update_count: int

    def __repr__(self) -> str:
        header = "step", "state", "action", "kind", "reward", "next state", "update"
        rows = (
            (
                u.step,
                u.state,
                u.action,
                u.kind,
                u.reward,
                u.next_state + " (end)" * u.done,
                u.formula,
            )
            for u in self.updates
        )
        return text.table(header, rows, self.update_count)
