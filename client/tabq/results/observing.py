"""A simulator's Q-table, asked with Python's own observations and answering with its actions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tabq.simulators.observations import MASK, OPAQUE, action_from_json, checked_numbers, name_of
from tabq.simulators.probing import check_mask
from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats
from tabq_proto.labels import legal_places
from tabq_proto.observing import Lookup


class Observer(Lookup):
    def rows_of(self, observation: object) -> list[int]:
        if not self.axes:
            return self.rows_named(name_of(observation))
        return self.rows_at(checked_numbers(observation, self.spec.observation_size))

    def action(
        self,
        q: Floats,
        observation: object,
        actions: Iterable[object] | None,
        mask: ArrayLike | None,
    ) -> Any:
        """The action that scoring would take, as the simulator's `step` takes it."""
        if mask is None and isinstance(observation, dict):
            mask = observation.get(MASK)
        given: dict[int, object] = {}  # the caller's own actions, by their columns
        legal: Flags | None = None
        if actions is not None:
            own = list(actions)
            columns = legal_places(list(map(name_of, own)), self.spec.actions)
            given = dict(zip(columns, own, strict=True))
            legal = np.array([column in given for column in range(q.shape[1])])
        elif mask is not None:
            check_mask(mask, q.shape[1])
            legal = np.asarray(mask, np.bool_)
        action, _ = self.choose(q, self.rows_of(observation), legal)
        if action < 0:
            return None
        name, value = self.spec.actions[action], self.spec.action_values[action]
        if action in given:
            return given[action]
        if OPAQUE in value:
            raise InvalidInput(
                f"the action {name:.80} is an object of your own, which tabq can't make; "
                "give the actions to choose from, as in policy(state, legal=actions)"
            )
        return action_from_json(value, self.spec.action_dtype)
