"""Choosing among equally good actions, so that a policy doesn't idle where it could finish."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tabq_engine.graph import NEVER, Graph, graph_of, steps_to
from tabq_engine.mdp import (
    CONTINUES,
    GOAL,
    Flags,
    Floats,
    Ints,
    Mdp,
    acting_states,
    greedy,
    legal_actions,
    outcome_counts,
)
from tabq_engine.turns import give_way

_TIE = 1e-13  # relative to a value


def best_policy(mdp: Mdp, q: Floats, scale: float) -> Ints:
    """In each state a best action, which heads for a goal or an ending if any does; else -1."""
    best = q[np.arange(mdp.n_states), greedy(q)]
    margin = _TIE * (abs(np.where(np.isfinite(best), best, 0)) + scale)
    policy = heading_for_an_ending(mdp, q >= (best - margin)[:, None], abs(best) <= margin)
    policy[~acting_states(mdp)] = -1
    return policy


def heading_for_an_ending(mdp: Mdp, allowed: Flags, is_spent: Flags | None = None) -> Ints:
    """Of each state's allowed actions, one toward a goal, or else any ending, or else the first.

    A state that `is_spent` has nothing left to earn. In a model that marks no endings, such states
    take their place.
    """
    give_way()
    allowed = allowed & legal_actions(mdp)
    policy, counts = greedy(allowed), np.diff(mdp.first)
    undecided = np.count_nonzero(allowed, axis=1) > 1
    usable = np.repeat(allowed.ravel(), counts)
    graph = graph_of(mdp)
    graph = graph._replace(is_open=graph.is_open & usable)

    def kinds_of_target() -> Iterator[Flags]:
        yield mdp.ending == GOAL
        yield mdp.ending != CONTINUES
        if is_spent is not None and undecided.any():
            yield is_spent[mdp.next_state]

    for is_target in kinds_of_target():
        targets = usable & is_target
        if not (undecided.any() and targets.any()):
            continue
        give_way()
        steps = steps_to(graph, targets)
        give_way()
        states = np.flatnonzero(undecided & (steps != NEVER))
        policy[states] = greedy(_chances_to_come_closer(mdp, graph, targets, steps, states))
        undecided[states] = False
    return policy


def _chances_to_come_closer(
    mdp: Mdp, graph: Graph, targets: Flags, steps: Ints, states: NDArray[np.intp]
) -> Floats:
    """For some states and each action: the chance to take a target, or an open edge toward one."""
    is_asked = np.zeros(mdp.n_states, np.bool_)
    is_asked[states] = True
    outcomes = np.flatnonzero(np.repeat(is_asked, np.diff(graph.first)))
    give_way()
    counts = outcome_counts(mdp)[states]
    pairs = np.repeat(np.arange(counts.size), counts.ravel())  # numbered among those asked for
    own_steps = steps[states][pairs // mdp.n_actions]
    give_way()
    is_closer = graph.is_open[outcomes] & (steps[mdp.next_state[outcomes]] < own_steps)
    give_way()
    chances = mdp.probability[outcomes] * (targets[outcomes] | is_closer)
    give_way()
    return np.bincount(pairs, chances, counts.size).reshape(counts.shape).astype(np.float64)
