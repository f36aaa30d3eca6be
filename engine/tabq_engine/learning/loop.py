"""The training loop. It is built for each environment, learner, way to explore and Shape."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.environment import Dynamics
from tabq_engine.learning import stepping
from tabq_engine.learning.agent import Agent, Parameters, Shape
from tabq_engine.learning.exploration import EXPLORATIONS, Behaviour
from tabq_engine.learning.learners import LEARNERS
from tabq_engine.learning.stepping import Kernels
from tabq_engine.mdp import Floats
from tabq_engine.native.compiler import Records, compiled_for, kernel, kernel_for, unsigned


class AgentArrays(NamedTuple):
    """The first fields of Agent, each with a row for every run of a batch."""

    runs: Records
    q: Floats
    maxima: Records
    visits: NDArray[np.uint32]
    memory: Records
    instances: Floats
    curves: Records


class Method(NamedTuple):
    """Who learns what, and how."""

    dynamics: Dynamics
    algorithm: str
    exploration: str

    @property
    def variant(self) -> tuple[str, ...]:
        step = self.dynamics.step
        return step.__module__, step.__qualname__, self.algorithm, self.exploration


class _BoundKernels(NamedTuple):
    """The functions of stepping.py, for one method."""

    wake: Callable[[Agent], None]
    get_ready: Callable[[Agent], bool]
    choose_action: Callable[[Agent], int]
    take_step: Callable[[Agent, int], bool]


@cache
def build_loop(method: Method, fixed: Shape) -> Callable[..., None]:
    """All rows that are too long to be one vector share a build, whose `fixed.width` is 0."""
    wake, get_ready, choose_action, take_step = _bind_kernels(method)

    @compiled_for(*method.variant, fixed)
    def advance(
        arrays: AgentArrays,
        active: NDArray[np.uint32],
        steps: int,
        weights: Floats,
        log: Records,
        environment: tuple[object, ...],
        parameters: Parameters,
    ) -> None:
        """Train the active runs two at a time, until all have paused or for about so many steps."""
        width, terminal = fixed.width or len(weights), unsigned(arrays.maxima.shape[1] - 1)
        shape = Shape(width, fixed.vector_width, fixed.keeps_maxima, fixed.lists_states, fixed.logs)

        def agent(run: int) -> Agent:
            return Agent(
                arrays.runs[run],
                arrays.q[run],
                arrays.maxima[run],
                arrays.visits[run],
                arrays.memory[run],
                arrays.instances[run],
                arrays.curves[run],
                weights,
                log,
                environment,
                terminal,
                parameters,
                shape,
            )

        for run in active:
            wake(agent(run))

        left = len(active)
        while left > 0:
            has_partner = left > 1
            one, other = agent(active[0]), agent(active[int(has_partner)])
            while True:
                if not get_ready(one):
                    paused = 0
                    break
                if not get_ready(other):
                    paused = 1
                    break
                if steps <= 0:
                    return
                goes_on = True
                while goes_on and steps > 0:
                    # A step waits on its choice, and a choice on the step before. The processor
                    # fills those waits with the other run's work, if that stands close by.
                    action = choose_action(one)
                    others_action = choose_action(other) if has_partner else action
                    goes_on = take_step(one, action)
                    if has_partner:
                        goes_on &= take_step(other, others_action)
                    steps -= 1 + has_partner
            left -= 1
            active[paused] = active[left]  # the last in the list takes its place

    return advance


@cache
def _bind_kernels(method: Method) -> _BoundKernels:
    """These take most of a build's time. They serve every shape, so a further one is quick."""
    # numba can take a function from outside as a constant, but not a tuple of them.
    reset, step = method.dynamics
    choose, expected_value = EXPLORATIONS[method.exploration].behaviour
    learner = LEARNERS[method.algorithm]
    learn, end_episode, start_memory = learner.learn, learner.end_episode, learner.start_memory

    @kernel
    def kernels() -> Kernels:
        behaviour = Behaviour(choose, expected_value)
        return Kernels(Dynamics(reset, step), behaviour, learn, end_episode, start_memory)

    @kernel_for(*method.variant)
    def wake(agent: Agent) -> None:
        stepping.wake(agent, kernels())

    @kernel_for(*method.variant)
    def get_ready(agent: Agent) -> bool:
        return stepping.get_ready(agent, kernels())

    @kernel_for(*method.variant)
    def choose_action(agent: Agent) -> int:
        return stepping.choose_action(agent, kernels())

    @kernel_for(*method.variant)
    def take_step(agent: Agent, action: int) -> bool:
        return stepping.take_step(agent, action, kernels())

    return _BoundKernels(wake, get_ready, choose_action, take_step)
