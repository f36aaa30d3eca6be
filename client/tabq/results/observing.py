"""How a simulator's Q-table gets from a raw observation to an action."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabq.simulators.observations import MASK, OPAQUE, action_from_json, checked_numbers, name_of
from tabq.simulators.probing import check_mask
from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats
from tabq_engine.simulators.bins import Axes, bin_of, coordinate, grid_state, label_of, to_records
from tabq_engine.simulators.playing import greedy_action
from tabq_engine.simulators.states import States
from tabq_proto.simulators import axes_of
from tabq_proto.v1.simulators_pb2 import SimulatorSpec


@dataclass(frozen=True, eq=False)
class Observer:
    """`labels` names the rows of a table that lists its states, and is empty for any other."""

    spec: SimulatorSpec
    labels: Sequence[str]

    @cached_property
    def axes(self) -> Axes:
        return axes_of(self.spec.axes)

    @cached_property
    def states(self) -> States:
        is_listed = self.spec.lists_states
        return States.from_labels(self.labels, self.axes) if is_listed else States(self.axes)

    def rows_of(self, observation: object) -> list[int]:
        """No row for a state that was never met, and several if its legal actions varied."""
        if not self.axes:
            return self._rows_by_label.get(name_of(observation), [])
        numbers = np.array(checked_numbers(observation, self.spec.observation_size), np.float64)
        if not np.isfinite(numbers).all():
            raise InvalidInput(f"the observation is NaN or infinite: {observation!r:.80}")
        if not self.spec.lists_states:
            return [int(grid_state(self._records, numbers))]
        bins = [int(bin_of(axis, coordinate(axis, numbers))) for axis in self._records]
        return self._rows_by_label.get(label_of(self.axes, bins), [])

    def action(
        self,
        q: Floats,
        observation: object,
        actions: Iterable[object] | None,
        mask: ArrayLike | None,
    ) -> Any:
        """The action that scoring would take, as the simulator's `step` takes it."""
        rows = self.rows_of(observation)
        if mask is None and isinstance(observation, dict):
            mask = observation.get(MASK)
        given = {name_of(action): action for action in (() if actions is None else actions)}
        legal: Flags
        if actions is not None:
            legal = np.isin(self.spec.actions[:], list(given))
        elif mask is not None:
            check_mask(mask, q.shape[1])
            legal = np.asarray(mask, np.bool_)
        else:
            legal = q[rows[0]] > -np.inf if rows else np.ones(q.shape[1], np.bool_)
        alike = [row for row in rows if np.array_equal(q[row] > -np.inf, legal)]
        values = q[(alike or rows)[0]] if rows else np.zeros(0)
        if not legal.any():
            return None
        chosen = greedy_action(values, legal)
        name, value = self.spec.actions[chosen], self.spec.action_values[chosen]
        if name in given:
            return given[name]
        if OPAQUE in value:
            raise InvalidInput(
                f"the action {name:.80} is an object of your own, which tabq can't make; "
                "give the actions to choose from, as in policy(state, legal=actions)"
            )
        return action_from_json(value, self.spec.action_dtype)

    @cached_property
    def _records(self) -> NDArray[Any]:
        return to_records(self.axes)

    @cached_property
    def _rows_by_label(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, label in enumerate(self.labels):
            rows[label].append(row)
        return dict(rows)
