"""Outcomes in any order, and the one canonical Mdp that they make."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.mdp import Flags, Floats, Ints, Longs, Mdp
from tabq_engine.turns import give_way
from tabq_server import limits

LARGEST_REWARD = 1e100  # leaves room to sum and square rewards without overflow
REWARD_RULE = f"a finite number no larger than {LARGEST_REWARD:g}"


class Outcomes(NamedTuple):
    """The columns of an Mdp, with each outcome's pair written out so that they can be sorted."""

    pair: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    ending: NDArray[np.uint8]

    def take(self, which: Longs | Flags) -> "Outcomes":
        return Outcomes._make(column[which] for column in self)


def check_size(n_states: int, n_actions: int) -> None:
    """Refuse a world whose Q-table would be past the server's limits."""
    limits.STATES.check(n_states)
    limits.ACTIONS.check(n_actions)
    limits.TABLE_VALUES.check(n_states * n_actions)


def merged(outcomes: Outcomes) -> Outcomes:
    """Sorted by pair, next state, ending and reward, with equal outcomes made one."""
    give_way()
    order, is_repeat = _sorted_with_repeats(outcomes)
    give_way()
    distinct = outcomes.take(order[~is_repeat])
    repeats = np.flatnonzero(is_repeat)
    repeats_so_far = np.arange(1, len(repeats) + 1)
    np.add.at(distinct.probability, repeats - repeats_so_far, outcomes.probability[order[repeats]])
    return distinct._replace(reward=distinct.reward + 0.0)  # -0.0 would change the world's id


def _sorted_with_repeats(outcomes: Outcomes) -> tuple[Longs, Flags]:
    """The order that sorts the outcomes, and which of the sorted equal the one before."""
    key = outcomes.pair.astype(np.int64) << 32 | outcomes.next_state
    order = np.argsort(key, kind="stable")
    key = key[order]
    is_repeat = np.append(False, key[1:] == key[:-1])

    # Only the few that share a pair and a next state need the slow sort by the other columns. It
    # takes in the probability, so that the order of the input can't change how a sum is rounded.
    tied = np.flatnonzero(is_repeat | np.append(is_repeat[1:], False))
    ties = outcomes.take(order[tied])
    among_ties = np.lexsort((ties.probability, ties.reward, ties.ending, key[tied]))
    order[tied] = order[tied[among_ties]]
    ties = ties.take(among_ties)
    is_repeat[tied[1:]] &= (np.diff(ties.reward) == 0) & (np.diff(ties.ending) == 0)
    return order, is_repeat


def to_mdp(outcomes: Outcomes, n_actions: int, start: Floats, has_goals: bool) -> Mdp:
    """The Mdp of merged outcomes. Its step limit is left for `with_step_limit` to set."""
    give_way()
    pairs = np.arange(len(start) * n_actions + 1, dtype=np.int32)
    return Mdp(
        n_states=len(start),
        n_actions=n_actions,
        first=np.searchsorted(outcomes.pair, pairs).astype(np.int32),
        next_state=outcomes.next_state,
        probability=outcomes.probability,
        reward=outcomes.reward,
        ending=outcomes.ending,
        start=start / start.sum(),
        has_goals=has_goals,
        max_steps=0,
    )
