"""Ways to choose an action. Each can also say what its choice is worth on average."""

import math
from collections.abc import Callable
from typing import NamedTuple

from tabq_engine.learning.agent import Agent, index_of
from tabq_engine.learning.q_table import LOWEST_LEGAL, best_value, random_action, value_of
from tabq_engine.learning.schedules import exploration_level, state_visits
from tabq_engine.native.compiler import kernel, unsigned
from tabq_engine.native.random import SPAN, remix

Pair = tuple[float, float]


class Behaviour(NamedTuple):
    """The policy that an agent follows while it learns, as two kernels."""

    choose: Callable[[Agent, int, int], int]  # (agent, state, draw) -> action
    expected_value: Callable[[Agent, int], float]  # (agent, state) -> Σ π(a | s)·Q(s, a)


class Exploration(NamedTuple):
    """A behaviour, with what it needs."""

    behaviour: Behaviour
    level: str  # the setting that says how much it explores
    counts_visits: bool = False


@kernel
def _choose_epsilon_greedy(agent: Agent, state: int, draw: int) -> int:
    """With chance ε any legal action, otherwise one of the best."""
    explored = draw < exploration_level(agent, state) * SPAN
    agent.run.explored = explored
    return random_action(agent, state, explored, remix(draw))  # LEGAL is 1, and BEST is 0


@kernel
def _expect_epsilon_greedy(agent: Agent, state: int) -> float:
    total, legal = 0.0, 0
    for action in range(agent.shape.width):
        value = value_of(agent, state, action)
        total += value if value >= LOWEST_LEGAL else 0.0
        legal += value >= LOWEST_LEGAL
    epsilon = exploration_level(agent, state)
    return epsilon * total / legal + (1 - epsilon) * best_value(agent, state)


def _in_proportion(
    prepare: Callable[[Agent, int], Pair], weight: Callable[[Agent, int, int, Pair], float]
) -> Behaviour:
    """Choose in proportion to `weight`, which also gets what `prepare` found for the state."""

    @kernel
    def choose(agent: Agent, state: int, draw: int) -> int:
        prepared, total = prepare(agent, state), 0.0
        for action in range(agent.shape.width):
            total += weight(agent, state, action, prepared)
        threshold, cumulative, chosen = total * (draw / SPAN), 0.0, 0
        for action in range(agent.shape.width - 1):
            cumulative += weight(agent, state, action, prepared)
            chosen += cumulative <= threshold
        agent.run.explored = value_of(agent, state, chosen) < best_value(agent, state)
        return unsigned(chosen)

    @kernel
    def expected_value(agent: Agent, state: int) -> float:
        prepared, total, weighted = prepare(agent, state), 0.0, 0.0
        for action in range(agent.shape.width):
            share = weight(agent, state, action, prepared)
            total += share
            weighted += share * value_of(agent, state, action) if share > 0 else 0.0
        return weighted / total

    return Behaviour(choose, expected_value)


@kernel
def _prepare_softmax(agent: Agent, state: int) -> Pair:
    return best_value(agent, state), exploration_level(agent, state)


@kernel
def _softmax_weight(agent: Agent, state: int, action: int, prepared: Pair) -> float:
    """exp(Q / temperature), measured from the best value so that it can't overflow."""
    best, temperature = prepared
    return math.exp((value_of(agent, state, action) - best) / temperature)


@kernel
def _upper_bound(agent: Agent, state: int, action: int, log_visits: float) -> float:
    """Q + c·√(ln N(s) / N(s, a)), and untried actions first (Auer and others, 2002)."""
    value, visits = value_of(agent, state, action), agent.visits[index_of(agent, state, action)]
    if visits == 0:
        return math.inf if value >= LOWEST_LEGAL else -math.inf
    return float(value + agent.run.exploration * math.sqrt(log_visits / visits))


@kernel
def _prepare_ucb(agent: Agent, state: int) -> Pair:
    highest, log_visits = -math.inf, math.log(max(state_visits(agent, state), 1.0))
    for action in range(agent.shape.width):
        highest = max(highest, _upper_bound(agent, state, action, log_visits))
    return highest, log_visits


@kernel
def _ucb_weight(agent: Agent, state: int, action: int, prepared: Pair) -> float:
    highest, log_visits = prepared
    return 1.0 if _upper_bound(agent, state, action, log_visits) == highest else 0.0


EXPLORATIONS = {
    "epsilon_greedy": Exploration(
        Behaviour(_choose_epsilon_greedy, _expect_epsilon_greedy), level="epsilon"
    ),
    "softmax": Exploration(_in_proportion(_prepare_softmax, _softmax_weight), level="temperature"),
    "ucb": Exploration(
        _in_proportion(_prepare_ucb, _ucb_weight), level="ucb_weight", counts_visits=True
    ),
}
