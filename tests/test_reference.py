"""Known answers, through the client: the tutorial, Gymnasium's worlds and the textbooks."""

from collections import Counter

import gymnasium
import numpy as np
import pytest

import tabq


def test_the_tutorial_converges(client):
    run = client.train("tutorial", episodes=6000).best
    assert client.get_q_table(run).values[0] == pytest.approx([3.122, 4.58, 4.58, 3.122], abs=1e-3)
    runs = client.train("tutorial", runs=60).runs
    assert {run.total_reward for run in runs} == {7}
    assert len({tuple(client.evaluate(run).path) for run in runs}) == 3


def test_the_tutorials_optimal_rows(client):
    assert client.solve("tutorial").q_table.values[4] == pytest.approx([4.58, 8, -2.8, 4.58])
    near = client.solve("tutorial-near")
    assert near.q_table.values[0] == pytest.approx([6.2, 8, 4.58, 6.2])
    assert near.total_reward == 9


@pytest.mark.parametrize(
    ("world", "best", "episodes", "shares"),
    [
        ("tutorial", 7, 5, [34.1, 0.5, 65.4]),
        ("tutorial", 7, 10, [92.1, 0.1, 7.8]),
        ("tutorial", 7, 100, [100, 0, 0]),
        ("tutorial-near", 9, 5, [67.5, 11.3, 21.2]),
        ("tutorial-near", 9, 10, [78.0, 20.6, 1.4]),
        ("tutorial-near", 9, 100, [88.8, 11.2, 0]),
    ],
)
def test_the_tutorials_shares(client, world, best, episodes, shares):
    runs = client.train(world, runs=20_000, episodes=episodes).runs
    counts = Counter("loops" if run.loops else run.total_reward for run in runs)
    assert [counts[kind] / 200 for kind in (best, best - 2, "loops")] == pytest.approx(
        shares, abs=1.5
    )


GYMNASIUM = [
    ("Taxi-v4", 6.327464, 7.93),
    ("FrozenLake-v1", 0.542026, 0.740165),
    ("FrozenLake8x8-v1", 0.414640, 0.862955),
    ("CliffWalking-v1", -12.247898, -13),
    ("CliffWalkingSlippery-v1", -46.352672, -64.709176),
]


@pytest.mark.parametrize(("name", "value", "total_reward"), GYMNASIUM)
def test_gymnasium_worlds_are_solved_and_learned_with_no_tuning(client, name, value, total_reward):
    world = client.create_world(name)
    solution = client.solve(world, discount=0.99)
    assert (solution.value, solution.total_reward) == pytest.approx((value, total_reward), abs=1e-6)
    runs = client.train(world, runs=10, discount=0.99).runs
    assert all(run.optimal and run.stop_reason == "optimal" for run in runs)
    assert [run.value for run in runs] == pytest.approx([value] * 10, rel=1e-3)


def test_a_step_limit_lets_another_policy_earn_more(client):
    assert client.get_reward_bound("FrozenLake8x8-v1") == pytest.approx(0.913220, abs=1e-6)


@pytest.mark.parametrize("name", ["Taxi-v4", "FrozenLake-v1"])
def test_a_stored_policy_earns_in_gymnasium_what_was_said(client, name):
    run = client.train(name, runs=30, episodes=10_000, learning_rate=0.1, discount=0.99).best
    assert run.total_reward == 7.93 if name == "Taxi-v4" else run.total_reward > 0.7
    policy, env, totals = client.get_q_table(run).policy, gymnasium.make(name), np.zeros(1500)
    for episode in range(len(totals)):
        (state, _), ended = env.reset(seed=None if episode else 0), False
        while not ended:
            state, reward, *ends, _ = env.step(policy(state))
            totals[episode], ended = totals[episode] + reward, any(ends)
    assert totals.mean() == pytest.approx(
        run.total_reward, abs=3 * totals.std() / len(totals) ** 0.5
    )


def test_the_textbooks_optimal_values(client):
    def values(world):
        return client.solve(world).state_values

    assert values("gridworld")[:5] == pytest.approx([22.0, 24.4, 22.0, 19.4, 17.5], abs=0.05)
    assert values("gambler")[[25, 50, 75, 99]] == pytest.approx(
        [0.16, 0.4, 0.64, 0.964333], abs=1e-6
    )
    stakes = client.solve("gambler").q_table.values[51]
    assert np.flatnonzero(stakes > stakes.max() - 1e-9).tolist() == [1 - 1, 49 - 1]
    assert client.solve("russell-norvig").value == pytest.approx(0.745308, abs=1e-6)
    assert values("forest") == pytest.approx([26.244, 29.484, 33.484])
    assert client.solve("cliff").total_reward == -13
    assert [client.solve(world).mean_steps for world in ("windy", "dyna-maze")] == [15, 14]


def test_sarsa_is_safer_on_the_cliff_while_training(client):
    experiment = client.train(
        "cliff", algorithm=["q_learning", "sarsa"], runs=200, fetch_runs=False
    )
    rows = client.get_summary(experiment).rows
    late = {row.settings.algorithm: row.reward_curve.mean[-100:].mean() for row in rows}
    assert late == pytest.approx({"q_learning": -50, "sarsa": -27}, abs=3)
    assert experiment.best.total_reward == -13


def test_sarsa_crosses_the_windy_gridworld(client):
    assert client.train("windy", algorithm="sarsa", runs=50).best.mean_steps == 15


@pytest.mark.parametrize(("planning_steps", "episodes"), [(0, 25), (5, 5), (50, 3)])
def test_planning_shortens_learning_in_the_dyna_maze(client, planning_steps, episodes):
    experiment = client.train(
        "dyna-maze", algorithm="dyna_q", planning_steps=planning_steps, runs=100
    )
    lengths = np.mean([client.get_curve(run).steps for run in experiment.runs], axis=0)
    assert np.argmax(lengths < 25) + 1 == pytest.approx(episodes, rel=0.2, abs=1)


def test_double_q_learning_falls_less_for_a_noisy_losing_branch(client):
    rows = [("A", "right", "end", 1, 0), ("A", "left", "B", 1, 0)]
    rows += [("B", f"bet {bet}", "end", 0.5, -0.1 + luck) for bet in range(10) for luck in (-1, 1)]
    world = client.create_world(tabq.Transitions(rows), endings="end")
    settings = {
        "learning_rate": 0.1,
        "epsilon": 0.1,
        "discount": 1,
        "initial_q": 0,
        "episodes": 100,
    }
    experiment = client.train(world, algorithm=["q_learning", "double_q"], runs=1000, **settings)
    rows = client.get_summary(experiment).rows
    went_left = {row.settings.algorithm: row.steps / 100 - 1 for row in rows}
    assert went_left["double_q"] < went_left["q_learning"] / 2
    assert rows[0].settings.algorithm == "double_q"
    assert not rows[1].tied_with_first
