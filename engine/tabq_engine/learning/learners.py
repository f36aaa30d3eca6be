"""The learners. Each is what it does with one step, and its entry in LEARNERS."""

import math

import numpy as np

from tabq_engine.learning.agent import Agent, index_of
from tabq_engine.learning.exploration import Behaviour
from tabq_engine.learning.learner import Learner
from tabq_engine.learning.q_table import best_value, set_value, value_of
from tabq_engine.learning.updates import (
    PLANNED,
    TRACE,
    Step,
    forget_traces,
    update,
    update_along_traces,
    updated,
)
from tabq_engine.native.compiler import Record, kernel, unsigned
from tabq_engine.native.random import next_draw, random_index

LEARNERS: dict[str, Learner] = {}


@kernel
def q_learning(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """V(s′) = max Q(s′, ·), whatever the agent does next (Watkins, 1989)."""
    update(agent, step, best_value(agent, step.next_state))


LEARNERS["q_learning"] = Learner(q_learning)


@kernel
def sarsa(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """V(s′) = Q(s′, a′), for the action taken next (Rummery and Niranjan, 1994)."""
    update(agent, step, _commit_to_action(agent, step.next_state, behaviour))


@kernel
def _commit_to_action(agent: Agent, state: int, behaviour: Behaviour) -> float:
    """Choose the next action now, and give its value."""
    agent.run.action = action = behaviour.choose(agent, state, next_draw(agent.run))
    return value_of(agent, state, action)


LEARNERS["sarsa"] = Learner(sarsa, on_policy=True, noisy_targets=True)


@kernel
def expected_sarsa(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """V(s′) = Σ π(a′ | s′)·Q(s′, a′) (van Seijen and others, 2009)."""
    update(agent, step, behaviour.expected_value(agent, step.next_state))


LEARNERS["expected_sarsa"] = Learner(expected_sarsa, on_policy=True, noisy_targets=True)


@kernel
def double_q(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """One of two tables picks a′ and the other values it (van Hasselt, 2010). Q is their mean."""
    picker = random_index(2, next_draw(agent.run))
    highest, next_value = -math.inf, 0.0
    for action in range(agent.shape.width):
        values = agent.memory[index_of(agent, step.next_state, action)].values
        own, other = values[picker], values[1 - picker]
        next_value = other if own > highest else next_value
        highest = max(highest, own)
    values = agent.memory[index_of(agent, step.state, step.action)].values
    values[picker] = updated(agent, step, values[picker], next_value)
    set_value(agent, step.state, step.action, (values[0] + values[1]) / 2)


@kernel
def _copy_to_both_tables(agent: Agent, state: int) -> None:
    for action in range(agent.shape.width):
        values = agent.memory[index_of(agent, state, action)].values
        values[0] = values[1] = value_of(agent, state, action)


LEARNERS["double_q"] = Learner(
    double_q, memory=np.dtype([("values", "f8", 2)]), start_memory=_copy_to_both_tables
)


_TYPICAL_TRACES = 20


@kernel
def q_lambda(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """Q-learning along traces, which an action that isn't greedy cuts (Watkins, 1989)."""
    if value_of(agent, step.state, step.action) < best_value(agent, step.state):
        forget_traces(agent)
    update_along_traces(agent, step, best_value(agent, step.next_state))


LEARNERS["q_lambda"] = Learner(
    q_lambda,
    end_episode=forget_traces,
    memory=TRACE,
    settings=("trace_decay",),
    updates_per_step=lambda _: 1 + _TYPICAL_TRACES,
    noisy_targets=True,
)


@kernel
def sarsa_lambda(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """SARSA along traces (Rummery and Niranjan, 1994)."""
    update_along_traces(agent, step, _commit_to_action(agent, step.next_state, behaviour))


LEARNERS["sarsa_lambda"] = Learner(
    sarsa_lambda,
    end_episode=forget_traces,
    memory=TRACE,
    settings=("trace_decay",),
    updates_per_step=lambda _: 1 + _TYPICAL_TRACES,
    on_policy=True,
    noisy_targets=True,
)


# Dyna's memory is a list with the latest step of each state and action, in the order first tried.
# `place` is a second array in the same records: by state and action, that step's place from 1.
REMEMBERED_STEP = np.dtype(
    [
        ("state", "u4"),
        ("action", "u4"),
        ("reward", "f8"),
        ("entered", "i4"),
        ("place", "u4"),
        ("terminated", "?"),
        ("truncated", "?"),
    ],
    align=True,
)


@kernel
def dyna_q(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """Q-learning on the step, then on random steps from memory (Sutton, 1990)."""
    q_learning(agent, step, behaviour)
    _remember(agent, step)
    for _ in range(agent.parameters.planning_steps):
        remembered = agent.memory[random_index(agent.run.remembered, next_draw(agent.run))]
        q_learning(agent, _recalled(agent, remembered), behaviour)


@kernel
def _remember(agent: Agent, step: Step) -> None:
    tried = agent.memory[index_of(agent, step.state, step.action)]
    if not tried.place:
        agent.run.remembered += 1
        tried.place = agent.run.remembered
    entry = agent.memory[tried.place - 1]
    entry.state, entry.action, entry.reward = step.state, step.action, step.reward
    entry.entered = step.entered
    entry.terminated, entry.truncated = step.terminated, step.truncated


@kernel
def _recalled(agent: Agent, entry: Record) -> Step:
    return Step(
        entry.state,
        entry.action,
        entry.reward,
        agent.terminal if entry.terminated else unsigned(entry.entered),
        entry.terminated,
        entry.truncated,
        entry.entered,
        PLANNED,
    )


LEARNERS["dyna_q"] = Learner(
    dyna_q,
    memory=REMEMBERED_STEP,
    settings=("planning_steps",),
    updates_per_step=lambda settings: 1 + settings.planning_steps,
)
