"""The Q-table, with each row's maximum and best actions kept beside it.

Keeping them takes the search out of the path from one step to the next. Illegal actions hold -inf.
"""

import sys
from typing import Any

import numpy as np

from tabq_engine.learning.agent import Agent, cell_of
from tabq_engine.native.compiler import kernel
from tabq_engine.native.hardware import replace_in_row
from tabq_engine.native.random import below

ANY_LEGAL = -sys.float_info.max  # a floor that only illegal actions are under
BEST, LEGAL = 0, 1
TOP = np.dtype([("value", "f8"), ("actions", "u4", 2)])  # the BEST actions, and the LEGAL ones


def _listed(bits: int) -> int:
    """A set of up to eight actions: their count in the top byte, and three bits for each below."""
    actions = [action for action in range(8) if bits >> action & 1]
    return len(actions) << 24 | sum(action << 3 * place for place, action in enumerate(actions))


_LISTS = np.array([_listed(bits) for bits in range(256)], np.uint32)


@kernel
def best_value(agent: Agent, state: int) -> Any:
    return agent.tops[state].value


@kernel
def pick(agent: Agent, state: int, among: int, luck: int) -> Any:
    """A random one of a state's BEST or LEGAL actions."""
    if agent.shape.width <= 8:
        listed = np.int64(agent.tops[state].actions[np.uint32(among)])
        return np.uint32(listed >> 3 * below(listed >> 24, luck) & 7)
    floor = ANY_LEGAL if among == LEGAL else best_value(agent, state)
    count = 0
    for action in range(agent.shape.width):
        count += agent.q[cell_of(agent, state, action)] >= floor
    skip, picked = np.int64(below(count, luck)), 0
    for action in range(agent.shape.width - 1):
        skip -= agent.q[cell_of(agent, state, action)] >= floor
        picked += skip >= 0
    return np.uint32(picked)


@kernel
def put(agent: Agent, state: Any, action: Any, value: float) -> None:
    row, top = cell_of(agent, state, 0), agent.tops[state]
    if agent.shape.width == 4:
        best, bits = replace_in_row(agent.q, row, 4, action, value)
    elif agent.shape.width == 8:
        best, bits = replace_in_row(agent.q, row, 8, action, value)
    else:
        agent.q[cell_of(agent, state, action)] = value
        best, bits = value, 0
        for other in range(agent.shape.width):
            best = max(best, agent.q[cell_of(agent, state, other)])
    top.value, top.actions[BEST] = best, _LISTS[bits]


@kernel
def find_tops(agent: Agent) -> None:
    """Work out the tops afresh: they follow from Q, so they aren't stored."""
    for state in range(len(agent.tops)):
        put(agent, np.uint32(state), np.uint32(0), agent.q[cell_of(agent, state, 0)])
        legal = 0
        for action in range(min(agent.shape.width, 8)):
            legal |= (agent.q[cell_of(agent, state, action)] >= ANY_LEGAL) << action
        agent.tops[state].actions[LEGAL] = _LISTS[legal]
