"""One agent's way through its episodes, a step at a time."""

from collections.abc import Callable
from typing import NamedTuple

from tabq_engine.environments.environment import Dynamics
from tabq_engine.learning.agent import AT_ONCE, UNDECIDED, Agent, index_of
from tabq_engine.learning.curves import add_episode
from tabq_engine.learning.exploration import Behaviour
from tabq_engine.learning.q_table import LEGAL, find_maximum, random_action
from tabq_engine.learning.schedules import set_episode_levels
from tabq_engine.learning.updates import Step
from tabq_engine.native.compiler import kernel, unsigned
from tabq_engine.native.random import look_ahead, next_two_draws, upcoming_draws

_MOST_VISITS = unsigned(2**32 - 1)


class Kernels(NamedTuple):
    """The pieces that one build of the loop is made of."""

    dynamics: Dynamics
    behaviour: Behaviour
    learn: Callable[[Agent, Step, Behaviour], None]
    end_episode: Callable[[Agent], None]
    start_memory: Callable[[Agent, int], None]


@kernel
def choose_action(agent: Agent, kernels: Kernels) -> int:
    """The next step's action, which the run may be committed to already."""
    run = agent.run
    if run.action != UNDECIDED:
        return unsigned(run.action)
    choice_draw, _ = upcoming_draws(run)
    return kernels.behaviour.choose(agent, run.state, choice_draw)


@kernel
def take_step(agent: Agent, action: int, kernels: Kernels) -> bool:
    """Act and learn. False at the end of an episode, or at a pause."""
    run = agent.run
    state, run.action = run.state, UNDECIDED
    _, outcome_draw = next_two_draws(run)
    reward, next_state, entered, cut_off = kernels.dynamics.step(agent, state, action, outcome_draw)
    if agent.shape.lists_states:
        _prepare_new_rows(agent, kernels)
    terminated = next_state == agent.terminal
    at_limit = run.steps + 1 - run.episode_start == agent.parameters.max_steps
    truncated = (cut_off or at_limit) and not terminated
    step = Step(state, action, reward, next_state, terminated, truncated, entered, run.explored)
    kernels.learn(agent, step, kernels.behaviour)

    if agent.parameters.counts_visits:
        index = index_of(agent, state, action)
        agent.visits[index] += agent.visits[index] < _MOST_VISITS
    run.state = next_state
    run.episode_reward += reward
    run.steps += 1
    if cut_off:
        run.truncated, run.next_stop = True, AT_ONCE
    return bool(not terminated and run.steps < run.next_stop)


@kernel
def get_ready(agent: Agent, kernels: Kernels) -> bool:
    """End and begin episodes as needed before the next step. False if the run has to pause."""
    run, max_steps = agent.run, agent.parameters.max_steps
    if run.state != agent.terminal and run.steps < run.next_stop:
        return True
    length = run.steps - run.episode_start
    has_ended = length > 0 and run.state == agent.terminal
    if has_ended or run.truncated or length == max_steps:
        _end_episode(agent, kernels)
    if run.steps >= run.pause_steps or run.episodes >= run.pause_episodes:
        return False
    if run.state == agent.terminal:
        _begin_episode(agent, kernels)
        if run.state == agent.terminal:  # the environment has failed
            return False
    if agent.parameters.decays_with_time:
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


@kernel
def wake(agent: Agent, kernels: Kernels) -> None:
    """Work out what checkpoints leave out."""
    look_ahead(agent.run)
    find_maximum(agent, agent.terminal)
    _prepare_new_rows(agent, kernels)
