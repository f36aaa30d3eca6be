"""A model's Bellman equations, in the form that every method of solving works on."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.graph import Graph
from tabq_engine.mdp import CONTINUES, Floats, Ints, Mdp, acting_states, legal_actions
from tabq_engine.native.compiler import compiled_unless_small, kernel
from tabq_engine.turns import give_way

# Indices are unsigned in compiled loops, which spares numba its test for a negative one.
Indices = NDArray[np.uint32]
_ONE, _TWO = np.uint64(1), np.uint64(2)

NO_ACTION = -1  # in a policy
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

    def look_ahead(self, values: Floats, q: Floats | None = None) -> tuple[Floats, Floats]:
        """Every Q-value, as [states, actions], and each state's best, one step before `values`.

        The Q-values go into `q` if it is given.
        """
        q = np.empty((self.n_states, self.n_actions)) if q is None else q
        best = np.empty(self.n_states)
        _look_ahead(self, values, q, best)
        return q, best


def equations_of(mdp: Mdp, discount: float) -> Equations:
    """A model's equations. Where nothing ends, they share its arrays."""
    give_way()
    first, successor = mdp.first.view(np.uint32), mdp.next_state.view(np.uint32)
    legal = legal_actions(mdp).ravel()
    reward = np.full(len(legal), -math.inf)
    reward[legal] = np.add.reduceat(mdp.probability * mdp.reward, mdp.first[:-1][legal])
    give_way()
    # A state with no action is worth nothing, as if its first one ended the episode for free.
    reward[:: mdp.n_actions][~acting_states(mdp)] = 0
    weight = mdp.probability * (mdp.ending == CONTINUES) if mdp.ending.any() else mdp.probability
    return Equations(mdp.n_actions, first, successor, weight, reward, float(discount))


@kernel
def backup(equations: Equations, values: Floats, pair: int) -> float:
    """r(s, a) + γ · Σ p(s′ | s, a) · V(s′).

    Two terms are taken at a time. Most pairs have few, and a plain loop is a third slower.
    """
    weight, successor, index = equations.weight, equations.successor, np.uint64(pair)
    term, end = np.uint64(equations.first[index]), np.uint64(equations.first[index + _ONE])
    even = odd = 0.0
    while term + _ONE < end:
        even += weight[term] * values[successor[term]]
        odd += weight[term + _ONE] * values[successor[term + _ONE]]
        term += _TWO
    if term < end:
        even += weight[term] * values[successor[term]]
    value: float = equations.reward[index] + equations.discount * (even + odd)
    return value


@compiled_unless_small
def _look_ahead(equations: Equations, values: Floats, q: Floats, best: Floats) -> None:
    for state in range(len(best)):
        highest = -math.inf
        for action in range(equations.n_actions):
            value = backup(equations, values, state * equations.n_actions + action)
            q[state, action] = value
            highest = value if value > highest else highest
        best[state] = highest


class PolicyEquations:
    """The equations of one policy after another. Rows that stay the same aren't copied again."""

    def __init__(self, equations: Equations) -> None:
        n_states, most_terms = equations.n_states, len(equations.weight)
        self._equations = equations
        self._copied = np.full(n_states, NO_ACTION, np.int32)
        self._chain = Equations(
            n_actions=1,
            first=np.zeros(n_states + 1, np.uint32),
            successor=np.empty(most_terms, np.uint32),  # memory that isn't touched costs nothing
            weight=np.empty(most_terms),
            reward=np.zeros(n_states),
            discount=equations.discount,
        )

    def of(self, policy: Ints) -> Equations:
        """The equations of each state's chosen action alone, which hold until the next call."""
        chain = self._chain
        _copy_rows(self._equations, policy, self._copied, chain)
        size = chain.first[-1]
        return chain._replace(successor=chain.successor[:size], weight=chain.weight[:size])


@compiled_unless_small
def _copy_rows(equations: Equations, policy: Ints, copied: Ints, chain: Equations) -> None:
    size = old_first = np.uint64(0)
    for state in range(len(policy)):
        old_end = np.uint64(chain.first[state + 1])
        if policy[state] == copied[state] and size == old_first:
            size = old_end
        elif policy[state] != NO_ACTION:
            pair = state * equations.n_actions + policy[state]
            chain.reward[state] = equations.reward[pair]
            term, end = np.uint64(equations.first[pair]), np.uint64(equations.first[pair + 1])
            while term < end:
                chain.successor[size] = equations.successor[term]
                chain.weight[size] = equations.weight[term]
                size, term = size + _ONE, term + _ONE
        chain.first[state + 1], copied[state], old_first = size, policy[state], old_end
