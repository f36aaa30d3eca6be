"""Which states lead where, whatever the probabilities."""

import numpy as np

from tabq_engine.mdp import CONTINUES, GOAL, Flags, Ints, Mdp
from tabq_engine.native.compiler import compiled

NEVER = np.iinfo(np.int32).max


@compiled
def reachable(mdp: Mdp) -> Ints:
    """The states that an episode can be in, nearest to a start first."""
    seen = np.empty(mdp.n_states, np.bool_)
    queue = np.empty(mdp.n_states, np.int32)
    head = tail = 0
    for state in range(mdp.n_states):
        seen[state] = mdp.start[state] > 0
        queue[tail] = state
        tail += seen[state]
    while head < tail:
        pair = queue[head] * mdp.n_actions
        head += 1
        for outcome in range(mdp.first[pair], mdp.first[pair + mdp.n_actions]):
            successor = mdp.next_state[outcome]
            if mdp.ending[outcome] == CONTINUES and not seen[successor]:
                seen[successor] = True
                queue[tail] = successor
                tail += 1
    return queue[:tail]


@compiled
def steps_to(mdp: Mdp, targets: Flags, allowed: Flags) -> Ints:
    """Each state's fewest steps, by allowed pairs, to take a target outcome; or NEVER."""
    # Each state's incoming outcomes form a linked list, which takes one pass to build.
    latest = np.empty(mdp.n_states, np.int32)
    earlier = np.empty(len(targets), np.int32)
    source = np.empty(len(targets), np.int32)
    steps = np.empty(mdp.n_states, np.int32)
    queue = np.empty(mdp.n_states, np.int32)
    for state in range(mdp.n_states):
        latest[state], steps[state] = -1, NEVER
    head = tail = 0
    for state in range(mdp.n_states):
        for pair in range(state * mdp.n_actions, (state + 1) * mdp.n_actions):
            for outcome in range(mdp.first[pair], mdp.first[pair + allowed[pair]]):
                if targets[outcome] and steps[state] == NEVER:
                    steps[state], queue[tail] = 1, state
                    tail += 1
                elif mdp.ending[outcome] == CONTINUES:
                    earlier[outcome], source[outcome] = latest[mdp.next_state[outcome]], state
                    latest[mdp.next_state[outcome]] = outcome
    while head < tail:
        state = queue[head]
        head += 1
        outcome = latest[state]
        while outcome >= 0:
            if steps[source[outcome]] == NEVER:
                steps[source[outcome]], queue[tail] = steps[state] + 1, source[outcome]
                tail += 1
            outcome = earlier[outcome]
    return steps


@compiled
def action_toward(mdp: Mdp, targets: Flags, allowed: Flags, steps: Ints, policy: Ints) -> None:
    """Where a target is in reach, set the allowed action likeliest to come closer to one."""
    for state in range(mdp.n_states):
        best = 0.0
        for action in range(mdp.n_actions if steps[state] != NEVER else 0):
            pair, chance = state * mdp.n_actions + action, 0.0
            for outcome in range(mdp.first[pair], mdp.first[pair + allowed[pair]]):
                closer = not mdp.ending[outcome] and steps[mdp.next_state[outcome]] < steps[state]
                chance += mdp.probability[outcome] * (targets[outcome] or closer)
            if chance > best:
                policy[state], best = action, chance


def steps_to_ending(mdp: Mdp, ending: int) -> Ints:
    """Each state's fewest steps to any ending (ENDS) or to a goal (GOAL); or NEVER."""
    return steps_to(mdp, mdp.ending >= ending, np.ones(len(mdp.first) - 1, np.bool_))


def route_length(mdp: Mdp) -> int:
    """The shortest route to a goal from the farthest start that has one; 0 if none has."""
    steps = steps_to_ending(mdp, GOAL)[mdp.start > 0]
    return int(steps[steps != NEVER].max(initial=0))
