"""How a Q-value moves toward a target, and the record of it that a replay keeps."""

import math
from typing import NamedTuple

import numpy as np

from tabq_engine.learning.agent import Agent, index_of
from tabq_engine.learning.q_table import set_value, value_of
from tabq_engine.learning.schedules import learning_rate
from tabq_engine.native.compiler import Record, kernel, unsigned

KINDS = ("greedy", "explored", "planned", "traced", "delayed")
PLANNED, TRACED, DELAYED = map(KINDS.index, ("planned", "traced", "delayed"))
FAINTEST_TRACE = 1e-6

TRACE = np.dtype([("state", "u4"), ("action", "u4"), ("trace", "f8")])
UPDATE = np.dtype(
    [
        ("step", "i8"),
        ("kind", "i8"),
        ("state", "i8"),  # with the action: whose value changed
        ("action", "i8"),
        ("from_state", "i8"),  # with the next three: the move that was learned from
        ("from_action", "i8"),
        ("entered", "i8"),
        ("terminated", "?"),
        ("truncated", "?"),
        ("span", "i8"),  # how many steps the reward covers
        ("reward", "f8"),
        ("discount", "f8"),  # over those steps
        ("average_reward", "f8"),  # what was taken off the reward; NaN if nothing was
        ("table", "i8"),  # which of two tables changed, from 1; 0 where there is only Q
        ("other_q", "f8"),  # the value in the other of those
        *((name, "f8") for name in ("old_q", "next_q", "learning_rate", "error", "trace", "new_q")),
    ],
    align=True,
)


class Step(NamedTuple):
    """What a learner learns from."""

    state: int
    action: int
    reward: float
    next_state: int  # after an ending: the terminal state, which is worth zero
    terminated: bool  # whether the episode has come to an ending
    truncated: bool  # whether it is cut off here, though the next state has a future
    entered: int  # the state that was really entered, also at an ending
    kind: int  # a place in KINDS


class Credit(NamedTuple):
    """Which value a step's error is credited to, and how much of it."""

    state: int
    action: int
    kind: int
    learning_rate: float
    trace: float


@kernel
def own_credit(agent: Agent, step: Step) -> Credit:
    rate = learning_rate(agent, step.state, step.action)
    return Credit(step.state, step.action, step.kind, rate, 1.0)


@kernel
def td_error(value: float, reward: float, discount: float, next_value: float) -> float:
    """δ = r + γ·V(s′) − Q(s, a). Learners differ in what they take for V(s′)."""
    return reward + discount * next_value - value


@kernel
def updated(agent: Agent, step: Step, value: float, next_value: float) -> float:
    """value + α·δ."""
    error = td_error(value, step.reward, agent.parameters.discount, next_value)
    return moved(agent, step, own_credit(agent, step), value, next_value, error)


@kernel
def update(agent: Agent, step: Step, next_value: float) -> None:
    """Q(s, a) += α·δ."""
    value = value_of(agent, step.state, step.action)
    set_value(agent, step.state, step.action, updated(agent, step, value, next_value))


@kernel
def update_along_traces(agent: Agent, step: Step, next_value: float) -> None:
    """Q += α·δ·e for this step and those before, with replacing traces (Singh and Sutton, 1996).

    The memory is a list of the traces that haven't faded, so the cost doesn't grow with the table.
    """
    traces, discount = agent.memory, agent.parameters.discount
    error = td_error(value_of(agent, step.state, step.action), step.reward, discount, next_value)
    update(agent, step, next_value)
    kept, latest = 0, index_of(agent, step.state, step.action)
    for place in range(agent.run.remembered):
        state, action = traces[place].state, traces[place].action
        trace = traces[place].trace * (discount * agent.parameters.trace_decay)
        is_replaced = index_of(agent, state, action) == latest
        if trace >= FAINTEST_TRACE and not is_replaced:
            credit = Credit(state, action, TRACED, learning_rate(agent, state, action), trace)
            value = moved(agent, step, credit, value_of(agent, state, action), next_value, error)
            set_value(agent, state, action, value)
            _keep_trace(traces[unsigned(kept)], state, action, trace)
            kept += 1
    _keep_trace(traces[unsigned(kept)], step.state, step.action, 1.0)
    agent.run.remembered = kept + 1


@kernel
def forget_traces(agent: Agent) -> None:
    agent.run.remembered = 0


@kernel
def _keep_trace(entry: Record, state: int, action: int, trace: float) -> None:
    entry.state, entry.action, entry.trace = state, action, trace


@kernel
def moved(
    agent: Agent, step: Step, credit: Credit, value: float, next_value: float, error: float
) -> float:
    """value + α·error·trace. Every update passes through here, so this is where it is logged."""
    new_value = value + credit.learning_rate * error * credit.trace
    if agent.shape.logs:
        agent.run.log_place += 1
    if was_logged(agent):
        entry = latest_entry(agent)
        entry.step, entry.kind = agent.run.steps - agent.run.episode_start + 1, credit.kind
        entry.state, entry.action = credit.state, credit.action
        entry.from_state, entry.from_action, entry.entered = step.state, step.action, step.entered
        entry.terminated, entry.truncated = step.terminated, step.truncated
        entry.span, entry.reward, entry.discount = 1, step.reward, agent.parameters.discount
        entry.average_reward = math.nan
        entry.old_q, entry.next_q, entry.new_q = value, next_value, new_value
        entry.learning_rate, entry.error, entry.trace = credit.learning_rate, error, credit.trace
    return new_value


@kernel
def was_logged(agent: Agent) -> bool:
    """Whether the latest update has an entry, to which a learner may add what is its own."""
    return bool(agent.shape.logs and 0 < agent.run.log_place <= len(agent.log))


@kernel
def latest_entry(agent: Agent) -> Record:
    return agent.log[agent.run.log_place - 1]
