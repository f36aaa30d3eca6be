"""A log's steps, and the counts that sum them up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabq_engine.mdp import CONTINUES, Flags, Floats, Ints, Mdp
from tabq_engine.turns import give_way


class Steps(NamedTuple):
    """Observed steps, episode by episode. Every state that a step goes on to has steps too."""

    n_states: int
    n_actions: int
    pair: Ints  # state * n_actions + action
    next_state: Ints
    reward: Floats
    ending: NDArray[np.uint8]
    episode: Ints  # never falls from one step to the next


class Counts(NamedTuple):
    """Steps grouped by outcome: one entry for each pair, next state and ending, in that order."""

    n_states: int
    n_actions: int
    pair: Ints
    next_state: Ints
    ending: NDArray[np.uint8]
    count: Floats  # type: ignore[assignment]
    reward: Floats  # the mean
    scatter: Floats  # the sum of the rewards' squared distances from their mean

    @property
    def state(self) -> Ints:
        """The state that each outcome leaves."""
        return self.pair // np.int32(self.n_actions)

    def to_mdp(self, start: Floats, has_goals: bool) -> Mdp:
        """The model that takes the counts as exact. Its step limit is left at 0."""
        first = np.searchsorted(self.pair, np.arange(self.n_states * self.n_actions + 1))
        return Mdp(
            n_states=self.n_states,
            n_actions=self.n_actions,
            first=first.astype(np.int32),
            next_state=self.next_state,
            probability=self.chances(),
            reward=self.reward,
            ending=self.ending,
            start=start,
            has_goals=has_goals,
            max_steps=0,
        )

    def by_pair(self, values: Floats) -> Floats:
        """Sum a value of each outcome, as [states, actions]."""
        sums = np.bincount(self.pair, values, self.n_states * self.n_actions)
        return np.asarray(sums, np.float64).reshape(self.n_states, self.n_actions)

    def by_state(self, values: Floats) -> Floats:
        """Sum a value of each outcome, for each state."""
        return np.asarray(np.bincount(self.state, values, self.n_states), np.float64)

    def tries(self) -> Floats:
        """How many steps each pair has, as [states, actions]."""
        return self.by_pair(self.count)

    def repeats(self) -> Floats:
        """Each pair's steps after its first, which are those that can show noise."""
        return np.maximum(self.tries() - 1, 0)

    def chances(self) -> Floats:
        """Each outcome's share of its pair's steps."""
        return share(self.count, self.tries().ravel()[self.pair])

    def returns(self, values: Floats, discount: float) -> Floats:
        """r + γ·V(s′) for each outcome."""
        onward: Floats = np.where(self.ending == CONTINUES, values[self.next_state], 0.0)
        return self.reward + discount * onward

    def has_random_moves(self) -> bool:
        """Whether some pair has more than one outcome."""
        return bool((np.diff(self.pair) == 0).any())

    def is_noiseless(self) -> bool:
        """Whether each pair always had the same outcome and the same reward."""
        return not (self.has_random_moves() or self.scatter.any())

    def replaced(self, states: Flags, other: "Counts") -> "Counts":
        """With another count of the same log in place of this one, in these states."""
        is_replaced = states[self.state]
        return self._replace(
            count=np.where(is_replaced, other.count, self.count),
            reward=np.where(is_replaced, other.reward, self.reward),
            scatter=np.where(is_replaced, other.scatter, self.scatter),
        )

    def of_policy(self, policy: Ints) -> "Counts":
        """Only the steps that took the policy's action."""
        agrees = self.pair % self.n_actions == policy[self.state]
        return self._replace(count=self.count * agrees, scatter=self.scatter * agrees)


class Counter:
    """Counts any part of a log, always over the same list of outcomes."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        key = (steps.pair.astype(np.int64) * steps.n_states + steps.next_state) * 3 + steps.ending
        _, self._first_step, self._outcome = np.unique(key, return_index=True, return_inverse=True)
        # Measured from the first of its kind, a reward that never varies has exactly no scatter.
        self._first_reward = steps.reward[self._first_step]
        self._offset = steps.reward - self._first_reward[self._outcome]

    def count(self, weight: Floats | Flags) -> Counts:
        """Count each step by its weight. An outcome whose steps have none has a count of 0."""
        give_way()
        steps, first, outcome = self._steps, self._first_step, self._outcome
        count = np.bincount(outcome, weight).astype(np.float64)
        mean = share(np.bincount(outcome, weight * self._offset), count)
        scatter = np.bincount(outcome, weight * (self._offset - mean[outcome]) ** 2)
        return Counts(
            n_states=steps.n_states,
            n_actions=steps.n_actions,
            pair=steps.pair[first],
            next_state=steps.next_state[first],
            ending=steps.ending[first],
            count=count,
            reward=self._first_reward + mean,
            scatter=scatter.astype(np.float64),
        )


def share(part: ArrayLike, whole: ArrayLike) -> Floats:
    """part / whole, or 0 where the whole is 0."""
    return np.asarray(np.divide(part, np.where(np.greater(whole, 0), whole, np.inf)))
