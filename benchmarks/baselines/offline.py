"""Two plain ways to get a policy from a log: counting, and SPIBB (Laroche and others, 2019).

Each returns its policy, as each action's chance in each state, and the score that it claims.
"""

import numpy as np

TRUSTED_STEPS = 20  # SPIBB keeps to the logged behaviour for pairs with fewer
DISCOUNT, MAX_STEPS = 0.99, 1000


def counting(log, world):
    return spibb(log, world, trusted_steps=1)


def spibb(log, world, trusted_steps=TRUSTED_STEPS):
    """Of the world, only its size and its starts are used."""
    tries, P, R = _counted(log, *world.R.shape)
    states = np.arange(len(tries))
    policy = behaviour = tries / np.maximum(tries.sum(axis=1, keepdims=True), 1)
    is_trusted = tries >= trusted_steps
    for _ in range(100):
        onward, reward = np.einsum("sa,san->sn", policy, P), (policy * R).sum(axis=1)
        values = np.linalg.solve(np.eye(len(states)) - DISCOUNT * onward, reward)
        best = np.where(is_trusted, R + DISCOUNT * P @ values, -np.inf).argmax(axis=1)
        previous, policy = policy, np.where(is_trusted, 0, behaviour)
        policy[states, best] += (behaviour * is_trusted).sum(axis=1)
        if (policy == previous).all():
            break
    totals = np.zeros(len(states))
    for _ in range(MAX_STEPS):
        totals = reward + onward @ totals
    is_seen = tries.any(axis=1, keepdims=True)
    return np.where(is_seen, policy, world.behaviour), world.start @ totals


def _counted(log, n_states, n_actions):
    """A step that was cut off counts as going on, to where its pair's other steps went."""
    next_state = log.groupby("episode").state.shift(-1)
    known = log[next_state.notna()]
    tries, going_on, rewards = np.zeros((3, n_states, n_actions))
    for sums, values in (tries, 1), (going_on, ~log.done), (rewards, log.reward):
        np.add.at(sums, (log.state, log.action), values)
    moves = np.zeros((n_states, n_actions, n_states))
    np.add.at(moves, (known.state, known.action, next_state.dropna().astype(int)), 1)
    moves /= np.maximum(moves.sum(axis=2, keepdims=True), 1)
    return (
        tries,
        moves * (going_on / np.maximum(tries, 1))[..., None],
        rewards / np.maximum(tries, 1),
    )
