"""Finding the states of a model that differ only in where they are, as most cells of a grid do.

Two states have the same pattern if each action has the same outcomes in both, with the next state
counted from the present one.
"""

import numpy as np

from tabq_engine.mdp import CONTINUES, Ints, Mdp
from tabq_engine.native.compiler import compiled, kernel, signed

_FEW_OUTCOMES = 2_000  # a model this small fits in the nearest cache as it is
_BUCKETS = 65_521  # a prime
_DIGEST_BITS = 2**40 - 1
_EMPTY = -1


def find_patterns(mdp: Mdp) -> tuple[Ints, Ints]:
    """Each state's pattern, and a state for each pattern. A few alike may be counted apart."""
    like = np.arange(mdp.n_states, dtype=np.int32)
    if len(mdp.reward) > _FEW_OUTCOMES:
        _find_earlier_alike(mdp, like, np.full(_BUCKETS, _EMPTY, np.int32))
    is_example = like == np.arange(mdp.n_states)
    patterns = np.cumsum(is_example, dtype=np.int32) - 1
    return patterns[like], np.flatnonzero(is_example).astype(np.int32)


@compiled
def _find_earlier_alike(mdp: Mdp, like: Ints, examples: Ints) -> None:
    """Compare each state with the latest example that had the same hash."""
    for state in range(mdp.n_states):
        pair, digest = state * mdp.n_actions, 0
        for outcome in range(mdp.first[pair], mdp.first[pair + mdp.n_actions]):
            digest = (31 * digest + signed(mdp.next_state[outcome] - state)) & _DIGEST_BITS
        example = examples[digest % _BUCKETS]
        if example != _EMPTY and _are_alike(mdp, example, state):
            like[state] = example
        else:
            examples[digest % _BUCKETS] = state


@kernel
def _are_alike(mdp: Mdp, one: int, other: int) -> bool:
    """States with endings never are, since the terminal state is at another offset from each."""
    pair, other_pair = one * mdp.n_actions, other * mdp.n_actions
    shift = mdp.first[other_pair] - mdp.first[pair]
    for action in range(1, mdp.n_actions + 1):
        if mdp.first[other_pair + action] - mdp.first[pair + action] != shift:
            return False
    for outcome in range(mdp.first[pair], mdp.first[pair + mdp.n_actions]):
        twin = outcome + shift
        if (
            mdp.next_state[twin] - mdp.next_state[outcome] != other - one
            or mdp.probability[twin] != mdp.probability[outcome]
            or mdp.reward[twin] != mdp.reward[outcome]
            or mdp.ending[twin] != CONTINUES
            or mdp.ending[outcome] != CONTINUES
        ):
            return False
    return True
