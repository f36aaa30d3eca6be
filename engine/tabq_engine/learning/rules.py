"""The learners. Each is what it does with one step; the loop does the rest.

After an ending, `step.next_state` is worth zero. At the step limit it is the real next state.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tabq_engine.learning.agent import Agent, cell_of
from tabq_engine.learning.table import best_value, put
from tabq_engine.learning.updates import (
    PLANNED,
    TRACE,
    Step,
    step_to,
    update,
    update_along_traces,
    updated,
    value_of,
)
from tabq_engine.native.compiler import kernel
from tabq_engine.native.random import below, draw


@kernel
def q_learning(agent: Agent, step: Step, choose: Any, expect: Any) -> None:
    """V(s′) = max Q(s′, ·), whatever the agent does next (Watkins, 1989)."""
    update(agent, step, best_value(agent, step.next_state))


@kernel
def sarsa(agent: Agent, step: Step, choose: Any, expect: Any) -> None:
    """V(s′) = Q(s′, a′), for the action taken next (Rummery and Niranjan, 1994)."""
    update(agent, step, _commit(agent, step.next_state, choose))


@kernel
def expected_sarsa(agent: Agent, step: Step, choose: Any, expect: Any) -> None:
    """V(s′) = Σ π(a′ | s′)·Q(s′, a′) (van Seijen and others, 2009)."""
    update(agent, step, expect(agent, step.next_state))


@kernel
def double_q(agent: Agent, step: Step, choose: Any, expect: Any) -> None:
    """One of two tables picks a′ and the other values it (van Hasselt, 2010). Q is their mean."""
    tables, mine = agent.memory, below(2, draw(agent.run))
    best, next_value = -math.inf, 0.0
    for action in range(agent.shape.width):
        pair = tables[cell_of(agent, step.next_state, action)].values
        own, other = pair[mine], pair[1 - mine]
        next_value = other if own > best else next_value
        best = max(best, own)
    pair = tables[cell_of(agent, step.state, step.action)].values
    pair[mine] = updated(agent, step, pair[mine], next_value)
    put(agent, step.state, step.action, (pair[0] + pair[1]) / 2)


@kernel
def q_lambda(agent: Agent, step: Step, choose: Any, expect: Any) -> None:
    """Q-learning along traces, which an action that isn't greedy cuts (Watkins, 1989)."""
    if value_of(agent, step.state, step.action) < best_value(agent, step.state):
        agent.run.remembered = 0
    update_along_traces(agent, step, best_value(agent, step.next_state))


@kernel
def sarsa_lambda(agent: Agent, step: Step, choose: Any, expect: Any) -> None:
    """SARSA along traces (Rummery and Niranjan, 1994)."""
    update_along_traces(agent, step, _commit(agent, step.next_state, choose))


@kernel
def dyna_q(agent: Agent, step: Step, choose: Any, expect: Any) -> None:
    """Q-learning on the step, then on the latest outcomes of random tried pairs (Sutton, 1990)."""
    q_learning(agent, step, choose, expect)
    run, model = agent.run, agent.memory
    pair = model[cell_of(agent, step.state, step.action)]
    if not pair.known:
        model[run.remembered].state, model[run.remembered].action = step.state, step.action
        run.remembered += 1
    pair.known, pair.outcome = True, step.outcome
    for _ in range(agent.parameters.planning_steps):
        tried = model[below(run.remembered, draw(run))]
        outcome = model[cell_of(agent, tried.state, tried.action)].outcome
        q_learning(
            agent, step_to(agent, tried.state, tried.action, outcome, PLANNED), choose, expect
        )


@kernel
def _commit(agent: Agent, state: int, choose: Any) -> Any:
    """Choose the next action now, and give its value."""
    agent.run.action = action = choose(agent, state, draw(agent.run))
    return value_of(agent, state, action)


TWO_TABLES = np.dtype([("values", "f8", 2)])
# Two lists in one: the pairs in the order first tried, and each cell's latest outcome.
MODEL = np.dtype([("state", "u4"), ("action", "u4"), ("outcome", "u4"), ("known", "u4")])


class Rule(NamedTuple):
    learn: Callable[[Agent, Step, Any, Any], None]
    memory: np.dtype[Any] | None = None  # what it keeps for each cell, besides Q


RULES = {
    "q_learning": Rule(q_learning),
    "sarsa": Rule(sarsa),
    "expected_sarsa": Rule(expected_sarsa),
    "double_q": Rule(double_q, TWO_TABLES),
    "q_lambda": Rule(q_lambda, TRACE),
    "sarsa_lambda": Rule(sarsa_lambda, TRACE),
    "dyna_q": Rule(dyna_q, MODEL),
}
