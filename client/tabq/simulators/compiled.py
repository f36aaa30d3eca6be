"""A Simulator whose functions are under numba.njit, as a callback that never enters Python."""

import random
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import literal_unroll, types

from tabq.simulators.adapters import Adapter
from tabq.simulators.simulator import Simulator
from tabq.simulators.steppers import PythonStepper
from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import CONTINUES, ENDS
from tabq_engine.native.memory import array_at, load, store
from tabq_engine.simulators.callbacks import RESET
from tabq_engine.simulators.hosted import COMPILED_RESEED_STEPS
from tabq_engine.simulators.physics import FAILED
from tabq_proto.v1.simulators_pb2 import SimulatorSpec

_SLOT_BYTES = 2**14  # more than a generator or a state takes


class CompiledStepper(PythonStepper):
    """A C callback has no arguments for the generator and the state, so they are kept in slots."""

    def __init__(self, simulator: Simulator, adapter: Adapter, spec: SimulatorSpec) -> None:
        super().__init__(adapter, spec)
        self._simulator, self._rng = simulator, np.random.default_rng(0)
        self._slots = np.zeros((2, _SLOT_BYTES), np.uint8)
        # How many actions were taken since the latest seed, and then those actions.
        self._taken = np.zeros(1 + COMPILED_RESEED_STEPS + spec.max_steps + 1, np.int64)
        self._compiled_advance = self._compile()
        self._callback = _as_callback(self._compiled_advance)

    @property
    def addresses(self) -> tuple[int, int]:
        return super().addresses[0], self._callback.address

    def _take_seed(self, seed: int) -> int:
        self._seed, self._taken[0] = seed, 0
        self._rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        _seed_global_generators(seed)
        return CONTINUES

    def raise_failure(self) -> None:
        """An exception can't leave a callback, so the actions that led to it are taken again.

        They are taken in Python first, which has a traceback into the user's code.
        """
        seed, actions = self._seed or 0, self._taken[1 : 1 + self._taken[0]].tolist()
        for advance in self._advance, self._compiled_advance:
            self._take_seed(seed)
            for action in actions:
                if advance(action) == FAILED:
                    super().raise_failure()
        super().raise_failure()

    def _compile(self) -> Callable[[int], int]:
        reset, step, actions = self._simulator.reset, self._simulator.step, self._adapter.actions
        are_numbers = np.ndim(actions) == 1 and not isinstance(actions[0], str)
        values = np.array(actions) if are_numbers else tuple(actions)
        rng_type = numba.typeof(self._rng)
        state_type = _state_type(reset, step, rng_type, numba.typeof(values).dtype)
        rng_slot, state_slot = (slot.ctypes.data for slot in self._slots)
        reward_at, observation_at = self.reward.ctypes.data, self.observation.ctypes.data
        taken_at, room, size = self._taken.ctypes.data, len(self._taken), len(self.observation)
        copy_state = _state_copier(state_type)
        copy_mask = _mask_copier(self._simulator.actions, values, self.legal.ctypes.data)
        numba.njit(lambda rng: store(rng_slot, rng, rng_type))(self._rng)

        def advance(action: int) -> int:
            taken = array_at(taken_at, room, np.int64)
            taken[0] = min(taken[0] + 1, room - 1)
            taken[taken[0]] = action
            rng = load(rng_slot, rng_type)
            if action == RESET:
                store(state_slot, reset(rng), state_type)
            else:
                next_state, reward, done = step(load(state_slot, state_type), values[action], rng)
                array_at(reward_at, 1, np.float64)[0] = reward
                if done:
                    return ENDS
                store(state_slot, next_state, state_type)
            state = load(state_slot, state_type)
            is_sound = copy_state(state, array_at(observation_at, size, np.float64))
            return CONTINUES if is_sound and copy_mask(state) else FAILED

        compiled: Callable[[int], int] = numba.njit(advance)
        return compiled


def _as_callback(advance: Callable[[int], int]) -> Any:
    def callback(action: int) -> int:
        try:
            return advance(action)
        except Exception:
            return FAILED

    return numba.cfunc("int64(int64)")(callback)


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _seed_global_generators(seed: int) -> None:
    """numba has generators of its own behind np.random's and random's functions."""
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)


def _state_type(reset: Any, step: Any, rng_type: Any, action_type: Any) -> Any:
    """One that holds any state: `reset` may give 0 where `step` gives 0.5."""

    def result_of(function: Any, *arguments: Any) -> Any:
        return function.get_call_template(arguments, {})[0].cases[-1].return_type

    state_type, widened = None, types.unliteral(result_of(reset, rng_type))
    while widened != state_type:
        state_type = widened
        stepped = result_of(step, state_type, action_type, rng_type)[0]
        widened = step.typingctx.unify_pairs(state_type, types.unliteral(stepped))
        if widened is None:
            raise InvalidInput(
                f"reset gives a state of type {state_type}, but step one of {stepped}"
            )
    return state_type


def _state_copier(state_type: Any) -> Any:
    """A compiled function that writes a state's numbers, and says whether they are as many."""

    def copy_number(state: Any, observation: Any) -> bool:
        observation[0] = state
        return True

    def copy_tuple(state: Any, observation: Any) -> bool:
        place = 0
        for number in literal_unroll(state):
            observation[place] = number
            place += 1  # noqa: SIM113 (numba can't enumerate a mixed tuple)
        return True

    def copy_array(state: Any, observation: Any) -> bool:
        if state.size != len(observation):
            return False
        for place, number in enumerate(state.flat):
            observation[place] = number
        return True

    if isinstance(state_type, types.Array):
        return numba.njit(copy_array)
    return numba.njit(copy_tuple if isinstance(state_type, types.BaseTuple) else copy_number)


def _mask_copier(legal_in: Any, values: Any, address: int) -> Any:
    """A compiled function that marks a state's legal actions, and says whether all are known."""
    if not callable(legal_in):
        return numba.njit(lambda _: True)

    def copy_mask(state: Any) -> bool:
        legal = array_at(address, len(values), np.bool_)
        legal[:] = False
        for action in legal_in(state):
            index = 0
            while index < len(values) and values[index] != action:
                index += 1
            if index == len(values):
                return False
            legal[index] = True
        return True

    return numba.njit(copy_mask)
