"""Loops that a log shows only because it is short.

If a state was seen twice, and both times led to itself, the counts say that it lasts for ever.
Its value would then swamp every other, so such a loop is not believed.
"""

import numpy as np

from tabq_engine.logs.chain import Chain
from tabq_engine.logs.counts import Counts, share
from tabq_engine.mdp import CONTINUES, Flags
from tabq_engine.turns import give_way

# How many steps that never left a loop make it believed. One that would lure a policy needs more.
_STEPS_IF_BAD, _STEPS_IF_GOOD = 10, 100


def without_doubtful_loops(counts: Counts) -> Counts:
    """A log's counts, in which the steps of such a loop lead on to the commonest state."""
    steps = counts.by_state(counts.count)
    commonest = np.int32(steps.argmax())
    doubtful = _doubtful_states(counts, _reward_elsewhere(counts))
    leads_nowhere = steps[counts.next_state] == 0
    if not doubtful[commonest]:  # or else the whole log is short, and there is nowhere to go
        leads_nowhere |= doubtful[counts.state]
    redirected = leads_nowhere & (counts.ending == CONTINUES)
    return counts._replace(next_state=np.where(redirected, commonest, counts.next_state))


def chain_of(chosen: Counts, counts: Counts, discount: float) -> tuple[Chain, Flags]:
    """The chain of some of a log's steps, and the states where it has to act as logged instead.

    Those are the states with no chosen step, and those in a doubtful loop.
    """
    as_logged = np.zeros(counts.n_states, np.bool_)
    reward_elsewhere = _reward_elsewhere(counts)
    while (doubtful := _doubtful_states(chosen, reward_elsewhere) & ~as_logged).any():
        as_logged |= doubtful
        chosen = chosen.replaced(doubtful, counts)
    # Where several actions have chosen steps, each weighs as the share of its steps that is chosen.
    per_try = share(1.0, counts.tries().ravel()[counts.pair])
    return Chain(chosen, discount, np.where(as_logged[counts.state], 1.0, per_try)), as_logged


def _reward_elsewhere(counts: Counts) -> float:
    """What a step pays in the long run outside any one loop: nothing, if episodes end."""
    if counts.ending.any():
        return 0.0
    return float(share(counts.count @ counts.reward, counts.count.sum()))


def _doubtful_states(counts: Counts, reward_elsewhere: float) -> Flags:
    """The states with no steps, and those of each group that its few steps never leave."""
    from scipy.sparse import csr_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    give_way()
    if not counts.has_random_moves():
        return np.asarray(counts.by_state(counts.count) == 0)
    seen = counts.count > 0
    source, target, count = counts.state[seen], counts.next_state[seen], counts.count[seen]
    ends = counts.ending[seen] != CONTINUES
    links = count[~ends], (source[~ends], target[~ends])
    graph = csr_array(links, shape=(counts.n_states, counts.n_states))
    n_groups, group = connected_components(graph, connection="strong")

    leaves = ends | (group[source] != group[target])
    is_closed = np.bincount(group[source[leaves]], minlength=n_groups) == 0
    steps = np.bincount(group[source], count, n_groups)
    rewards = np.bincount(group[source], count * counts.reward[seen], n_groups)
    needed = np.where(rewards > reward_elsewhere * steps, _STEPS_IF_GOOD, _STEPS_IF_BAD)
    return np.asarray((is_closed & (steps < needed))[group])
