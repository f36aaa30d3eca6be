"""One route that a policy takes, for people to look at."""

import numpy as np

from tabq_engine.graph import NEVER, graph_of, steps_to, steps_to_ending
from tabq_engine.mdp import CONTINUES, ENDS, GOAL, Ints, Mdp
from tabq_engine.scoring.chains import follow

LONGEST_PATH = 100_000


def trace_path(mdp: Mdp, policy: Ints, loops: bool) -> tuple[list[int], list[int]]:
    """The states from the likeliest start to an ending or into a loop, and that loop.

    Where moves are random, each step takes the likeliest outcome that comes closer: to a loop
    if the policy has one, and otherwise to a goal or any ending.
    """
    chain, states = follow(mdp, policy)
    goes_on = chain.ending == CONTINUES
    stuck = steps_to_ending(chain, ENDS) == NEVER
    if stuck.all():
        targets = goes_on
    elif loops:
        targets = goes_on & stuck[np.where(goes_on, chain.next_state, 0)]
    else:
        targets = chain.ending == (GOAL if (chain.ending == GOAL).any() else ENDS)
    steps = steps_to(graph_of(chain), targets)

    def comes_closer(outcome: int) -> bool:
        nearer = goes_on[outcome] and steps[chain.next_state[outcome]] < steps[state]
        return bool(targets[outcome] or nearer)

    state = int(np.argmax(chain.start * (steps != NEVER)))
    visited: dict[int, int] = {}  # each state's place in the path
    while state not in visited and len(visited) < LONGEST_PATH:
        visited[state] = len(visited)
        choices = filter(comes_closer, range(chain.first[state], chain.first[state + 1]))
        outcome = max(choices, key=lambda choice: chain.probability[choice])
        if not goes_on[outcome]:
            pair = states[state] * mdp.n_actions + policy[states[state]]
            entered = mdp.next_state[mdp.first[pair] + outcome - chain.first[state]]
            return [*states[list(visited)].tolist(), int(entered)], []
        state = int(chain.next_state[outcome])
    path = states[list(visited)].tolist()
    return path, path[visited.get(state, len(path)) :]
