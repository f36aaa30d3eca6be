"""How the learning rate and the level of exploration decay."""

import math

from tabq_engine.learning.agent import (
    EXPONENTIAL,
    FACTOR,
    LINEAR,
    RATE,
    VISITS,
    Agent,
    Schedule,
    index_of,
)
from tabq_engine.native.compiler import kernel, signed
from tabq_engine.native.random import draws_below


@kernel
def by_time(schedule: Schedule, episodes: int, elapsed: float) -> float:
    """The value after some episodes, which are the share `elapsed` of a decay that has an end."""
    if schedule.decay == LINEAR:
        return schedule.start + (schedule.final - schedule.start) * elapsed
    if schedule.decay == EXPONENTIAL:
        return float(schedule.start * (schedule.final / schedule.start) ** elapsed)
    if schedule.decay == RATE:
        left = math.exp(-schedule.pace * episodes)
        return schedule.final + (schedule.start - schedule.final) * left
    if schedule.decay == FACTOR:
        return max(schedule.final, schedule.start * math.pow(schedule.pace, float(episodes)))
    return schedule.start


@kernel
def by_visits(schedule: Schedule, halfway: float, visits: float) -> float:
    """final + (start − final)·h / (h + visits)."""
    return schedule.final + (schedule.start - schedule.final) * (halfway / (halfway + visits))


@kernel
def set_episode_levels(agent: Agent) -> None:
    """Work out the values that hold for the whole of the present episode."""
    run, parameters = agent.run, agent.parameters
    elapsed = run.episodes * parameters.decay_per_episode
    elapsed += run.episode_start * parameters.decay_per_step
    run.learning_rate = by_time(parameters.learning_rate, run.episodes, min(elapsed, 1.0))
    run.exploration = by_time(parameters.exploration, run.episodes, min(elapsed, 1.0))
    run.exploring_draws = draws_below(run.exploration)


@kernel
def state_visits(agent: Agent, state: int) -> float:
    total = 0
    for action in range(agent.shape.width):
        total += signed(agent.visits[index_of(agent, state, action)])
    return float(total)


@kernel
def learning_rate(agent: Agent, state: int, action: int) -> float:
    schedule = agent.parameters.learning_rate
    if schedule.decay == VISITS:
        visits = agent.visits[index_of(agent, state, action)]
        return by_visits(schedule, agent.parameters.decay_visits, visits)
    return float(agent.run.learning_rate)


@kernel
def exploration_level(agent: Agent, state: int) -> float:
    """Epsilon or the temperature, in one state."""
    schedule = agent.parameters.exploration
    if schedule.decay == VISITS:
        return by_visits(schedule, agent.parameters.decay_visits, state_visits(agent, state))
    return float(agent.run.exploration)


@kernel
def exploring_draws(agent: Agent, state: int) -> int:
    """Epsilon as a number of draws. Whole numbers are compared sooner than fractions."""
    if agent.parameters.exploration.decay == VISITS:
        return draws_below(exploration_level(agent, state))
    return int(agent.run.exploring_draws)
