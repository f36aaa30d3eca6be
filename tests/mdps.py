"""Small MDPs for tests, and plain ways to get their right answers."""

import numpy as np

import tabq
from tabq.sources import to_spec
from tabq_server.worlds.build import build_world


def model_of(source, **options):
    return build_world(to_spec(source, **options)).environment


def open_grid(rows, columns):
    cells = "S" + "." * (rows * columns - 2) + "G"
    return tabq.Grid("\n".join(cells[at : at + columns] for at in range(0, len(cells), columns)))


def random_transitions(seed, states=6, actions=3, outcomes=3, ending_chance=0.15):
    """Some actions are illegal, and some outcomes end the episode."""
    random, rows = np.random.default_rng(seed), []
    for state in range(states):
        legal = [
            a for a in range(actions) if state == 0 or a == state % actions or random.random() < 0.8
        ]
        for action in legal:
            count = random.integers(1, outcomes + 1)
            for chance in random.dirichlet(np.ones(count) * 2):
                reward, done = round(random.normal(), 2), random.random() < ending_chance
                rows.append((state, action, int(random.integers(states)), chance, reward, done))
    return tabq.Transitions(rows)


def dense(mdp):
    """P [states, actions, states] without the endings, and expected rewards; -inf if illegal."""
    pairs = np.repeat(np.arange(mdp.n_states * mdp.n_actions), np.diff(mdp.first))
    moves = np.zeros((mdp.n_states * mdp.n_actions, mdp.n_states))
    np.add.at(moves, (pairs, mdp.next_state), mdp.probability * (mdp.ending == 0))
    rewards = np.bincount(pairs, mdp.probability * mdp.reward, len(moves))
    rewards[np.diff(mdp.first) == 0] = -np.inf
    return moves.reshape(mdp.n_states, mdp.n_actions, -1), rewards.reshape(mdp.n_states, -1)


def policy_values(mdp, policy, discount):
    moves, rewards = dense(mdp)
    states = np.arange(mdp.n_states)
    return np.linalg.solve(
        np.eye(mdp.n_states) - discount * moves[states, policy], rewards[states, policy]
    )
