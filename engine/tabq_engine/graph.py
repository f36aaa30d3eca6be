"""Which states lead where, whatever the probabilities."""

from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import CONTINUES, GOAL, Flags, Ints, Mdp
from tabq_engine.native.compiler import compiled_unless_small
from tabq_engine.turns import give_way

NEVER = np.iinfo(np.int32).max  # the number of steps to what can't be reached


class Graph(NamedTuple):
    """A directed graph. A state's edges are those from `first[state]` up to `first[state + 1]`."""

    first: Ints
    successor: Ints  # by edge
    is_open: Flags  # by edge: whether a search may go on along it


def graph_of(mdp: Mdp) -> Graph:
    """An edge for each outcome of any action. Those that end the episode are closed."""
    give_way()  # every search of a model begins here
    first = np.ascontiguousarray(mdp.first[:: mdp.n_actions])
    return Graph(first, mdp.next_state, mdp.ending == CONTINUES)


def reachable(mdp: Mdp) -> Ints:
    """The states that an episode can be in, nearest to a start first."""
    return breadth_first(graph_of(mdp), mdp.start > 0)


def steps_to_ending(mdp: Mdp, ending: int) -> Ints:
    """Each state's fewest steps to any ending (ENDS) or to a goal (GOAL); or NEVER."""
    targets = mdp.ending >= ending
    if not targets.any():
        return np.full(mdp.n_states, NEVER, np.int32)
    return steps_to(graph_of(mdp), targets)


def route_length(mdp: Mdp) -> int:
    """The shortest route to a goal from the farthest start that has one; 0 if none has."""
    steps = steps_to_ending(mdp, GOAL)[mdp.start > 0]
    return int(steps[steps != NEVER].max(initial=0))


def leads_to(graph: Graph, targets: Flags) -> Flags:
    """The target states, and those from which one can be reached."""
    if not targets.any():
        return targets
    enters_target = graph.is_open & targets[graph.successor]
    return np.asarray(targets | (steps_to(graph, enters_target) != NEVER))


@compiled_unless_small
def breadth_first(graph: Graph, sources: Flags) -> Ints:
    """The sources, and then the states that can be reached from them, nearest first."""
    n_states = len(sources)
    seen, queue = np.empty(n_states, np.bool_), np.empty(n_states, np.int32)
    head = tail = 0
    for state in range(n_states):
        seen[state] = sources[state]
        if sources[state]:
            queue[tail] = state
            tail += 1
    while head < tail < n_states:
        state = queue[head]
        head += 1
        for edge in range(graph.first[state], graph.first[state + 1]):
            successor = graph.successor[edge]
            if graph.is_open[edge] and not seen[successor]:
                seen[successor] = True
                queue[tail] = successor
                tail += 1
    return queue[:tail]


@compiled_unless_small
def steps_to(graph: Graph, targets: Flags) -> Ints:
    """Each state's fewest steps to take one of the target edges, open or not; or NEVER."""
    n_states, n_edges = len(graph.first) - 1, len(targets)
    steps, queue = np.empty(n_states, np.int32), np.empty(n_states, np.int32)
    # The search goes backward. The edges into each state form a linked list, which takes one pass
    # to build: it starts at `last_into[state]` and goes on through `previous[edge]`.
    last_into, previous = np.empty(n_states, np.int32), np.empty(n_edges, np.int32)
    source = np.empty(n_edges, np.int32)
    for state in range(n_states):
        last_into[state], steps[state] = -1, NEVER

    head = tail = 0
    for state in range(n_states):
        for edge in range(graph.first[state], graph.first[state + 1]):
            if targets[edge] and steps[state] == NEVER:
                steps[state], queue[tail] = 1, state
                tail += 1
            elif graph.is_open[edge]:
                successor = graph.successor[edge]
                source[edge], previous[edge] = state, last_into[successor]
                last_into[successor] = edge

    while head < tail < n_states:
        state = queue[head]
        head += 1
        edge = last_into[state]
        while edge >= 0:
            if steps[source[edge]] == NEVER:
                steps[source[edge]], queue[tail] = steps[state] + 1, source[edge]
                tail += 1
            edge = previous[edge]
    return steps
