"""The loop that steps a batch of runs, built once for each rule, way to explore and shape."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.alias_table import Simulator
from tabq_engine.learning.agent import Agent, Parameters, Shape
from tabq_engine.learning.episodes import carry_on, take_step
from tabq_engine.learning.exploration import EXPLORATIONS
from tabq_engine.learning.rules import RULES
from tabq_engine.mdp import Floats
from tabq_engine.native.compiler import compiled_for


class Agents(NamedTuple):
    """Several runs' state: each array has a row for each run."""

    runs: NDArray[Any]
    q: Floats
    tops: NDArray[Any]
    visits: NDArray[np.uint32]
    memory: NDArray[Any]
    curves: NDArray[Any]


@cache
def build_loop(algorithm: str, exploration: str, fixed: Shape | None) -> Callable[..., None]:
    """With no fixed shape, one build serves every world, more slowly and with the same bits."""
    learn, (choose, expect) = RULES[algorithm].learn, EXPLORATIONS[exploration]
    is_fixed = fixed is not None
    constants: Any = tuple(fixed or (0, 0, 0, False, False))

    @compiled_for((algorithm, exploration, *constants))
    def advance(
        agents: Agents,
        active: NDArray[np.uint32],
        fuel: int,
        log: NDArray[Any],
        world: Simulator,
        parameters: Parameters,
        shape: Shape,
    ) -> None:
        """Step the active runs until all pause, or for `fuel` turns."""
        runs, q, tops, visits, memory, curves = agents
        known = Shape(*constants) if is_fixed else shape

        def agent(place: int) -> Agent:
            i = active[place]
            return Agent(
                runs[i],
                q[i],
                tops[i],
                visits[i],
                memory[i],
                curves[i],
                log,
                world,
                parameters,
                known,
            )

        left = len(active)
        while True:
            place = 0
            while place < min(left, 2):
                if carry_on(agent(place)):
                    place += 1
                else:
                    left -= 1
                    active[place] = active[left]
            if left == 0 or fuel <= 0:
                return
            one, other, going = agent(0), agent(place - 1), True
            # Each step waits on the one before. Taking turns with another run fills those waits.
            while going and fuel > 0:
                fuel -= 1
                going = take_step(one, learn, choose, expect) or carry_on(one)
                if going and left > 1:
                    going = take_step(other, learn, choose, expect) or carry_on(other)

    return advance
