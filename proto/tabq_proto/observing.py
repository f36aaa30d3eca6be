"""How a simulator's Q-table gets from an observation to an action, on the server or the client."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats
from tabq_engine.simulators.bins import (
    AXIS,
    Axes,
    bin_of,
    coordinate,
    grid_state,
    label_of,
    to_records,
)
from tabq_engine.simulators.playing import greedy_action
from tabq_engine.simulators.states import States
from tabq_proto.simulators import axes_of
from tabq_proto.v1.simulators_pb2 import SimulatorSpec


@dataclass(frozen=True, eq=False)
class Lookup:
    """`labels` names the rows of a table that lists its states, and is empty for any other.

    An observation has no row if it was never met, and several if its legal actions varied.
    """

    spec: SimulatorSpec
    labels: Sequence[str]

    @cached_property
    def axes(self) -> Axes:
        return axes_of(self.spec.axes)

    @cached_property
    def records(self) -> Any:
        """The axes as kernels read them. From Python, a dictionary is quicker than a record."""
        return [
            dict(zip(AXIS.names or (), row, strict=True)) for row in to_records(self.axes).tolist()
        ]

    @cached_property
    def states(self) -> States:
        is_listed = self.spec.lists_states
        return States.from_labels(self.labels, self.axes) if is_listed else States(self.axes)

    def rows_named(self, name: str) -> list[int]:
        return self._rows_by_label.get(name, [])

    def rows_at(self, observation: Sequence[float]) -> list[int]:
        numbers, size = np.array(observation, np.float64), self.spec.observation_size
        if len(numbers) != size:
            raise InvalidInput(f"an observation must be {size:,} numbers, not {len(numbers):,}")
        if not np.isfinite(numbers).all():
            raise InvalidInput(f"the observation is NaN or infinite: {numbers.tolist()!r:.80}")
        if not self.spec.lists_states:
            return [int(grid_state(self.records, numbers))]
        if abs(numbers).max() >= 2**53:  # past any bin that has a number
            return []
        bins = [int(bin_of(axis, coordinate(axis, numbers))) for axis in self.records]
        return self.rows_named(label_of(self.axes, bins))

    def choose(self, q: Floats, rows: list[int], legal: Flags | None) -> tuple[int, Floats]:
        """The action that scoring would take, or -1; and the values that it was chosen from."""
        if legal is None and not rows and (q[:, 0] == -np.inf).any():
            raise InvalidInput(
                "training never met this state, and the first action isn't legal in all states; "
                "say which actions are legal here"
            )
        if legal is None:
            legal = q[rows[0]] > -np.inf if rows else np.ones(q.shape[1], np.bool_)
        alike = [row for row in rows if np.array_equal(q[row] > -np.inf, legal)]
        values = q[(alike or rows)[0]] if rows else np.zeros(0)
        return (greedy_action(values, legal) if legal.any() else -1), values

    @cached_property
    def _rows_by_label(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, label in enumerate(self.labels):
            rows[label].append(row)
        return dict(rows)
