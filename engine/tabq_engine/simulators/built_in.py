"""The simulators that are compiled into the loop."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tabq_engine.environments.environment import Dynamics, Outcome
from tabq_engine.learning.agent import Agent
from tabq_engine.mdp import CONTINUES
from tabq_engine.native.compiler import Records, kernel, unsigned
from tabq_engine.simulators.bins import bin_of, to_records
from tabq_engine.simulators.control import TASKS
from tabq_engine.simulators.physics import Link, Physics, Traits
from tabq_engine.simulators.simulation import Simulation


class _Arrays(NamedTuple):
    axes: Records
    link: Link


class BuiltIn(Simulation):
    """One of control.TASKS, perhaps with other bounds or another step limit."""

    def __init__(self, task: str, traits: Traits | None = None) -> None:
        own = TASKS[task].traits
        super().__init__(traits._replace(has_goals=own.has_goals) if traits else own)
        self.task, self.instance_size = task, len(self.axes)

    @property
    def physics(self) -> Physics:
        return TASKS[self.task].physics

    @property
    def dynamics(self) -> Dynamics:
        return _dynamics(self.task)

    @property
    def link(self) -> Link:
        return Link(legal=np.ones(self.n_actions, np.bool_))

    @property
    def arrays(self) -> _Arrays:
        return _Arrays(to_records(self.axes), self.link)


@cache
def _dynamics(task: str) -> Dynamics:
    reset_instance, step_instance, _ = TASKS[task].physics
    dimensions = len(TASKS[task].traits.axes)

    @kernel
    def locate(agent: Agent) -> int:
        """As bins.grid_state, but from the instance, which saves working out an observation."""
        axes, state = agent.environment.axes, 0
        for place in range(dimensions):
            state = state * axes[place].bins + bin_of(axes[place], agent.instance[place])
        return unsigned(state)

    @kernel
    def reset(agent: Agent, draw: int) -> int:
        reset_instance(agent.environment.link, agent.instance, draw)
        return locate(agent)

    @kernel
    def step(agent: Agent, state: int, action: int, draw: int) -> Outcome:
        reward, status = step_instance(agent.environment.link, agent.instance, action)
        entered = locate(agent)
        return Outcome(reward, entered if status == CONTINUES else agent.terminal, entered, False)

    step.__qualname__ += f"_{task}"  # which names the build in numba's cache
    return Dynamics(reset, step)
