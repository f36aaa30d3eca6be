"""One step of an episode, and what happens between episodes."""

from typing import Any

import numpy as np

from tabq_engine.environments.alias_table import RAGGED, prefetch_outcomes, sample
from tabq_engine.learning.agent import UNDECIDED, Agent, cell_of
from tabq_engine.learning.schedules import set_episode_levels
from tabq_engine.learning.table import LEGAL, find_tops, pick
from tabq_engine.learning.updates import step_to
from tabq_engine.native.compiler import kernel
from tabq_engine.native.hardware import prefetch
from tabq_engine.native.random import draw_two

MOST_VISITS = np.uint32(2**32 - 1)


@kernel
def take_step(agent: Agent, learn: Any, choose: Any, expect: Any) -> bool:
    """Act and learn. False at an ending, the step limit or a pause."""
    run = agent.run
    state, action = run.state, run.action
    choice_luck, world_luck = draw_two(run)
    if action == UNDECIDED:
        action = choose(agent, state, choice_luck)
    else:
        run.action = UNDECIDED
    cell = cell_of(agent, state, action)
    outcome = sample(agent.world, agent.shape.layout, cell, world_luck)
    step = step_to(agent, state, action, outcome, run.explored)
    if agent.shape.prefetched_lines:
        next_row = cell_of(agent, step.next_state, 0)
        prefetch(agent.q, next_row)
        prefetch_outcomes(agent.world, next_row, agent.shape.prefetched_lines)

    learn(agent, step, choose, expect)

    if agent.shape.counts_visits:
        agent.visits[cell] += agent.visits[cell] < MOST_VISITS
    run.state = step.next_state
    run.episode_reward += step.reward
    run.steps += 1
    return bool(step.next_state != agent.world.spare and run.steps < run.next_stop)


@kernel
def carry_on(agent: Agent) -> bool:
    """Get ready for the next step. False if the run has to pause."""
    run, world = agent.run, agent.world
    if run.state != world.spare and run.steps < run.next_stop:
        return True
    if not run.tops_ready:
        find_tops(agent)
        run.tops_ready = True
    length = run.steps - run.episode_start
    if length == world.max_steps or (length > 0 and run.state == world.spare):
        _end_episode(agent)
    if run.steps >= run.pause_steps or run.episodes >= run.pause_episodes:
        return False
    if run.state == world.spare:
        _begin_episode(agent)
    set_episode_levels(agent)
    run.next_stop = min(run.episode_start + world.max_steps, run.pause_steps)
    return True


@kernel
def _begin_episode(agent: Agent) -> None:
    run, world, anywhere = agent.run, agent.world, agent.parameters.exploring_starts
    choice_luck, world_luck = draw_two(run)
    start = sample(world, RAGGED, cell_of(agent, world.spare, anywhere), world_luck)
    run.state, run.action, run.explored = world.outcomes[start].next_state, UNDECIDED, True
    if anywhere:
        run.action = pick(agent, run.state, LEGAL, choice_luck)


@kernel
def _end_episode(agent: Agent) -> None:
    """Add the episode to the curve, whose points merge in pairs whenever it is full."""
    run, curve = agent.run, agent.curve
    if run.episodes >> run.bin_shift == len(curve):
        run.bin_shift += 1
        for point in range(len(curve)):
            reward, steps = curve[point].reward, curve[point].steps
            curve[point].reward = curve[point].steps = 0
            curve[point // 2].reward += reward
            curve[point // 2].steps += steps
    latest = curve[np.uint32(run.episodes >> run.bin_shift)]
    latest.reward += run.episode_reward
    latest.steps += run.steps - run.episode_start
    run.saw_reward |= run.episode_reward != 0
    run.episodes += 1
    run.episode_start, run.episode_reward, run.state = run.steps, 0.0, agent.world.spare
