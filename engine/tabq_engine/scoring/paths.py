"""One route that a policy takes, for people to look at."""

from collections.abc import Callable

import numpy as np

from tabq_engine.graph import NEVER, graph_of, steps_to, steps_to_ending
from tabq_engine.mdp import CONTINUES, ENDS, GOAL, Ints, Mdp, has_endings
from tabq_engine.scoring.chains import follow
from tabq_engine.turns import give_way

LONGEST_PATH = 100_000
_AS_LIKELY = 1 - 1e-9  # of the highest chance, since equal chances differ by rounding

Choices = Callable[[int], list[int]]  # for a state, which of its outcomes will do, counted from 0


def trace_path(mdp: Mdp, policy: Ints, loops: bool) -> tuple[list[int], list[int]]:
    """The states from the likeliest start to an ending or into a loop, and that loop.

    It heads for a loop if the policy has one, and otherwise for a goal or any ending. Where moves
    are random, it keeps to each step's likeliest outcomes once those alone can get there. Until
    then, it takes the likeliest that comes closer.
    """
    state, choices = int(mdp.start.argmax()), None
    if has_endings(mdp):
        state, choices = _start_and_choices(mdp, policy, loops)

    place_in_path: dict[int, int] = {}
    while state not in place_in_path and len(place_in_path) < LONGEST_PATH:
        give_way()
        place_in_path[state] = len(place_in_path)
        pair = state * mdp.n_actions + policy[state]
        outcomes = range(mdp.first[pair], mdp.first[pair + 1])
        candidates = [outcomes[choice] for choice in choices(state)] if choices else outcomes
        outcome = max(candidates, key=lambda candidate: mdp.probability[candidate])
        state = int(mdp.next_state[outcome])
        if mdp.ending[outcome] != CONTINUES:
            return [*place_in_path, state], []
    path = list(place_in_path)
    return path, path[place_in_path.get(state, len(path)) :]


def _start_and_choices(mdp: Mdp, policy: Ints, loops: bool) -> tuple[int, Choices]:
    """The likeliest start that can lead where the path should, and the steps that come closer."""
    chain, states = follow(mdp, policy)
    goes_on = chain.ending == CONTINUES
    stuck = steps_to_ending(chain, ENDS) == NEVER
    if loops or stuck.all():
        targets = goes_on & stuck[chain.next_state]
    else:
        targets = chain.ending == (GOAL if (chain.ending == GOAL).any() else ENDS)
    graph = graph_of(chain)
    steps = steps_to(graph, targets)
    highest = np.maximum.reduceat(chain.probability, chain.first[:-1])
    is_likeliest = chain.probability >= _AS_LIKELY * np.repeat(highest, np.diff(chain.first))
    likely_steps = steps_to(graph._replace(is_open=goes_on & is_likeliest), targets & is_likeliest)
    number_in_chain = np.empty(mdp.n_states, np.int32)
    number_in_chain[states] = np.arange(len(states))

    def choices(state: int) -> list[int]:
        here = number_in_chain[state]
        outcomes = range(chain.first[here], chain.first[here + 1])
        needs_luck = likely_steps[here] == NEVER
        distance = steps if needs_luck else likely_steps
        return [
            choice
            for choice, outcome in enumerate(outcomes)
            if needs_luck or is_likeliest[outcome]
            if targets[outcome] or distance[chain.next_state[outcome]] < distance[here]
        ]

    return int(states[np.argmax(chain.start * (steps != NEVER))]), choices
