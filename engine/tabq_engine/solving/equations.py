"""A model's Bellman equations, in the form that every method of solving works on."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.graph import Graph
from tabq_engine.mdp import CONTINUES, Floats, Ints, Mdp, acting_states
from tabq_engine.native.compiler import compiled, kernel

# Indices are unsigned in compiled loops, which spares numba its test for a negative one.
Indices = NDArray[np.uint32]

ROUNDING = 8 * float(np.finfo(np.float64).eps)  # the relative error of one backup


class Equations(NamedTuple):
    """Q(pair) = reward[pair] + discount · Σ weight · V(successor), and V = max Q.

    A pair's terms are the entries from `first[pair]` up to `first[pair + 1]`. Their weights sum to
    its chance of going on. With one action these are the linear equations of a policy's values.
    """

    n_actions: int
    first: Indices
    successor: Indices
    weight: Floats
    reward: Floats  # -inf for an illegal pair
    discount: float

    @property
    def n_states(self) -> int:
        """How many values there are to find."""
        return len(self.reward) // self.n_actions

    @property
    def size(self) -> int:
        """The work of backing up every pair once."""
        return len(self.weight) + len(self.reward)

    def graph(self) -> Graph:
        """Which state's value depends on which."""
        first = self.first[:: self.n_actions].astype(np.int32)
        return Graph(first, self.successor.view(np.int32), self.weight > 0)

    def sources(self) -> Ints:
        """The state that each term belongs to."""
        counts = np.diff(self.first[:: self.n_actions])
        return np.repeat(np.arange(self.n_states, dtype=np.int32), counts)

    def look_ahead(self, values: Floats) -> tuple[Floats, Floats]:
        """Every Q-value, as [states, actions], and each state's best, one step before `values`."""
        q, best = np.empty((self.n_states, self.n_actions)), np.empty(self.n_states)
        _look_ahead(self, values, q, best)
        return q, best

    def of_policy(self, policy: Ints) -> "Equations":
        """The equations of each state's chosen action alone. A negative choice has no terms."""
        return _of_policy(self, policy)


def equations_of(mdp: Mdp, discount: float) -> Equations:
    """A model's equations. Where nothing ends, they share its arrays."""
    first, successor = mdp.first.view(np.uint32), mdp.next_state.view(np.uint32)
    reward = np.empty(mdp.n_states * mdp.n_actions)
    _expect(first, mdp.probability, mdp.reward, reward)
    # A state with no action is worth nothing, as if its first action ended the episode for free.
    reward[:: mdp.n_actions][~acting_states(mdp)] = 0
    weight = mdp.probability * (mdp.ending == CONTINUES) if mdp.ending.any() else mdp.probability
    return Equations(mdp.n_actions, first, successor, weight, reward, float(discount))


@kernel
def backup(equations: Equations, values: Floats, pair: int) -> float:
    """r(s, a) + γ · Σ p(s′ | s, a) · V(s′)."""
    first, last = equations.first[np.uint32(pair)], equations.first[np.uint32(pair + 1)]
    onward = 0.0
    for index in range(np.int64(first), np.int64(last)):
        term = np.uint32(index)
        onward += equations.weight[term] * values[equations.successor[term]]
    value: float = equations.reward[np.uint32(pair)] + equations.discount * onward
    return value


@compiled
def _expect(first: Indices, probability: Floats, reward: Floats, expected: Floats) -> None:
    for pair in range(len(expected)):
        total = 0.0 if first[pair] < first[pair + 1] else -math.inf
        for outcome in range(np.int64(first[pair]), np.int64(first[pair + 1])):
            total += probability[np.uint32(outcome)] * reward[np.uint32(outcome)]
        expected[pair] = total


@compiled
def _look_ahead(equations: Equations, values: Floats, q: Floats, best: Floats) -> None:
    for state in range(len(best)):
        highest = -math.inf
        for action in range(equations.n_actions):
            value = backup(equations, values, state * equations.n_actions + action)
            q[state, action] = value
            highest = value if value > highest else highest
        best[state] = highest


@compiled
def _of_policy(equations: Equations, policy: Ints) -> Equations:
    n_states = len(policy)
    first, reward = np.empty(n_states + 1, np.uint32), np.empty(n_states, np.float64)
    size = np.int64(0)
    for state in range(n_states):
        first[state], reward[state] = size, 0.0
        if policy[state] >= 0:
            pair = np.uint32(state * equations.n_actions + policy[state])
            size += np.int64(equations.first[pair + 1] - equations.first[pair])
            reward[state] = equations.reward[pair]
    first[n_states] = size

    successor, weight = np.empty(size, np.uint32), np.empty(size, np.float64)
    for state in range(n_states):
        old = equations.first[state * equations.n_actions + policy[state]]
        for offset in range(np.int64(first[state + 1] - first[state])):
            source, target = np.uint32(old + offset), np.uint32(first[state] + offset)
            successor[target] = equations.successor[source]
            weight[target] = equations.weight[source]
    return Equations(1, first, successor, weight, reward, equations.discount)
