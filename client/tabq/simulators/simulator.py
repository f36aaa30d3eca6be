"""A simulator written as plain functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from tabq.simulators.observations import in_order
from tabq.simulators.wrappers import is_environment
from tabq_engine.errors import InvalidInput

if TYPE_CHECKING:
    from numpy.random import Generator  # slow to import


@dataclass(frozen=True)
class Simulator:
    """A world that is learned by stepping it. A state may be any hashable value.

        def step(stock, order, rng):
            sold = min(stock + order, rng.poisson(3))
            return min(stock + order - sold, 20), 5 * sold - 2 * order - 0.1 * stock, False

        shop = tabq.Simulator(lambda rng: 0, step, actions=range(8))
        client.train(shop, world_options={"max_steps": 50})

    States made of real numbers are cut into bins. If the functions are under `numba.njit`, and
    a state is a number or a tuple or array of them, training runs compiled.

    Attributes:
        reset: `reset(rng)` returns an episode's first state. `rng` is NumPy's Generator.
        step: `step(state, action, rng)` returns `next_state, reward, done`.
        actions: A list of the actions, or a function from a state to those that are legal there.
        all_actions: With such a function, every action that it may give. By default, those that
            are met in random play.
    """

    reset: Callable[[Generator], Any]
    step: Callable[[Any, Any, Generator], tuple[Any, float, bool]]
    actions: Iterable[Any] | Callable[[Any], Iterable[Any]]
    all_actions: Iterable[Any] | None = None

    def __post_init__(self) -> None:
        if not (callable(self.reset) and callable(self.step)):
            raise InvalidInput("Simulator takes two functions, reset and step, and then actions")
        if isinstance(self.actions, Iterable) and not isinstance(self.actions, str):
            object.__setattr__(self, "actions", list(in_order(self.actions)))
        if self.all_actions is not None:
            object.__setattr__(self, "all_actions", list(in_order(self.all_actions)))
        if not (callable(self.actions) or (isinstance(self.actions, list) and self.actions)):
            raise InvalidInput(
                "actions must be a list of one or more, or a function from a state to a list"
            )


class Maker:
    """A function that makes a simulator, which may be slow, so that one call makes only one."""

    def __init__(self, function: Callable[[], object]) -> None:
        self.function, self._make = function, cache(function)

    def __call__(self) -> object:
        return self._make()


def made_once(source: object) -> object:
    """A function as a Maker, and any other source as it is."""
    if callable(source) and not (is_environment(source) or isinstance(source, Maker)):
        return Maker(source)
    return source


def is_steppable(source: object) -> bool:
    """Whether it is a Simulator or an environment, or else may be a function that makes one."""
    return isinstance(source, Simulator) or is_environment(source) or callable(source)
