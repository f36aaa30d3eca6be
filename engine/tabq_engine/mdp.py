"""A finite model as arrays, which is the form that maps, tables and logs all take."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

# What an outcome does to the episode. A goal is an ending too, so `>= ENDS` covers both.
CONTINUES, ENDS, GOAL = 0, 1, 2


class Mdp(NamedTuple):
    """A finite MDP. The arrays are contiguous and writable, so each kernel compiles once.

    A pair is `state * n_actions + action`, and its outcomes are the entries from `first[pair]` up
    to `first[pair + 1]`. A pair with none is illegal. Every probability is above 0, a pair's sum
    to 1, and an outcome that enters a state with no legal action is an ending.
    """

    n_states: int
    n_actions: int
    first: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    ending: NDArray[np.uint8]
    start: Floats  # each state's chance of being the start
    has_goals: bool  # true also where no outcome reaches them
    max_steps: int


def outcome_counts(mdp: Mdp) -> Ints:
    """How many outcomes each action has, as [states, actions]."""
    return np.diff(mdp.first).reshape(mdp.n_states, mdp.n_actions)


def legal_actions(mdp: Mdp) -> Flags:
    """Which actions have an outcome, as [states, actions]."""
    return outcome_counts(mdp) > 0


def acting_states(mdp: Mdp) -> Flags:
    """The states that have a legal action."""
    return np.diff(mdp.first[:: mdp.n_actions]) > 0


def has_endings(mdp: Mdp) -> bool:
    """Whether episodes are meant to end, even if no goal is in reach."""
    return mdp.has_goals or bool(mdp.ending.any())


def is_deterministic(mdp: Mdp) -> bool:
    """Whether every action has one outcome."""
    return bool(outcome_counts(mdp).max() == 1)


class RewardRange(NamedTuple):
    """Of the outcomes that go on and of those that end; infinite where there are none."""

    worst_step: float
    best_step: float
    best_ending: float


def reward_range(mdp: Mdp) -> RewardRange:
    """The extreme rewards of single outcomes."""
    goes_on = mdp.ending == CONTINUES
    return RewardRange(
        float(mdp.reward.min(initial=np.inf, where=goes_on)),
        float(mdp.reward.max(initial=-np.inf, where=goes_on)),
        float(mdp.reward.max(initial=-np.inf, where=~goes_on)),
    )


def typical_reward(mdp: Mdp) -> float:
    """The size that tolerances are measured against: the median of each state's best reward.

    The largest would let one huge penalty, on an action that nobody takes, hide real differences.
    """
    firsts = mdp.first[: -1 : mdp.n_actions][acting_states(mdp)]
    sizes = abs(np.maximum.reduceat(mdp.reward, firsts))
    if sizes.any():
        return float(np.median(sizes[sizes > 0]))
    return float(abs(mdp.reward).min(initial=1, where=mdp.reward != 0))


def masked(mdp: Mdp, values: Floats | float) -> Floats:
    """Q-values as they are shown: -inf for an illegal action, zeros for a state with none."""
    return np.where(legal_actions(mdp), values, np.where(acting_states(mdp), -np.inf, 0.0)[:, None])


def greedy(q: Floats | Flags) -> Ints:
    """The first of each state's best actions, in one table or several."""
    return np.asarray(q.argmax(axis=-1), np.int32)


def with_ties_settled(q: Floats, policy: Ints | Longs) -> Floats:
    """A table in which the policy's action is the greedy one wherever it ties for the best.

    A solver chooses among equal actions so as to reach an ending, which its values alone don't
    show. In the table, NaN is a blank; in the policy, -1 is no action.
    """
    known = np.where(np.isfinite(q), q, -np.inf)
    states = np.flatnonzero((policy >= 0) & (policy != greedy(known)))
    if not len(states):
        return q
    best, chosen = known[states].max(axis=1), known[states, policy[states]]
    is_tie = np.isfinite(chosen) & np.isclose(chosen, best, rtol=1e-9, atol=1e-12)
    settled = q.copy()
    settled[states[is_tie], policy[states[is_tie]]] = np.nextafter(best[is_tie], np.inf)
    return settled
