"""The Markov chain that a policy makes of a model."""

import numpy as np

from tabq_engine.mdp import CONTINUES, Ints, Mdp
from tabq_engine.native.compiler import compiled_unless_small

_UNSEEN = -1


@compiled_unless_small
def follow(mdp: Mdp, policy: Ints) -> tuple[Mdp, Ints]:
    """The states that the policy can reach, as an MDP with one action, and their old numbers.

    The new numbers rise with the distance from a start. An outcome that ends the episode stays in
    its own state, since the state that it enters may be no part of the chain.
    """
    new_number, states = np.empty(mdp.n_states, np.int32), np.empty(mdp.n_states, np.int32)
    count = 0
    for state in range(mdp.n_states):
        new_number[state] = _UNSEEN
        if mdp.start[state] > 0:
            new_number[state], states[count] = count, state
            count += 1

    first = np.empty(mdp.n_states + 1, np.int32)
    index = size = 0
    while index < count:  # breadth first, with `states` as the queue
        pair = states[index] * mdp.n_actions + policy[states[index]]
        for outcome in range(mdp.first[pair], mdp.first[pair + 1]):
            successor = mdp.next_state[outcome]
            if mdp.ending[outcome] == CONTINUES and new_number[successor] == _UNSEEN:
                new_number[successor], states[count] = count, successor
                count += 1
        first[index] = size
        size += mdp.first[pair + 1] - mdp.first[pair]
        index += 1
    first[count] = size

    next_state, ending = np.empty(size, np.int32), np.empty(size, np.uint8)
    probability, reward = np.empty(size, np.float64), np.empty(size, np.float64)
    start = np.empty(count, np.float64)
    for index in range(count):
        start[index] = mdp.start[states[index]]
        pair = states[index] * mdp.n_actions + policy[states[index]]
        for new in range(first[index], first[index + 1]):
            old = mdp.first[pair] + new - first[index]
            successor, ending[new] = mdp.next_state[old], mdp.ending[old]
            next_state[new] = new_number[successor] if ending[new] == CONTINUES else index
            probability[new], reward[new] = mdp.probability[old], mdp.reward[old]
    outcomes = first[: count + 1], next_state, probability, reward, ending
    return Mdp(count, 1, *outcomes, start, mdp.has_goals, mdp.max_steps), states[:count]
