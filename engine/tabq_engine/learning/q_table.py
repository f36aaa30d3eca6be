"""An agent's Q-table, with each row's maximum and best actions kept beside it.

Keeping them takes the search out of the path from one step to the next. Illegal actions hold -inf.
"""

import sys

import numpy as np

from tabq_engine.learning.agent import Agent, index_of
from tabq_engine.native.compiler import kernel, signed, unsigned
from tabq_engine.native.hardware import replace_in_row
from tabq_engine.native.random import random_index

LOWEST_LEGAL = -sys.float_info.max  # only illegal actions have a lower value
BEST, LEGAL = 0, 1
MAXIMUM = np.dtype([("value", "f8"), ("actions", "u4", 2)])  # the BEST actions, and the LEGAL ones

# A list of up to eight actions fits in one number: three bits for each, and their count above.
_MOST_LISTED, _ACTION_BITS = 8, 3
_COUNT_SHIFT = _MOST_LISTED * _ACTION_BITS


def _packed_list(bits: int) -> int:
    actions = [action for action in range(_MOST_LISTED) if bits & (1 << action)]
    packed = sum(action << (_ACTION_BITS * place) for place, action in enumerate(actions))
    return packed | (len(actions) << _COUNT_SHIFT)


# The list for each set of actions that is given as one bit for each action.
_PACKED_LISTS = np.array([_packed_list(bits) for bits in range(2**_MOST_LISTED)], np.uint32)


@kernel
def value_of(agent: Agent, state: int, action: int) -> float:
    """Q(s, a)."""
    value: float = agent.q[index_of(agent, state, action)]
    return value


@kernel
def best_value(agent: Agent, state: int) -> float:
    """max Q(s, ·)."""
    value: float = agent.maxima[state].value
    return value


@kernel
def set_value(agent: Agent, state: int, action: int, value: float) -> None:
    """Q(s, a) = value."""
    row, maximum = index_of(agent, state, 0), agent.maxima[state]
    if agent.shape.width == 4:
        best, best_bits = replace_in_row(agent.q, row, 4, action, value)
    elif agent.shape.width == 8:
        best, best_bits = replace_in_row(agent.q, row, 8, action, value)
    else:
        agent.q[index_of(agent, state, action)] = value
        best, best_bits = value, unsigned(0)  # a row this long has no lists
        for other in range(agent.shape.width):
            best = max(best, value_of(agent, state, other))
    maximum.value = best
    maximum.actions[BEST] = _PACKED_LISTS[best_bits]


@kernel
def find_maximum(agent: Agent, state: int) -> None:
    """Work out a row's maximum and lists. They follow from Q, so checkpoints leave them out."""
    set_value(agent, state, unsigned(0), value_of(agent, state, 0))
    legal_bits = 0
    for action in range(min(agent.shape.width, _MOST_LISTED)):
        legal_bits |= (value_of(agent, state, action) >= LOWEST_LEGAL) << action
    agent.maxima[state].actions[LEGAL] = _PACKED_LISTS[legal_bits]


@kernel
def random_action(agent: Agent, state: int, among: int, draw: int) -> int:
    """A random one of a state's BEST or LEGAL actions."""
    if agent.shape.width <= _MOST_LISTED:
        packed = signed(agent.maxima[state].actions[unsigned(among)])
        place = random_index(packed >> _COUNT_SHIFT, draw)
        return unsigned((packed >> (_ACTION_BITS * place)) & (_MOST_LISTED - 1))

    # These loops count in place of searching, since a branch on a random draw is slow.
    lowest = LOWEST_LEGAL if among == LEGAL else best_value(agent, state)
    candidates = 0
    for action in range(agent.shape.width):
        candidates += value_of(agent, state, action) >= lowest
    left_to_pass, chosen = signed(random_index(candidates, draw)), 0
    for action in range(agent.shape.width - 1):
        left_to_pass -= value_of(agent, state, action) >= lowest
        chosen += left_to_pass >= 0
    return unsigned(chosen)


def terminal_maximum(width: int) -> tuple[float, tuple[int, int]]:
    """The MAXIMUM of the terminal row, where every action is legal and worth zero."""
    every_action = int(_PACKED_LISTS[2 ** min(width, _MOST_LISTED) - 1])
    return 0.0, (every_action, every_action)
