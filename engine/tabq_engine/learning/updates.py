"""How a Q-value moves toward a target, and the record of it that a replay keeps."""

from typing import NamedTuple

import numpy as np

from tabq_engine.learning.agent import Agent
from tabq_engine.learning.q_table import set_value, value_of
from tabq_engine.learning.schedules import learning_rate
from tabq_engine.native.compiler import Record, kernel

KINDS = ("greedy", "explored", "planned", "traced")
PLANNED, TRACED = KINDS.index("planned"), KINDS.index("traced")
FAINTEST_TRACE = 1e-6

TRACE = np.dtype([("state", "u4"), ("action", "u4"), ("trace", "f8")])
UPDATE = np.dtype(
    [(name, "i8") for name in ("step", "kind", "state", "action", "entered")]
    + [(name, "f8") for name in ("reward", "old_q", "next_q", "learning_rate", "error", "trace")]
    + [("new_q", "f8"), ("terminated", "?"), ("truncated", "?")],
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


@kernel
def td_error(value: float, reward: float, discount: float, next_value: float) -> float:
    """δ = r + γ·V(s′) − Q(s, a). Learners differ in what they take for V(s′)."""
    return reward + discount * next_value - value


@kernel
def updated(agent: Agent, step: Step, value: float, next_value: float) -> float:
    """value + α·δ."""
    error = td_error(value, step.reward, agent.parameters.discount, next_value)
    return _moved(agent, step, value, next_value, error, 1.0)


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
    kept = 0
    for place in range(agent.run.remembered):
        state, action = traces[place].state, traces[place].action
        trace = traces[place].trace * (discount * agent.parameters.trace_decay)
        is_replaced = state == step.state and action == step.action
        if trace >= FAINTEST_TRACE and not is_replaced:
            earlier = _credited_to(state, action, step)
            value = _moved(agent, earlier, value_of(agent, state, action), next_value, error, trace)
            set_value(agent, state, action, value)
            _keep_trace(traces[kept], state, action, trace)
            kept += 1
    _keep_trace(traces[kept], step.state, step.action, 1.0)
    agent.run.remembered = kept + 1


@kernel
def forget_traces(agent: Agent) -> None:
    agent.run.remembered = 0


@kernel
def _keep_trace(entry: Record, state: int, action: int, trace: float) -> None:
    entry.state, entry.action, entry.trace = state, action, trace


@kernel
def _credited_to(state: int, action: int, step: Step) -> Step:
    ended, cut_off = step.terminated, step.truncated
    return Step(state, action, step.reward, step.next_state, ended, cut_off, step.entered, TRACED)


@kernel
def _moved(
    agent: Agent, step: Step, value: float, next_value: float, error: float, trace: float
) -> float:
    """value + α·error·trace. Every update passes through here, so this is where it is logged."""
    run, rate = agent.run, learning_rate(agent, step.state, step.action)
    new_value = value + rate * error * trace
    if agent.shape.logs:
        if 0 <= run.log_place < len(agent.log):
            entry = agent.log[run.log_place]
            entry.step, entry.kind = run.steps - run.episode_start + 1, step.kind
            entry.state, entry.action, entry.reward = step.state, step.action, step.reward
            entry.entered = step.entered
            entry.terminated, entry.truncated = step.terminated, step.truncated
            entry.old_q, entry.next_q, entry.new_q = value, next_value, new_value
            entry.learning_rate, entry.error, entry.trace = rate, error, trace
        run.log_place += 1
    return new_value
