"""One way to step every form that a user's simulator may take."""

import inspect
import random
import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from tabq.simulators import spaces, wrappers
from tabq.simulators.observations import MASK, in_order, sort_key
from tabq.simulators.simulator import Simulator
from tabq.simulators.spaces import Range
from tabq_engine.errors import InvalidInput

Step = tuple[Any, Any, bool, bool]  # the observation, the reward, terminated and truncated
_global_generators = threading.RLock()


class Adapter(ABC):
    actions: list[Any]  # as the simulator takes them
    ranges: list[Range] | None = None  # of an observation's numbers, if they are declared
    max_steps: int | None = None

    def reset(self, seed: int | None) -> Any:
        """An episode's first observation. With no seed, the generators go on where they were."""
        if seed is not None:
            _seed_global_generators(seed)
        return self._reset(seed)

    @abstractmethod
    def _reset(self, seed: int | None) -> Any: ...

    @abstractmethod
    def step(self, action: int) -> Step:
        """Take an action, by its index."""

    @abstractmethod
    def legal(self) -> Any:
        """A truth value for each action, in the latest state; or None if all are always legal."""

    def sorted_actions(self) -> list[Any]:
        """The actions in the order of a table's columns."""
        return self.actions

    @abstractmethod
    def code(self) -> list[object]:
        """The objects or functions that say what it does."""


def made(source: object) -> object:
    """The simulator that a Gymnasium id or a function stands for; otherwise the source itself."""
    if isinstance(source, str):
        return wrappers.make(source)
    if not callable(source) or wrappers.is_environment(source):
        return source
    with global_generators_kept():
        _seed_global_generators(0)  # so that a maze that is drawn at random is the same each time
        simulator = source()
    if not (isinstance(simulator, Simulator) or wrappers.is_environment(simulator)):
        raise InvalidInput(
            f"the function must make an environment or a Simulator, not {simulator!r:.80}"
        )
    return simulator


def adapter_for(simulator: object) -> Adapter:
    return _Functions(simulator) if isinstance(simulator, Simulator) else _Environment(simulator)


@contextmanager
def global_generators_kept() -> Iterator[None]:
    """Have the global generators, which `reset` seeds, to one thread, and then put them back."""
    with _global_generators:
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


def _seed_global_generators(seed: int) -> None:
    """Much code draws from these."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def as_python(function: Any) -> Any:
    """What is under numba.njit, if anything: one call of that from Python is quicker."""
    # A wrapper of Gymnasium 0.29 warns if it is asked for what it doesn't have.
    return getattr(function, "py_func", function) if callable(function) else function


class _Functions(Adapter):
    """Where the actions are a function, `actions` grows as they are met."""

    def __init__(self, simulator: Simulator) -> None:
        self._first_state, self._next_state = as_python(simulator.reset), as_python(simulator.step)
        self._legal_in = as_python(simulator.actions) if callable(simulator.actions) else None
        listed = simulator.all_actions if callable(simulator.actions) else simulator.actions
        self.actions, self._finds_actions = list(listed or ()), not listed
        self._rng, self._state = np.random.default_rng(0), None

    @cached_property
    def _indices(self) -> dict[Hashable, int]:
        return {action: index for index, action in enumerate(self.actions)}

    def _reset(self, seed: int | None) -> Any:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._state = self._first_state(self._rng)
        return self._state

    def step(self, action: int) -> Step:
        result = self._next_state(self._state, self.actions[action], self._rng)
        if not (isinstance(result, tuple | list) and len(result) == 3):
            raise InvalidInput(f"step must return next_state, reward, done, not {result!r:.80}")
        self._state, reward, done = result
        return self._state, reward, done, False

    def legal(self) -> list[bool] | None:
        if self._legal_in is None:
            return None
        indices = [self._index_of(action) for action in in_order(self._legal_in(self._state))]
        legal = [False] * len(self.actions)
        for index in indices:
            legal[index] = True
        return legal

    def _index_of(self, action: Hashable) -> int:
        if action not in self._indices:
            self._indices[action] = len(self.actions)
            self.actions.append(action)
        return self._indices[action]

    def sorted_actions(self) -> list[Any]:
        return sorted(self.actions, key=sort_key) if self._finds_actions else self.actions

    def code(self) -> list[object]:
        return [self._first_state, self._next_state, self._legal_in]


class _Environment(Adapter):
    """Gymnasium's interface, or any of the forms that gym's has had."""

    def __init__(self, env: wrappers.Env) -> None:
        self._layers, self._env = list(wrappers.layers(env)), wrappers.without_passive_wrappers(env)
        self.actions, self.max_steps = spaces.actions_of(env.action_space), wrappers.step_limit(env)
        self.ranges = spaces.ranges_of(getattr(env, "observation_space", None))
        parameters = inspect.signature(self._layers[-1].reset).parameters.values()
        self._takes_seed = any(p.name == "seed" or p.kind == p.VAR_KEYWORD for p in parameters)
        masked = (layer for layer in self._layers if hasattr(type(layer), "action_masks"))
        self._action_masks = getattr(next(masked, None), "action_masks", None)
        self._copies_actions = isinstance(self.actions[0], np.ndarray)  # step may change one
        self._observation: Any = None
        self._info: Any = None

    def _reset(self, seed: int | None) -> Any:
        core = self._layers[-1]
        if seed is not None and hasattr(core, "np_random"):  # for a reset that ignores its seed
            core.np_random = np.random.default_rng(seed) if _is_generator(core) else core.np_random
        if seed is not None and not self._takes_seed and callable(getattr(core, "seed", None)):
            core.seed(seed)
        result = self._env.reset(seed=seed) if self._takes_seed else self._env.reset()
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        self._observation, self._info = result if has_info else (result, None)
        return self._observation

    def step(self, action: int) -> Step:
        taken = self.actions[action]
        result = self._env.step(taken.copy() if self._copies_actions else taken)
        try:
            self._observation, reward, terminated, truncated, self._info = result
        except (TypeError, ValueError):
            if not (isinstance(result, tuple | list) and len(result) == 4):
                raise InvalidInput(
                    f"step must return five values, or four, not {result!r:.80}"
                ) from None
            self._observation, reward, done, self._info = result
            truncated = isinstance(self._info, dict) and self._info.get(
                "TimeLimit.truncated", False
            )
            terminated = done and not truncated
        return self._observation, reward, terminated, truncated

    def legal(self) -> Any:
        if self._action_masks:
            return self._action_masks()
        if self._info and MASK in self._info:
            return self._info[MASK]
        return self._observation.get(MASK) if isinstance(self._observation, dict) else None

    def code(self) -> list[object]:
        return self._layers[self._layers.index(self._env) :]


def _is_generator(env: wrappers.Env) -> bool:
    return type(env.np_random) is np.random.Generator
