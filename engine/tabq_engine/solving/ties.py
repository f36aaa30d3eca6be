"""Choosing among equally good actions, so that a policy doesn't idle where it could finish."""

import numpy as np

from tabq_engine.graph import NEVER, graph_of, steps_to
from tabq_engine.mdp import CONTINUES, ENDS, GOAL, Flags, Floats, Ints, Mdp, acting_states, greedy
from tabq_engine.native.compiler import compiled

_TIE = 1e-13  # relative to a value


def best_policy(mdp: Mdp, q: Floats, scale: float) -> Ints:
    """In each state a best action, which heads for a goal or an ending if any does; else -1."""
    policy = greedy(q)
    best = q[np.arange(mdp.n_states), policy]
    if mdp.ending.any() or not np.isfinite(best).all():
        margin = _TIE * (abs(np.nan_to_num(best)) + scale)
        with np.errstate(over="ignore"):
            policy = heading_for_an_ending(mdp, q >= (best - margin)[:, None])
    policy[~acting_states(mdp)] = -1
    return policy


def heading_for_an_ending(mdp: Mdp, allowed: Flags) -> Ints:
    """Of each state's allowed actions, one toward a goal, or else any ending, or else the first."""
    counts = np.diff(mdp.first)
    allowed = allowed & (counts > 0).reshape(allowed.shape)
    policy = greedy(allowed)
    usable = np.repeat(allowed.ravel(), counts)
    graph = graph_of(mdp)
    graph = graph._replace(is_open=graph.is_open & usable)

    undecided = np.count_nonzero(allowed, axis=1) > 1
    for ending in (GOAL, ENDS):
        targets = usable & (mdp.ending >= ending)
        if undecided.any() and targets.any():
            steps = steps_to(graph, targets)
            _head_for(mdp, targets, usable, steps, undecided, policy)
            undecided &= steps == NEVER
    return policy


@compiled
def _head_for(
    mdp: Mdp, targets: Flags, usable: Flags, steps: Ints, undecided: Flags, policy: Ints
) -> None:
    """In each undecided state, take the action that is likeliest to come closer to a target."""
    for state in range(mdp.n_states):
        if not undecided[state]:
            continue
        best_chance = 0.0
        for action in range(mdp.n_actions):
            pair, chance = state * mdp.n_actions + action, 0.0
            for outcome in range(mdp.first[pair], mdp.first[pair + 1]):
                goes_on = usable[outcome] and mdp.ending[outcome] == CONTINUES
                if targets[outcome] or (goes_on and steps[mdp.next_state[outcome]] < steps[state]):
                    chance += mdp.probability[outcome]
            if chance > best_chance:
                policy[state], best_chance = action, chance
