"""The Markov chain that a policy makes of a world, and what it earns."""

import math
from typing import NamedTuple

import numpy as np

from tabq_server.engine.compiler import compiled
from tabq_server.engine.generator import INCREMENT, scramble
from tabq_server.engine.graph import NEVER
from tabq_server.engine.mdp import CONTINUES, GOAL, Floats, Ints, Mdp

# Less probability than these can't show in ten digits: in one state, and in all together.
_DUST, _SPENT = 1e-30, 1e-18


class Totals(NamedTuple):
    """NaN where the work allowed wasn't enough."""

    reward: float
    success: float
    steps: float
    value: float
    stuck: float  # the chance of having come where no ending can be reached


@compiled
def follow(mdp: Mdp, policy: Ints) -> tuple[Mdp, Ints]:
    """The states that the policy can reach, as an MDP with one action, and their old numbers.

    An ending keeps the old number of the state that it enters.
    """
    number, states = np.empty(mdp.n_states, np.int32), np.empty(mdp.n_states, np.int32)
    count = size = 0
    for state in range(mdp.n_states):
        number[state], states[count] = count if mdp.start[state] > 0 else -1, state
        count += mdp.start[state] > 0
    first, index = np.empty(mdp.n_states + 1, np.int32), 0
    while index < count:
        pair = states[index] * mdp.n_actions + policy[states[index]]
        for outcome in range(mdp.first[pair], mdp.first[pair + 1]):
            successor = mdp.next_state[outcome]
            if mdp.ending[outcome] == CONTINUES and number[successor] < 0:
                number[successor], states[count] = count, successor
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
        shift = mdp.first[states[index] * mdp.n_actions + policy[states[index]]] - first[index]
        for new in range(first[index], first[index + 1]):
            successor, ending[new] = mdp.next_state[new + shift], mdp.ending[new + shift]
            next_state[new] = successor if ending[new] else number[successor]
            probability[new], reward[new] = mdp.probability[new + shift], mdp.reward[new + shift]
    outcomes = first[: count + 1], next_state, probability, reward, ending
    return Mdp(count, 1, *outcomes, start, mdp.has_goals, mdp.max_steps), states[:count]


@compiled
def propagate(chain: Mdp, to_ending: Ints, discount: float, work: int, overtime: int) -> Totals:
    """Push the start distribution forward a step at a time, through the states that it occupies.

    The totals may take `work` outcomes, and the value `overtime` more past the step limit.
    """
    size = chain.n_states
    mass, occupied = np.empty(2 * size, np.float64), np.empty(2 * size + 1, np.int32)
    now, then, count = 0, size, size  # the two halves of those arrays take turns
    for state in range(size):
        mass[state], mass[size + state], occupied[state] = chain.start[state], 0.0, state
    reward = success = steps = value = turnover = 0.0
    step, weight, alive = 0, 1.0, 1.0
    while alive > _SPENT and work > 0 and (step < chain.max_steps or weight * alive > _SPENT):
        earned = won = surviving = 0.0
        reached = 0
        for place in range(count):
            state = occupied[now + place]
            here, mass[now + state] = mass[now + state], 0.0
            last = chain.first[state + 1] if here > _DUST else chain.first[state]
            work -= last - chain.first[state]
            for outcome in range(chain.first[state], last):
                flow = here * chain.probability[outcome]
                earned += flow * chain.reward[outcome]
                if chain.ending[outcome] == CONTINUES and flow > 0:
                    successor = chain.next_state[outcome]
                    if mass[then + successor] == 0:
                        occupied[then + reached] = successor
                        reached += 1
                    mass[then + successor] += flow
                    surviving += flow
                elif chain.ending[outcome] == GOAL:
                    won += flow
        if step < chain.max_steps:
            reward, success, steps = reward + earned, success + won, steps + alive
            turnover += abs(earned)
        value += weight * earned
        now, then, count, alive, weight = then, now, reached, surviving, weight * discount
        step += 1
        if step == chain.max_steps:
            work = overtime
    if abs(reward) < 1e-13 * turnover:  # what is left of a sum that should cancel
        reward = 0.0
    if alive > _SPENT and step < chain.max_steps:
        reward = math.nan
    stuck = 0.0
    for state in range(size):
        stuck += mass[now + state] if to_ending[state] == NEVER else 0.0
    return Totals(reward, success, steps, math.nan if weight * alive > _SPENT else value, stuck)


@compiled
def roll_out(chain: Mdp, seed: int, results: Floats, work: int) -> int:
    """Play episodes into rows of (reward, success, steps). Returns how many: ten at least."""
    for episode in range(len(results)):
        if work <= 0 and episode >= 10:
            return episode
        counter = scramble(np.uint64(seed * len(results) + episode) + INCREMENT)
        state, luck = 0, scramble(counter) / 2.0**64
        while luck >= chain.start[state] and state < chain.n_states - 1:
            luck -= chain.start[state]
            state += 1
        reward, steps, ending = 0.0, 0, np.uint8(CONTINUES)
        while steps < chain.max_steps and ending == CONTINUES:
            counter += INCREMENT
            outcome, luck = np.int64(chain.first[state]), scramble(counter) / 2.0**64
            while luck >= chain.probability[outcome] and outcome < chain.first[state + 1] - 1:
                luck -= chain.probability[outcome]
                outcome += 1
            reward, steps = reward + chain.reward[outcome], steps + 1
            state, ending = chain.next_state[outcome], chain.ending[outcome]
        results[episode, 0], results[episode, 1], results[episode, 2] = (
            reward,
            ending == GOAL,
            steps,
        )
        work -= steps
    return len(results)
