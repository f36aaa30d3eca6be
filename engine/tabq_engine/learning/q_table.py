"""An agent's Q-table, with each row's maximum and best actions kept beside it.

Keeping them takes the search out of the path from one step to the next. A learner that changes many
values for each step does without, and searches when it needs them. Illegal actions hold -inf.
"""

import math
import sys

import numpy as np

from tabq_engine.learning.action_sets import (
    Row,
    actions_from,
    best_after_setting,
    best_of,
    random_member,
)
from tabq_engine.learning.agent import Agent, index_of
from tabq_engine.native.compiler import kernel, signed, unsigned
from tabq_engine.native.hardware import rarely

LOWEST_LEGAL = -sys.float_info.max  # only illegal actions have a lower value
BEST, LEGAL = 0, 1
MAXIMUM = np.dtype([("value", "f8"), ("actions", "u4", 2)])  # the BEST actions, and the LEGAL ones


@kernel
def row_of(agent: Agent, state: int) -> Row:
    """Q(s, ·)."""
    start = signed(index_of(agent, state, 0))
    return Row(agent.q, start, agent.shape.width, agent.shape.vector_width)


@kernel
def value_of(agent: Agent, state: int, action: int) -> float:
    """Q(s, a)."""
    value: float = agent.q[index_of(agent, state, action)]
    return value


@kernel
def is_legal(value: float) -> bool:
    """Whether a Q-value is that of a legal action."""
    return value >= LOWEST_LEGAL


@kernel
def best_value(agent: Agent, state: int) -> float:
    """max Q(s, ·)."""
    if not agent.shape.keeps_maxima:
        return best_of(row_of(agent, state))[0]
    value: float = agent.maxima[state].value
    return value


@kernel
def set_value(agent: Agent, state: int, action: int, value: float) -> None:
    """Q(s, a) = value, or +inf for good once it has overflowed either way.

    So no row ever holds a NaN or is all -inf, and a run that has diverged still acts legally.
    """
    if rarely(value - value != 0):  # an infinity or a NaN; quicker than math.isfinite
        value = math.inf
    if agent.shape.keeps_maxima:
        row, maximum = row_of(agent, state), agent.maxima[state]
        maximum.value, maximum.actions[BEST] = best_after_setting(row, action, value)
    else:
        agent.q[index_of(agent, state, action)] = value


@kernel
def find_maximum(agent: Agent, state: int) -> None:
    """Work out a row's maximum and sets. They follow from Q, so checkpoints leave them out."""
    row, maximum = row_of(agent, state), agent.maxima[state]
    maximum.value, maximum.actions[BEST] = best_of(row)
    maximum.actions[LEGAL] = actions_from(row, LOWEST_LEGAL)


@kernel
def random_action(agent: Agent, state: int, among: int, draw: int) -> int:
    """A random one of a state's BEST or LEGAL actions."""
    row, maximum = row_of(agent, state), agent.maxima[state]
    if not agent.shape.keeps_maxima:
        maximum.value, maximum.actions[BEST] = best_of(row)
    lowest = LOWEST_LEGAL if among == LEGAL else maximum.value
    return random_member(row, signed(maximum.actions[unsigned(among)]), lowest, draw)
