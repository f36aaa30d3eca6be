"""Outcomes in any order, and the one canonical Mdp that they make."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.mdp import Flags, Floats, Ints, Longs, Mdp
from tabq_server import limits

LARGEST_REWARD = 1e100  # leaves room to sum and square rewards without overflow
REWARD_RULE = f"a finite number no larger than {LARGEST_REWARD:g}"


class Outcomes(NamedTuple):
    pair: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    ending: NDArray[np.uint8]

    def take(self, which: Longs | Flags) -> "Outcomes":
        return Outcomes._make(column[which] for column in self)


def check_size(n_states: int, n_actions: int) -> None:
    limits.STATES.check(n_states)
    limits.ACTIONS.check(n_actions)
    limits.TABLE_CELLS.check(n_states * n_actions)


def merged(outcomes: Outcomes) -> Outcomes:
    """Sorted by pair, successor, ending and reward, with equal outcomes made one."""
    key = outcomes.pair.astype(np.int64) << 32 | outcomes.next_state
    order = np.argsort(key, kind="stable")
    key = key[order]
    repeats = np.append(False, key[1:] == key[:-1])

    # Only the few with a successor in common need the slow sort. It takes in the probability, so
    # that the order of the input can't change how a sum is rounded.
    tied = np.flatnonzero(repeats | np.append(repeats[1:], False))
    rivals = outcomes.take(order[tied])
    rank = np.lexsort((rivals.probability, rivals.reward, rivals.ending, key[tied]))
    order[tied], rivals = order[tied[rank]], rivals.take(rank)
    repeats[tied[1:]] &= (np.diff(rivals.reward) == 0) & (np.diff(rivals.ending) == 0)

    distinct = outcomes.take(order[~repeats])
    extra = np.flatnonzero(repeats)
    np.add.at(
        distinct.probability, extra - np.arange(len(extra)) - 1, outcomes.probability[order[extra]]
    )
    return distinct._replace(reward=distinct.reward + 0.0)  # -0.0 would change the world's id


def to_mdp(outcomes: Outcomes, n_actions: int, start: Floats, has_goals: bool) -> Mdp:
    """The Mdp of merged outcomes. Its step limit is set later, as that depends on its routes."""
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
