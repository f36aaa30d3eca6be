"""A policy's values from its linear equations, for when iterating would take too long."""

import math

import numpy as np

from tabq_engine.graph import NEVER, steps_to
from tabq_engine.mdp import CONTINUES, Floats, Ints, Mdp

_SMALL, _MOST_STATES = 2_000, 300_000


def solve_values(rows: Ints, columns: Ints, weights: Floats, rewards: Floats) -> Floats:
    """The v with v = rewards + W·v, where W is given by its entries."""
    from scipy.sparse import csc_array, eye_array  # slow to import, and seldom needed
    from scipy.sparse.linalg import bicgstab, spsolve

    size = len(rewards)
    matrix = eye_array(size, format="csc") - csc_array((weights, (rows, columns)), (size, size))
    if size > _SMALL:
        # Factors fill in where a chain mixes well, which is just where this converges quickly.
        with np.errstate(all="ignore"):
            values, _ = bicgstab(matrix, rewards, rtol=1e-15, maxiter=150)
            if (
                abs(matrix @ values - rewards) <= 1e-14 * (abs(values) + abs(rewards).mean())
            ).all():
                return np.asarray(values)
    return np.atleast_1d(spsolve(matrix, rewards))


def chain_value(chain: Mdp, discount: float) -> float:
    """The expected discounted reward from the start. NaN if not finite, or if too large."""
    if chain.n_states > _MOST_STATES:
        return math.nan
    sources = np.repeat(np.arange(chain.n_states, dtype=np.int32), np.diff(chain.first))
    rewards = np.add.reduceat(chain.probability * chain.reward, chain.first[:-1])
    goes_on = chain.ending == CONTINUES
    if discount == 1:
        # Entering a part of the chain that never pays again is as good as ending.
        everywhere = np.ones(chain.n_states, np.bool_)
        pays = steps_to(chain, rewards[sources] != 0, everywhere) != NEVER
        goes_on &= pays[sources]
        if (steps_to(chain, ~goes_on, everywhere) == NEVER).any():
            return math.nan
    weights = discount * chain.probability[goes_on]
    values = solve_values(sources[goes_on], chain.next_state[goes_on], weights, rewards)
    return float(values @ chain.start)
