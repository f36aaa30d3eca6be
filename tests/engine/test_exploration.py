"""How learners explore, decay and start."""

import math

import numpy as np
import pytest

import tabq
from engine.driving import logged, start
from mdps import model_of, random_transitions
from tabq_engine.environments.alias_table import SINGLE
from tabq_engine.learning.updates import UPDATE


def action_shares(first_row, **chosen):
    """How often each action of a one-state world is taken while nothing is learned."""
    model = model_of(tabq.Transitions([(0, a, 0, 1, 0) for a in range(len(first_row))]))
    assert model.arrays.layout == SINGLE
    agents, log = start(model, 40_000, learning_rate=0.0, **chosen), np.zeros(40_000, UPDATE)
    agents.tables[0, 0] = first_row
    agents.advance(model, log=log)
    return np.bincount(log["action"], minlength=len(first_row)) / 40_000


@pytest.mark.parametrize("others", [1, 4, 9])
def test_epsilon_greedy_splits_ties_and_skips_illegal_actions(others):
    explored = 0.2 / (others + 2)
    expected = [0.4 + explored, 0, 0.4 + explored, *[explored] * others]
    shares = action_shares([2, -math.inf, 2, *[1] * others], epsilon=0.2)
    assert shares == pytest.approx(expected, abs=0.008)
    assert shares[1] == 0


def test_softmax_follows_the_boltzmann_weights():
    row = np.array([1, -math.inf, 2, 0])
    shares = action_shares(row, algorithm="expected_sarsa", exploration="softmax", temperature=2.0)
    assert shares == pytest.approx(np.exp(row / 2) / np.exp(row / 2).sum(), abs=0.008)


def test_ucb_takes_the_highest_bound_and_untried_actions_first():
    q, updates, _ = logged(model_of(random_transitions(4)), 500, exploration="ucb", ucb_weight=2.0)
    visits = np.zeros(q.shape)
    for update in updates:
        counts, row = visits[update["state"]], q[update["state"]]
        bonus = 2 * np.sqrt(np.log(max(counts.sum(), 1)) / np.maximum(counts, 1))
        bounds = np.where((counts == 0) & np.isfinite(row), np.inf, row + bonus)
        assert bounds[update["action"]] == pytest.approx(bounds.max())
        row[update["action"]] = update["new_q"]
        counts[update["action"]] += 1


@pytest.mark.parametrize(
    ("decay", "expected"),
    [("linear", [0.8, 0.5, 0.2, 0.2]), ("exponential", [0.8, 0.4, 0.2, 0.2])],
)
def test_the_learning_rate_decays_by_episode(decay, expected):
    model = model_of(tabq.Transitions([(0, 0, 0, 1, 1, True)]))
    schedule = {"learning_rate": 0.8, "learning_rate_decay": decay, "final_learning_rate": 0.2}
    updates = logged(model, 4, **schedule, decay_episodes=2)[1]
    assert [update["learning_rate"] for update in updates] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("decay", "expected"),
    [
        ({"learning_rate_decay": "0.5"}, [0.8, 0.4, 0.25, 0.25]),
        (
            {"learning_rate_decay": "rate", "decay_rate": 0.7},
            0.25 + 0.55 * np.exp(-0.7 * np.arange(4)),
        ),
    ],
)
def test_the_decays_of_courses(decay, expected):
    model = model_of(tabq.Transitions([(0, 0, 0, 1, 1, True)]))
    updates = logged(model, 4, learning_rate=0.8, final_learning_rate=0.25, **decay)[1]
    assert [update["learning_rate"] for update in updates] == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("decay", ["linear", "visits"])
def test_epsilon_decays(decay):
    schedule = {"epsilon": 1.0, "epsilon_decay": decay, "decay_visits": 1000.0}
    updates = logged(model_of(tabq.Transitions([(0, 0, 0, 1, 1, True)])), 10_000, **schedule)[1]
    steps = np.arange(10_000)
    expected = 1 - steps / 10_000 if decay == "linear" else 1000 / (1000 + steps)
    explored = np.array([update["kind"] == "explored" for update in updates])
    assert explored.reshape(4, -1).mean(1) == pytest.approx(
        expected.reshape(4, -1).mean(1), abs=0.03
    )


def test_exploring_starts_begin_anywhere_with_any_action():
    updates = logged(model_of("tutorial"), 5000, exploring_starts=True, epsilon=0.0)[1]
    assert len({(u["state"], u["action"]) for u in updates if u["step"] == 1}) == 7 * 4


def test_random_first_rows_are_distinct_whole_numbers():
    tables = start(model_of("tutorial"), 1, seeds=range(200)).tables
    rows = {tuple(row) for row in tables[:, [0, 1, 2, 3, 4, 6, 7]].reshape(-1, 4).tolist()}
    assert len(rows) == 5 * 4 * 3 * 2
    assert all(len(set(row)) == 4 and set(row) <= {0, 1, 2, 3, 4} for row in rows)
    assert not tables[:, 8].any()
