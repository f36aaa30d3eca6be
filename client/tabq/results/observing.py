"""A simulator's Q-table, asked with Python's own observations and answering with its actions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tabq.simulators.observations import action_from_json, checked_numbers, name_of
from tabq.simulators.probing import check_mask
from tabq_engine.mdp import Flags, Floats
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
        legal: Flags | None = None
        if actions is not None:
            legal = self.among(map(name_of, actions))
        elif mask is not None:
            check_mask(mask, q.shape[1])
            legal = np.asarray(mask, np.bool_)
        action, _ = self.choose(q, self.rows_of(observation), legal)
        if action < 0:
            return None
        return action_from_json(self.spec.action_values[action], self.spec.action_dtype)
