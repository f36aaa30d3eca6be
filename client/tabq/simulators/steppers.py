"""A simulator in Python, as callbacks for the compiled loop."""

import ctypes
import struct
from collections.abc import Callable, Hashable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from tabq.simulators.adapters import Adapter
from tabq.simulators.observations import checked_numbers, name_of
from tabq.simulators.probing import as_reward, check_mask, not_finite
from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import CONTINUES, ENDS
from tabq_engine.simulators.callbacks import RESET, Callback, Stepper
from tabq_engine.simulators.physics import CUT_OFF, FAILED
from tabq_engine.simulators.states import digest_of
from tabq_proto.v1.simulators_pb2 import SimulatorSpec

_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64}


class PythonStepper(Stepper):
    def __init__(self, adapter: Adapter, spec: SimulatorSpec) -> None:
        super().__init__(spec.observation_size, len(spec.actions))
        self._adapter, self._lists_states = adapter, spec.lists_states
        self._observe: Callable[[Any], None] = (
            self._copy_numbers if spec.axes else self._copy_digest
        )
        self._digests: dict[Hashable, tuple[int, int]] = {}
        self._seed: int | None = None
        self._failure: BaseException | None = None
        # What every step needs, in the forms that Python reaches soonest.
        self._step, self._shape = adapter.step, self.observation.shape
        self._reward: Any = self.reward.data
        layout = struct.Struct(f"{len(self.observation)}d")
        self._write_numbers = partial(layout.pack_into, self.observation.data, 0)
        self._callbacks = Callback(self._take_seed), Callback(self._advance)

    @property
    def addresses(self) -> tuple[int, int]:
        seed, step = (ctypes.cast(one, ctypes.c_void_p).value or 0 for one in self._callbacks)
        return seed, step

    def raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure
        if not np.isfinite(self.reward[0]):
            raise not_finite("a reward", self.reward.item())
        if not np.isfinite(self.observation).all():
            raise not_finite("an observation", self.observation.tolist())
        raise InvalidInput("no action is legal in an episode's first state")

    def _take_seed(self, seed: int) -> int:
        self._seed = seed
        return CONTINUES

    def _advance(self, action: int) -> int:
        try:
            if action == RESET:
                observation, truncated, self._seed = self._adapter.reset(self._seed), False, None
            else:
                observation, reward, terminated, truncated = self._step(action)
                self._reward[0] = reward if type(reward) in _NUMBERS else as_reward(reward)
                if terminated:
                    return ENDS
            self._observe(observation)
            if self._lists_states:
                self._copy_mask()
        except BaseException as error:  # which can't pass through compiled code
            self._failure = error
            return FAILED
        return CUT_OFF if truncated else CONTINUES

    def _copy_numbers(self, observation: Any) -> None:
        if type(observation) is np.ndarray and observation.shape == self._shape:
            self._write_numbers(*observation.tolist())
        else:
            self._write_numbers(*checked_numbers(observation, len(self.observation)))

    def _copy_digest(self, state: Any) -> None:
        try:
            digest = self._digests[state]
        except (KeyError, TypeError):  # a new state, or one that can't be hashed, such as a list
            name = name_of(state)
            digest = digest_of(name)
            self.names[digest] = name
            if _is_a_value(state):
                self._digests[state] = digest
        self.observation[0], self.observation[1] = digest

    def _copy_mask(self) -> None:
        mask = self._adapter.legal()
        if mask is None:
            mask = True
        elif len(self._adapter.actions) > len(self.legal):
            raise InvalidInput(
                f"the action {self._adapter.actions[-1]!r:.80} wasn't met in random play, so the "
                "table has no column for it; give the Simulator all_actions"
            )
        elif len(mask) != len(self.legal):
            check_mask(mask, len(self.legal))
        self.legal[:] = mask


def _is_a_value(state: object) -> bool:
    """Whether its hash follows its content. Any other object may be changed in place."""
    try:
        return hash(state) == hash(deepcopy(state))
    except TypeError:
        return False
