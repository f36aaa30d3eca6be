"""How a Q-value moves toward a target, and the record of it that a replay keeps."""

from typing import Any, NamedTuple

import numpy as np

from tabq_engine.learning.agent import Agent, cell_of
from tabq_engine.learning.schedules import learning_rate
from tabq_engine.learning.table import put
from tabq_engine.native.compiler import kernel

KINDS = ("greedy", "explored", "planned", "traced")
PLANNED, TRACED = KINDS.index("planned"), KINDS.index("traced")
FAINTEST_TRACE = 1e-6

TRACE = np.dtype([("state", "u4"), ("action", "u4"), ("trace", "f8")])
# A log's first entry is its header: `step` counts the updates, and `kind` is how many to skip.
LOG = np.dtype(
    [(name, "i8") for name in ("step", "kind", "state", "action", "outcome")]
    + [(name, "f8") for name in ("old_q", "next_q", "learning_rate", "error", "trace", "new_q")]
)


class Step(NamedTuple):
    state: int
    action: int
    reward: float
    next_state: int
    outcome: int
    kind: int


@kernel
def step_to(agent: Agent, state: int, action: int, outcome: int, kind: int) -> Step:
    result = agent.world.outcomes[outcome]
    return Step(state, action, result.reward, result.next_state, outcome, kind)


@kernel
def value_of(agent: Agent, state: int, action: int) -> Any:
    return agent.q[cell_of(agent, state, action)]


@kernel
def td_error(value: float, reward: float, discount: float, next_value: float) -> float:
    """δ = r + γ·V(s′) − Q(s, a). The rules differ in what they take for V(s′)."""
    return reward + discount * next_value - value


@kernel
def updated(agent: Agent, step: Step, value: float, next_value: float) -> float:
    """Q(s, a) + α·δ."""
    error = td_error(value, step.reward, agent.parameters.discount, next_value)
    return _moved(agent, step, value, next_value, error, 1.0)


@kernel
def update(agent: Agent, step: Step, next_value: float) -> None:
    value = value_of(agent, step.state, step.action)
    put(agent, step.state, step.action, updated(agent, step, value, next_value))


@kernel
def update_along_traces(agent: Agent, step: Step, next_value: float) -> None:
    """Q += α·δ·e for this step and those before, with replacing traces (Singh and Sutton, 1996).

    Only the traces that haven't faded are kept, so the cost doesn't grow with the table.
    """
    run, traces, discount = agent.run, agent.memory, agent.parameters.discount
    error = td_error(value_of(agent, step.state, step.action), step.reward, discount, next_value)
    update(agent, step, next_value)
    if run.steps == run.episode_start:
        run.remembered = 0
    kept = 0
    for index in range(run.remembered):
        state, action = traces[index].state, traces[index].action
        trace = traces[index].trace * (discount * agent.parameters.trace_decay)
        if trace >= FAINTEST_TRACE and (state != step.state or action != step.action):
            earlier = step_to(agent, state, action, step.outcome, TRACED)
            value = value_of(agent, state, action)
            put(agent, state, action, _moved(agent, earlier, value, next_value, error, trace))
            traces[kept].state, traces[kept].action, traces[kept].trace = state, action, trace
            kept += 1
    traces[kept].state, traces[kept].action, traces[kept].trace = step.state, step.action, 1.0
    run.remembered = kept + 1


@kernel
def _moved(
    agent: Agent, step: Step, value: float, next_value: float, error: float, trace: float
) -> float:
    rate = learning_rate(agent, cell_of(agent, step.state, step.action))
    new_value = value + rate * error * trace
    if agent.shape.logs:
        header: Any = agent.log[0]
        header.step += 1
        if 0 < header.step - header.kind < len(agent.log):
            entry: Any = agent.log[header.step - header.kind]
            entry.step, entry.kind = agent.run.steps - agent.run.episode_start + 1, step.kind
            entry.state, entry.action, entry.outcome = step.state, step.action, step.outcome
            entry.old_q, entry.next_q, entry.new_q = value, next_value, new_value
            entry.learning_rate, entry.error, entry.trace = rate, error, trace
    return new_value
