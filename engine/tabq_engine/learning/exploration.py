"""Ways to choose an action. Each can also say what its choice is worth on average."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tabq_engine.learning.agent import Agent, cell_of
from tabq_engine.learning.schedules import exploration_level, state_visits
from tabq_engine.learning.table import ANY_LEGAL, best_value, pick
from tabq_engine.native.compiler import kernel
from tabq_engine.native.random import SPAN, redraw


class Exploration(NamedTuple):
    choose: Callable[[Agent, int, int], int]  # (agent, state, luck) -> action
    expect: Callable[[Agent, int], float]  # (agent, state) -> the mean value of the choice


@kernel
def choose_epsilon_greedy(agent: Agent, state: int, luck: int) -> Any:
    """With chance ε any legal action, otherwise one of the best."""
    explored = luck < exploration_level(agent, state) * SPAN
    agent.run.explored = explored
    return pick(agent, state, explored, redraw(luck))


@kernel
def expect_epsilon_greedy(agent: Agent, state: int) -> Any:
    total, legal = 0.0, 0
    for action in range(agent.shape.width):
        value = agent.q[cell_of(agent, state, action)]
        total += value if value >= ANY_LEGAL else 0.0
        legal += value >= ANY_LEGAL
    epsilon = exploration_level(agent, state)
    return epsilon * total / legal + (1 - epsilon) * best_value(agent, state)


def _weighted(prepare: Callable[..., Any], weight: Callable[..., float]) -> Exploration:
    """Choose in proportion to `weight(agent, cell, prepare(agent, state))`."""

    @kernel
    def choose(agent: Agent, state: int, luck: int) -> Any:
        context, total = prepare(agent, state), 0.0
        for action in range(agent.shape.width):
            total += weight(agent, cell_of(agent, state, action), context)
        chosen, mark, passed = 0, total * (luck / SPAN), 0.0
        for action in range(agent.shape.width - 1):
            passed += weight(agent, cell_of(agent, state, action), context)
            chosen += passed <= mark
        agent.run.explored = agent.q[cell_of(agent, state, chosen)] < best_value(agent, state)
        return np.uint32(chosen)

    @kernel
    def expect(agent: Agent, state: int) -> float:
        context, total, weighted = prepare(agent, state), 0.0, 0.0
        for action in range(agent.shape.width):
            share = weight(agent, cell_of(agent, state, action), context)
            total += share
            weighted += share * agent.q[cell_of(agent, state, action)] if share > 0 else 0.0
        return weighted / total

    return Exploration(choose, expect)


@kernel
def _softmax_context(agent: Agent, state: int) -> tuple[float, float]:
    return best_value(agent, state), exploration_level(agent, state)


@kernel
def _softmax_weight(agent: Agent, cell: int, context: tuple[float, float]) -> float:
    """exp(Q / temperature), measured from the best value so that it can't overflow."""
    best, temperature = context
    return math.exp((agent.q[cell] - best) / temperature)


@kernel
def _upper_bound(agent: Agent, cell: int, log_visits: float) -> Any:
    """Q + c·√(ln N(s) / N(s, a)), and untried actions first (Auer and others, 2002)."""
    if agent.visits[cell] == 0:
        return math.inf if agent.q[cell] >= ANY_LEGAL else -math.inf
    return agent.q[cell] + agent.run.exploration * math.sqrt(log_visits / agent.visits[cell])


@kernel
def _ucb_context(agent: Agent, state: int) -> tuple[float, float]:
    highest, log_visits = -math.inf, math.log(max(state_visits(agent, state), 1.0))
    for action in range(agent.shape.width):
        highest = max(highest, _upper_bound(agent, cell_of(agent, state, action), log_visits))
    return highest, log_visits


@kernel
def _ucb_weight(agent: Agent, cell: int, context: tuple[float, float]) -> float:
    highest, log_visits = context
    return 1.0 if _upper_bound(agent, cell, log_visits) == highest else 0.0


EXPLORATIONS = {
    "epsilon_greedy": Exploration(choose_epsilon_greedy, expect_epsilon_greedy),
    "softmax": _weighted(_softmax_context, _softmax_weight),
    "ucb": _weighted(_ucb_context, _ucb_weight),
}
