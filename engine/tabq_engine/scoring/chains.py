"""The Markov chain that a policy makes of a world, and what it earns."""

import math
from typing import Any, NamedTuple

import numpy as np

from tabq_engine.graph import NEVER
from tabq_engine.mdp import CONTINUES, GOAL, Floats, Ints, Mdp
from tabq_engine.native.compiler import compiled, kernel
from tabq_engine.native.random import INCREMENT, scramble

_DUST = 1e-24  # a probability that can't show in ten digits
_FADED = 1e-15  # a discount's power past which rewards are lost in rounding
_LINK = np.dtype([("source", "u4"), ("target", "u4"), ("probability", "f8")])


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
    """Push the start distribution forward a step at a time, and add up each state's share.

    `follow` numbers states by their distance from a start, so the mass stays in a window, and
    each step is one plain loop over that window's links. The totals may take `work` links, and
    the value `overtime` more past the step limit.
    """
    size, links = chain.n_states, np.empty(len(chain.reward), _LINK)
    lowest, highest = np.empty(size, np.int32), np.empty(size, np.int32)
    _link(chain, links, lowest, highest)
    mass, arriving = np.empty(size, np.float64), np.empty(size + 1, np.float64)
    visits, discounted_visits = np.empty(size, np.float64), np.empty(size, np.float64)
    for state in range(size):
        arriving[state], visits[state], discounted_visits[state] = chain.start[state], 0.0, 0.0

    low, high, step, weight = 0, size, 0, 1.0
    while True:
        while low < high and arriving[low] <= _DUST:
            arriving[low], low = 0, low + 1
        while low < high and arriving[high - 1] <= _DUST:
            arriving[high - 1], high = 0, high - 1
        counts = 1.0 if step < chain.max_steps else 0.0
        if low == high or work <= 0 or not (counts or weight > _FADED):
            break
        for at in range(np.uint64(low), np.uint64(high)):  # unsigned, so that it is vectorised
            mass[at], arriving[at] = arriving[at] if arriving[at] > _DUST else 0.0, 0.0
            visits[at] += mass[at] * counts
            discounted_visits[at] += mass[at] * weight
        for at in range(np.uint64(chain.first[low]), np.uint64(chain.first[high])):
            arriving[links[at].target] += mass[links[at].source] * links[at].probability
        work -= chain.first[high] - chain.first[low] + abs(low - lowest[low])
        low, high = min(lowest[low], highest[high - 1] + 1), highest[high - 1] + 1
        step, weight = step + 1, weight * discount if weight > _DUST else 0.0
        work = overtime if step == chain.max_steps else work

    reward = success = steps = value = stuck = turnover = 0.0
    for state in range(size):
        for outcome in range(chain.first[state], chain.first[state + 1]):
            chance, pays = chain.probability[outcome], chain.reward[outcome]
            reward += visits[state] * chance * pays
            turnover += visits[state] * chance * abs(pays)
            success += visits[state] * chance * (chain.ending[outcome] == GOAL)
            value += discounted_visits[state] * chance * pays
        steps += visits[state]
        stuck += arriving[state] * (to_ending[state] == NEVER)
    if abs(reward) < 1e-13 * turnover:  # what is left of a sum that should cancel
        reward = 0.0
    reward = math.nan if low < high and step < chain.max_steps else reward
    value = math.nan if low < high and weight > _FADED else value
    return Totals(reward, success, steps, value, stuck)


@kernel
def _link(chain: Mdp, links: Any, lowest: Ints, highest: Ints) -> None:
    """Endings link to one place past the last state.

    `highest` is the highest successor of a state or any before it; `lowest`, of any from it on.
    """
    top, bottom = -1, np.int64(chain.n_states)
    for state in range(chain.n_states):
        for outcome in range(chain.first[state], chain.first[state + 1]):
            link, ends = links[outcome], chain.ending[outcome] != CONTINUES
            link.source, link.probability = state, chain.probability[outcome]
            link.target = chain.n_states if ends else chain.next_state[outcome]
            top = top if ends else max(top, chain.next_state[outcome])
        highest[state] = top
    for state in range(chain.n_states - 1, -1, -1):
        for outcome in range(chain.first[state], chain.first[state + 1]):
            target = np.int64(links[outcome].target)
            bottom = target if target < bottom else bottom
        lowest[state] = bottom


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
