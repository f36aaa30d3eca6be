"""Every way of solving, against the same problem as a linear program."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import tabq
from mdps import dense, model_of, policy_values, random_transitions
from tabq_engine.mdp import acting_states
from tabq_engine.scoring.chains import follow
from tabq_engine.scoring.long_run import average_reward
from tabq_engine.solving.average import optimal_gain
from tabq_engine.solving.finite_horizon import reward_bound
from tabq_engine.solving.solver import Solver
from tabq_engine.solving.work import Work

seeds = st.integers(0, 10**6)
methods = st.sampled_from([None, "value_iteration", "policy_iteration"])


def legal_rows(mdp):
    """For each legal pair: its own state as a one-hot row, its row of P, and its reward."""
    moves, rewards = dense(mdp)
    legal = np.isfinite(rewards)
    return np.eye(mdp.n_states)[np.nonzero(legal)[0]], moves[legal], rewards[legal]


def minimised(costs, left, right, bounds=(None, None)):
    """The x with the least costs·x among those with left·x ≥ right."""
    result = linprog(costs, A_ub=-left, b_ub=-right, bounds=bounds)
    assert result.success, result.message
    return result.x


def discounted_values(mdp, discount):
    own, moves, rewards = legal_rows(mdp)
    bounds = [(None, None) if acts else (0, 0) for acts in acting_states(mdp)]
    return minimised(np.ones(mdp.n_states), own - discount * moves, rewards, bounds)


def finite_horizon_values(mdp, horizon):
    """As [steps, states]."""
    own, moves, rewards = legal_rows(mdp)
    left = np.kron(np.eye(horizon), own) - np.kron(np.eye(horizon, k=1), moves)
    values = minimised(np.ones(horizon * mdp.n_states), left, np.tile(rewards, horizon))
    return values.reshape(horizon, -1)


def best_gains(mdp):
    """The multichain program: the least g with g ≥ P·g and g + h ≥ r + P·h."""
    own, moves, rewards = legal_rows(mdp)
    left = np.block([[own - moves, 0 * own], [own, own - moves]])
    costs = np.repeat([1, 0], mdp.n_states)
    return minimised(costs, left, np.r_[0 * rewards, rewards])[: mdp.n_states]


def several_classes(seed, states):
    """A world that never ends, in which most steps can't be taken back."""
    random, rows = np.random.default_rng(seed), []
    for state, action in np.ndindex(states, 2):
        lowest = state - state % 3
        highest = lowest + 3 if random.random() < 0.8 else states
        for chance in random.dirichlet(np.ones(random.integers(1, 3)) * 2):
            rows.append((state, action, random.integers(lowest, highest), chance, random.normal()))
    return model_of(tabq.Transitions(rows)).mdp


@given(seeds, methods, st.sampled_from([0.0, 0.5, 0.95]), st.sampled_from([0, 0.02, 0.3]))
def test_discounted(seed, method, discount, ending_chance):
    mdp = model_of(random_transitions(seed, 10, ending_chance=ending_chance)).mdp
    solution, expected = (
        Solver(mdp).solve(discount, method=method),
        discounted_values(mdp, discount),
    )
    np.testing.assert_allclose(solution.q.max(axis=1), expected, atol=1e-7)
    np.testing.assert_allclose(policy_values(mdp, solution.policy, discount), expected, atol=1e-7)


@pytest.mark.parametrize("discount", [0.9, 0.9999])
@pytest.mark.parametrize("method", [None, "policy_iteration"])
@pytest.mark.parametrize(
    ("reach", "actions"),
    [(1, 3), (4, 3), (4, 20), (150, 3)],
    ids=["band", "wide", "many", "mixing"],
)
def test_worlds_too_large_for_a_dense_solve(reach, actions, method, discount):
    random, states = np.random.default_rng(reach), 150
    rows = [
        (state, action, np.clip(state + random.integers(-reach, reach + 1), 0, states - 1), p, r)
        for state, action in np.ndindex(states, actions)
        for p, r in zip(random.dirichlet([2, 2, 2]), random.normal(size=3), strict=True)
    ]
    mdp = model_of(tabq.Transitions(rows)).mdp
    solution = Solver(mdp).solve(discount, method=method)
    values = policy_values(mdp, solution.policy, discount)
    np.testing.assert_allclose(values, discounted_values(mdp, discount), rtol=1e-6, atol=1e-6)
    moves, rewards = dense(mdp)
    np.testing.assert_allclose(
        solution.q, rewards + discount * moves @ values, rtol=0, atol=2 * solution.tolerance
    )


@given(seeds, methods)
def test_undiscounted_with_every_action_sure_to_end(seed, method):
    rows = [(*row[:3], 0.9 * row[3], *row[4:]) for row in random_transitions(seed).rows]
    rows += [(*pair, 0, 0.1, 0, True) for pair in dict.fromkeys(row[:2] for row in rows)]
    mdp = model_of(tabq.Transitions(rows)).mdp
    solution = Solver(mdp).solve(1.0, method=method)
    np.testing.assert_allclose(solution.q.max(axis=1), discounted_values(mdp, 1.0), atol=1e-7)


@given(seeds, methods, st.integers(1, 8), st.sampled_from([0, 0.15]))
def test_finite_horizon(seed, method, horizon, ending_chance):
    source = random_transitions(seed, ending_chance=ending_chance)
    mdp = model_of(source, max_steps=horizon).mdp
    expected = finite_horizon_values(mdp, horizon)
    assert reward_bound(mdp) == pytest.approx(expected[0, 0], abs=1e-7)
    solution = Solver(model_of(source, horizon=horizon).mdp).solve(1.0, method=method)
    by_step = solution.q.max(axis=1).reshape(horizon + 1, -1)
    np.testing.assert_allclose(by_step[:-1], expected, atol=1e-7)


@given(seeds, st.sampled_from([3, 12, 120]))
def test_average_reward_with_several_recurrent_classes(seed, states):
    mdp = several_classes(seed, states)
    expected = best_gains(mdp)
    gains, policy = optimal_gain(mdp, np.zeros(states, np.int32), Work())
    np.testing.assert_allclose(gains, expected, atol=1e-6)
    assert average_reward(follow(mdp, policy)[0]) == pytest.approx(expected[0], abs=1e-6)
