"""The training loop. It is built once for each environment, learner and way to explore."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.environment import Dynamics
from tabq_engine.learning.agent import UNDECIDED, Agent, Parameters, Shape, index_of
from tabq_engine.learning.curves import add_episode
from tabq_engine.learning.exploration import EXPLORATIONS, Behaviour
from tabq_engine.learning.learners import LEARNERS
from tabq_engine.learning.q_table import LEGAL, find_maximum, random_action
from tabq_engine.learning.schedules import set_episode_levels
from tabq_engine.learning.updates import Step
from tabq_engine.mdp import Floats
from tabq_engine.native.compiler import Records, compiled_for, kernel, unsigned
from tabq_engine.native.random import next_two_draws

_MOST_VISITS = unsigned(2**32 - 1)


class Kernels(NamedTuple):
    """The pieces that one build of the loop is made of."""

    dynamics: Dynamics
    behaviour: Behaviour
    learn: Callable[[Agent, Step, Behaviour], None]
    end_episode: Callable[[Agent], None]
    start_memory: Callable[[Agent, int], None]


class AgentArrays(NamedTuple):
    """The first fields of Agent, each with a row for every run of a batch."""

    runs: Records
    q: Floats
    maxima: Records
    visits: NDArray[np.uint32]
    memory: Records
    instances: Floats
    curves: Records


@kernel
def take_step(agent: Agent, kernels: Kernels) -> bool:
    """Act and learn. False at the end of an episode, or at a pause."""
    run = agent.run
    state, action = run.state, run.action
    choice_draw, outcome_draw = next_two_draws(run)
    if action == UNDECIDED:
        action = kernels.behaviour.choose(agent, state, choice_draw)
    else:
        run.action = UNDECIDED

    reward, next_state, entered, cut_off = kernels.dynamics.step(agent, state, action, outcome_draw)
    if agent.shape.lists_states:
        _prepare_new_rows(agent, kernels)
    terminated = next_state == agent.terminal
    at_limit = run.steps + 1 - run.episode_start == agent.parameters.max_steps
    truncated = (cut_off or at_limit) and not terminated
    step = Step(state, action, reward, next_state, terminated, truncated, entered, run.explored)
    kernels.learn(agent, step, kernels.behaviour)

    if agent.shape.counts_visits:
        index = index_of(agent, state, action)
        agent.visits[index] += agent.visits[index] < _MOST_VISITS
    run.state = next_state
    run.episode_reward += reward
    run.steps += 1
    if cut_off:
        run.truncated, run.next_stop = True, 0
    return bool(not terminated and run.steps < run.next_stop)


@kernel
def get_ready(agent: Agent, kernels: Kernels) -> bool:
    """End and begin episodes as needed before the next step. False if the run has to pause."""
    run, max_steps = agent.run, agent.parameters.max_steps
    if run.state != agent.terminal and run.steps < run.next_stop:
        return True
    _prepare_new_rows(agent, kernels)
    length = run.steps - run.episode_start
    if length == max_steps or run.truncated or (length > 0 and run.state == agent.terminal):
        _end_episode(agent, kernels)
    if run.steps >= run.pause_steps or run.episodes >= run.pause_episodes:
        return False
    if run.state == agent.terminal:
        _begin_episode(agent, kernels)
        if run.state == agent.terminal:  # the environment has failed
            return False
    set_episode_levels(agent)
    run.next_stop = min(run.episode_start + max_steps, run.pause_steps)
    return True


@kernel
def _prepare_new_rows(agent: Agent, kernels: Kernels) -> None:
    run = agent.run
    while run.ready_rows < run.rows:
        find_maximum(agent, unsigned(run.ready_rows))
        if run.ready_rows >= run.started_rows:
            kernels.start_memory(agent, run.ready_rows)
            run.started_rows += 1
        run.ready_rows += 1


@kernel
def _begin_episode(agent: Agent, kernels: Kernels) -> None:
    run = agent.run
    choice_draw, outcome_draw = next_two_draws(run)
    run.state = kernels.dynamics.reset(agent, outcome_draw)
    if agent.shape.lists_states:
        _prepare_new_rows(agent, kernels)
    run.action, run.explored = UNDECIDED, True
    if agent.parameters.exploring_starts:
        run.action = random_action(agent, run.state, LEGAL, choice_draw)


@kernel
def _end_episode(agent: Agent, kernels: Kernels) -> None:
    run = agent.run
    kernels.end_episode(agent)
    add_episode(agent)
    run.saw_reward |= run.episode_reward != 0
    run.saw_ending |= run.state == agent.terminal
    run.episodes += 1
    run.episode_start, run.episode_reward = run.steps, 0.0
    run.state, run.truncated = agent.terminal, False


@cache
def build_loop(
    dynamics: Dynamics, algorithm: str, exploration: str, fixed_shape: Shape | None
) -> Callable[..., None]:
    """With no fixed shape, one build serves every world, more slowly and with the same bits."""
    # numba can take a function from outside as a constant, but not a tuple of them.
    reset, step = dynamics
    choose, expected_value = EXPLORATIONS[exploration].behaviour
    learner = LEARNERS[algorithm]
    learn, end_episode, start_memory = learner.learn, learner.end_episode, learner.start_memory

    @compiled_for(step.__module__, step.__qualname__, algorithm, exploration, fixed_shape)
    def advance(
        arrays: AgentArrays,
        active: NDArray[np.uint32],
        rounds: int,
        log: Records,
        environment: tuple[object, ...],
        parameters: Parameters,
        given_shape: Shape,
    ) -> None:
        """Step the first two active runs in turns, until all have paused or for some rounds."""
        behaviour = Behaviour(choose, expected_value)
        kernels = Kernels(Dynamics(reset, step), behaviour, learn, end_episode, start_memory)
        shape = given_shape if fixed_shape is None else fixed_shape
        terminal = unsigned(arrays.maxima.shape[1] - 1)

        def agent(run: int) -> Agent:
            return Agent(
                arrays.runs[run],
                arrays.q[run],
                arrays.maxima[run],
                arrays.visits[run],
                arrays.memory[run],
                arrays.instances[run],
                arrays.curves[run],
                log,
                environment,
                terminal,
                parameters,
                shape,
            )

        left = len(active)
        while True:
            ready = 0
            while ready < min(left, 2):
                if get_ready(agent(active[ready]), kernels):
                    ready += 1
                else:  # it has paused, and the last in the list takes its place
                    left -= 1
                    active[ready] = active[left]
            if left == 0 or rounds <= 0:
                return

            # Each step waits on the one before. Alternating with another run fills those waits.
            one, other, going = agent(active[0]), agent(active[ready - 1]), True
            while going and rounds > 0:
                rounds -= 1
                going = take_step(one, kernels) or get_ready(one, kernels)
                if going and left > 1:
                    going = take_step(other, kernels) or get_ready(other, kernels)

    return advance
