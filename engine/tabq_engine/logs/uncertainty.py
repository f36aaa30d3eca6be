"""A log's Q-values, and how far they may be from the truth.

Each function takes the counts of every action, and a chain whose values say what follows a step.
"""

import numpy as np

from tabq_engine.logs.chain import Chain
from tabq_engine.logs.counts import Counts, share
from tabq_engine.mdp import Floats

_BORROWED_STEPS = 3  # how much a wider group's variance counts beside a narrower one's own steps
_PERTURBATIONS = 8
_ROUGHLY = 1e-4  # the precision that is enough for a perturbation


def q_values(counts: Counts, chain: Chain) -> Floats:
    """The mean of r + γ·V(s′) over each pair's steps, or 0 if it has none."""
    return counts.by_pair(counts.chances() * counts.returns(chain.values, chain.discount))


def variances(counts: Counts, chain: Chain) -> Floats:
    """The variance of r + γ·V(s′) for each pair.

    A few lucky steps can look steady. So a pair borrows from the same action in other states, and
    is never taken to be steadier than its state's actions are together.
    """
    expected = q_values(counts, chain).ravel()[counts.pair]
    surprise = counts.returns(chain.values, chain.discount) - expected
    squares = counts.by_pair(counts.count * surprise**2 + counts.scatter)
    repeats = counts.repeats()

    overall = share(squares.sum(), repeats.sum())
    of_action = _shrunk(squares.sum(axis=0), repeats.sum(axis=0), toward=overall)
    of_state = _shrunk(squares.sum(axis=1), repeats.sum(axis=1), toward=overall)
    return np.maximum(_shrunk(squares, repeats, toward=of_action), of_state[:, None])


def _shrunk(squares: Floats, repeats: Floats, toward: Floats) -> Floats:
    return (squares + _BORROWED_STEPS * toward) / (repeats + _BORROWED_STEPS)


def advantage_errors(counts: Counts, chain: Chain) -> Floats:
    """The standard error of each pair's advantage: its Q less the mean Q of its state's steps.

    It is 0 for an action that was always taken, and about the error of Q itself for a rare one.
    """
    variance, tries = variances(counts, chain), counts.tries()
    usage = share(tries, tries.sum(axis=1, keepdims=True))
    q_variance = share(variance, tries)
    # With u as an action's usage, the advantage is (1 − u)·Q less the sum of the others' u·Q.
    weighted = usage**2 * q_variance
    from_others = np.maximum(weighted.sum(axis=1, keepdims=True) - weighted, 0)
    from_this_step = (1 - usage) ** 2 * q_variance + from_others
    return np.asarray(np.sqrt(from_this_step + _from_later_steps(counts, chain, variance, usage)))


def _from_later_steps(counts: Counts, chain: Chain, variance: Floats, usage: Floats) -> Floats:
    """The variance that an advantage inherits from the values of the states that it leads to.

    Each state's reward is moved up or down by its standard error, at random, a few times over.
    """
    step_variance = variance.ravel()[counts.pair]
    reward_error = np.sqrt(counts.by_state(chain.step_chance * chain.chance * step_variance))
    unpaid = counts._replace(reward=np.zeros(len(counts.pair)))
    chances = counts.chances()
    random = np.random.default_rng(0)
    squares = np.zeros(usage.shape)
    for _ in range(_PERTURBATIONS):
        reward_shift = reward_error * random.choice([-1, 1], counts.n_states)
        value_shift = chain.accumulate(reward_shift, _ROUGHLY)
        q_shift = counts.by_pair(chances * unpaid.returns(value_shift, chain.discount))
        advantage_shift = q_shift - (usage * q_shift).sum(axis=1, keepdims=True)
        squares += advantage_shift**2
    return squares / _PERTURBATIONS
