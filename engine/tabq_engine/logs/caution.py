"""The policy that leaves what a log usually did only where the log gives good evidence.

This is policy iteration from the logged behaviour. It picks the action whose advantage over that
behaviour has the highest lower bound, so a rare action has to win by more than its luck could.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from tabq_engine.logs.chain import Chain
from tabq_engine.logs.counts import Counts
from tabq_engine.logs.loops import chain_of
from tabq_engine.logs.uncertainty import advantage_errors, q_values
from tabq_engine.mdp import Floats, Ints, greedy

_FALSE_ALARMS = 0.01  # the chance, in each state, that some action's bound is above the truth
_ROUNDS_THAT_MEASURE = 2  # errors are measured under the logged behaviour and the first policy
_MOST_ROUNDS = 30
_ROUNDING = 1e-8


class Choice(NamedTuple):
    policy: Ints  # -1 in a state with no steps
    penalty: Floats  # with these taken from each pair's reward, no other policy is better


def choose(counts: Counts, caution: float, discount: float) -> Choice:
    """The cautious policy. `caution` scales the bounds, so that 0 takes the counts as exact."""
    tried = counts.tries() > 0
    errors_allowed = caution * _bound_widths(counts.n_actions)[tried.sum(axis=1, keepdims=True)]
    chain, policy = Chain(counts, discount), None
    doubt = np.zeros(tried.shape)
    for number in range(_MOST_ROUNDS):
        if caution and number < _ROUNDS_THAT_MEASURE:
            doubt = errors_allowed * advantage_errors(counts, chain)
        q = np.where(tried, q_values(counts, chain), -np.inf)
        previous, policy = policy, _improved(policy, q, doubt)
        if previous is not None and (policy == previous).all():
            break
        steps = counts.of_policy(policy)
        chain = chain_of(steps, counts, discount)[0] if caution else Chain(steps, discount)

    assert policy is not None
    penalty = _penalties(counts, chain, policy, doubt) if caution else doubt
    return Choice(np.where(tried.any(axis=1), policy, np.int32(-1)), penalty)


def _bound_widths(n_actions: int) -> Floats:
    """How many standard errors a bound lies below its estimate, by the number of actions tried."""
    rivals = np.maximum(np.arange(n_actions + 1) - 1, 1)
    return np.array([-NormalDist().inv_cdf(tail) for tail in _FALSE_ALARMS / rivals])


def _improved(policy: Ints | None, q: Floats, doubt: Floats) -> Ints:
    """A change has to raise Q as well as its bound, so that the rounds can't go in a circle."""
    bound = q - doubt
    if policy is not None:
        current = _chosen(q, policy)
        is_candidate = q > current * (1 + _ROUNDING * np.sign(current))
        is_candidate[np.arange(len(q)), policy] = True
        bound = np.where(is_candidate, bound, -np.inf)
    return greedy(bound)


def _penalties(counts: Counts, chain: Chain, policy: Ints, doubt: Floats) -> Floats:
    """The policy's own actions pay in full, so that its Q-values are estimates and not bounds."""
    q = q_values(counts, chain)
    extra_doubt = doubt - _chosen(doubt, policy)
    lead = q - _chosen(q, policy)  # is no more than the extra doubt, unless the rounds ran out
    lure = _chosen(q, policy) - chain.values[:, None]  # is 0, except in a doubtful loop
    return np.maximum(np.maximum(extra_doubt, lead), 0) + np.maximum(lure, 0)


def _chosen(table: Floats, policy: Ints) -> Floats:
    """Each state's entry for the policy's action, as a column."""
    return np.take_along_axis(table, policy[:, None], axis=1)
