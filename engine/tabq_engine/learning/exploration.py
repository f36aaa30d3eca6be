"""Ways to choose an action. Each can also say what its choice is worth on average."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tabq_engine.learning.action_sets import Row, best_of, random_member, value_in
from tabq_engine.learning.agent import Agent
from tabq_engine.learning.q_table import (
    BEST,
    LEGAL,
    best_value,
    is_legal,
    random_action,
    row_of,
    value_of,
)
from tabq_engine.learning.schedules import exploration_level, exploring_draws, state_visits
from tabq_engine.native.compiler import kernel, signed, unsigned
from tabq_engine.native.hardware import in_fours
from tabq_engine.native.random import SPAN, remix
from tabq_engine.native.series import exp_of_negative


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
    explored = draw < exploring_draws(agent, state)
    agent.run.explored = explored
    return random_action(agent, state, LEGAL if explored else BEST, remix(draw))


@kernel
def _expect_epsilon_greedy(agent: Agent, state: int) -> float:
    total, legal = 0.0, 0
    for action in range(agent.shape.width):
        value = value_of(agent, state, action)
        total += value if is_legal(value) else 0.0
        legal += is_legal(value)
    epsilon = exploration_level(agent, state)
    return epsilon * total / legal + (1 - epsilon) * best_value(agent, state)


@kernel
def _below_best(value: float, best: float, temperature: float) -> float:
    """Zero for a best action, even if its value has overflowed or the temperature has come to 0."""
    return 0.0 if value == best else (value - best) / temperature


@kernel
def _choose_softmax(agent: Agent, state: int, draw: int) -> int:
    """In proportion to exp(Q / temperature), measured from the best so that it can't overflow."""
    row, weights = row_of(agent, state), agent.weights
    best, temperature = best_value(agent, state), exploration_level(agent, state)
    for action in range(in_fours(row.width)):
        weights[action] = exp_of_negative(_below_best(value_in(row, action), best, temperature))

    for action in range(1, row.width):
        weights[action] += weights[action - 1]
    threshold, chosen = weights[unsigned(row.width - 1)] * (draw / SPAN), 0
    for action in range(row.width - 1):
        chosen += weights[action] <= threshold
    agent.run.explored = value_in(row, chosen) < best
    return unsigned(chosen)


@kernel
def _expect_softmax(agent: Agent, state: int) -> float:
    best, temperature = best_value(agent, state), exploration_level(agent, state)
    total = weighted = 0.0
    for action in range(agent.shape.width):
        value = value_of(agent, state, action)
        weight = math.exp(_below_best(value, best, temperature))  # exact, since it goes into Q
        total += weight
        weighted += weight * value if weight > 0 else 0.0
    return weighted / total


@kernel
def _upper_bounds(agent: Agent, state: int) -> Row:
    """Q + c·√(ln N(s) / N(s, a)), and untried actions first (Auer and others, 2002)."""
    row, bounds, ucb_weight = row_of(agent, state), agent.weights, agent.run.exploration
    log_visits = math.log(max(state_visits(agent, state), 1.0))
    for action in range(in_fours(row.width)):
        value, visits = value_in(row, action), agent.visits[np.uint64(row.start + action)]
        untried = math.inf if is_legal(value) else -math.inf
        bound = value + ucb_weight * math.sqrt(log_visits / max(visits, 1))
        bounds[action] = bound if visits else untried
    return Row(bounds, signed(0), row.width, row.vector_width)


@kernel
def _choose_ucb(agent: Agent, state: int, draw: int) -> int:
    bounds = _upper_bounds(agent, state)
    highest, actions = best_of(bounds)
    chosen = random_member(bounds, actions, highest, draw)
    agent.run.explored = value_of(agent, state, chosen) < best_value(agent, state)
    return chosen


@kernel
def _expect_ucb(agent: Agent, state: int) -> float:
    bounds = _upper_bounds(agent, state)
    highest, ties, total = best_of(bounds)[0], 0.0, 0.0
    for action in range(bounds.width):
        if value_in(bounds, action) == highest:
            ties += 1
            total += value_of(agent, state, action)
    return total / ties


EXPLORATIONS = {
    "epsilon_greedy": Exploration(
        Behaviour(_choose_epsilon_greedy, _expect_epsilon_greedy), level="epsilon"
    ),
    "softmax": Exploration(Behaviour(_choose_softmax, _expect_softmax), level="temperature"),
    "ucb": Exploration(Behaviour(_choose_ucb, _expect_ucb), level="ucb_weight", counts_visits=True),
}
