"""All that is kept of a log, from which any policy can be scored.

A policy that was chosen from some steps looks too good on those steps. So the episodes are dealt
into folds, and the cautious policy is chosen again without each fold. The fold's steps that took
that policy's action are the held-out steps. Dealing several times makes their counts steadier.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tabq_engine.logs.caution import choose
from tabq_engine.logs.chain import Chain
from tabq_engine.logs.counts import Counter, Counts, Steps
from tabq_engine.logs.loops import without_doubtful_loops
from tabq_engine.mdp import CONTINUES, Flags, Floats, Ints

_FOLDS, _DEALS = 3, 3
_LEAST_STRETCHES = 100  # a log of a few long episodes is cut into at least this many stretches


class Evidence(NamedTuple):
    counts: Counts  # of every step
    held_out: Counts  # of the steps whose action was chosen without them
    favoured: Flags  # by state and action: whether luck in the log may have led to choosing it
    starts_seen: int  # how many episodes the start distribution was counted from; 0 if it is given
    design_effect: float  # how much larger a variance is because an episode's steps are alike


def weigh(
    steps: Steps, start: Floats, starts_seen: int, caution: float, discount: float
) -> tuple[Evidence, Floats]:
    """A log's evidence, and the penalty on each pair's reward that makes a learner cautious."""
    counter = Counter(steps)
    counts = counter.count(np.ones(len(steps.pair)))
    favoured = np.zeros((steps.n_states, steps.n_actions), np.bool_)
    if counts.is_noiseless():  # there is no luck to pick, so nothing is doubted or held out
        evidence = Evidence(counts, counts, favoured, starts_seen, design_effect=1.0)
        return evidence, np.zeros(favoured.shape)

    counts = without_doubtful_loops(counts)
    stretch = _stretches(steps.episode)
    state, action = np.divmod(steps.pair, steps.n_actions)
    times_held_out = np.zeros(len(stretch))
    for in_fold in _folds(stretch):
        others = without_doubtful_loops(counter.count(~in_fold))
        policy = choose(others, caution, discount).policy
        times_held_out += in_fold & (action == policy[state])
        _mark(favoured, policy)
    held_out = counter.count(times_held_out / _DEALS)

    # The usual action needs no luck to be chosen, so a rule that keeps to it is scored as it is,
    # wherever the cautious policy departs from it.
    favoured[np.arange(steps.n_states), counts.tries().argmax(axis=1)] = False
    policy, penalty = choose(counts, caution, discount)
    _mark(favoured, policy)
    effect = _design_effect(steps, stretch, Chain(counts, discount), start)
    return Evidence(counts, held_out, favoured, starts_seen, effect), penalty


def _stretches(episode: Ints) -> Ints:
    """Number the runs of steps that are held out together: whole episodes, unless they are long."""
    longest = max(len(episode) // _LEAST_STRETCHES, 1)
    steps_into_episode = np.arange(len(episode)) - np.searchsorted(episode, episode)
    return np.cumsum(steps_into_episode % longest == 0, dtype=np.int32) - np.int32(1)


def _folds(stretch: Ints) -> Iterator[Flags]:
    """Which steps are in each fold of each deal."""
    random = np.random.default_rng(0)
    for _ in range(_DEALS):
        fold = (random.permutation(stretch[-1] + 1) % _FOLDS)[stretch]
        for number in range(_FOLDS):
            yield fold == number


def _mark(favoured: Flags, policy: Ints) -> None:
    states = np.flatnonzero(policy >= 0)
    favoured[states, policy[states]] = True


def _design_effect(steps: Steps, stretch: Ints, logged: Chain, start: Floats) -> float:
    """The variance of the logged behaviour's value by episodes, over that by single steps.

    It is above 1 where something that the state doesn't show lasts through an episode, as when
    some customers always pay more.
    """
    state = steps.pair // steps.n_actions
    onward = logged.discount * logged.values[steps.next_state] * (steps.ending == CONTINUES)
    residual = steps.reward + onward - logged.values[state]
    steps_in_state = logged.counts.by_state(logged.counts.count)
    influence = residual * logged.visits(start)[state] / steps_in_state[state]
    by_steps = float((influence**2).sum())
    by_episodes = float((np.bincount(stretch, influence) ** 2).sum())
    return max(by_episodes / by_steps, 1.0) if by_steps else 1.0
