"""Faults that tabular learners are known for. Those of reading worlds are in worlds/."""

import numpy as np
import pytest

import tabq
from mdps import open_grid
from tabq_engine.learning.learners import LEARNERS

ONLY_THE_GOAL_PAYS = {"step_reward": 0, "goal_reward": 1}
LAKE = tabq.Grid("SFFF\nFHFH\nFFFH\nHFFG")


@pytest.mark.parametrize("algorithm", [name for name in LEARNERS if LEARNERS[name].discounts])
def test_a_step_limit_is_not_learned_as_an_ending(client, algorithm):
    world = client.create_world(tabq.Transitions([(0, 0, 0, 1, 1)]), max_steps=5)
    run = client.train(
        world, algorithm=algorithm, discount=0.9, initial_q=0, learning_rate=0.5, episodes=300
    ).best
    assert client.get_q_table(run).values[0, 0] == pytest.approx(10)
    assert (run.total_reward, run.value) == pytest.approx((5, 10))


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_no_update_leaks_across_a_reset(client, algorithm):
    world = client.create_world(tabq.Grid("S.G"), **ONLY_THE_GOAL_PAYS)
    run = client.train(
        world, algorithm=algorithm, discount=1, initial_q=0, learning_rate=0.1, episodes=2000
    ).best
    assert client.get_q_table(run).values.max() == pytest.approx(1)


def test_training_breaks_ties_at_random(client):
    world = client.create_world(tabq.Grid("S....G"), **ONLY_THE_GOAL_PAYS)
    runs = client.train(world, runs=20, epsilon=0, initial_q=0, episodes=20).runs
    assert all(run.success_rate == 1 for run in runs)


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_an_illegal_action_is_never_taken_or_backed_up(client, algorithm):
    rows = [("a", 0, "b", 1, 0), ("b", 1, "b", 1, 1, True), ("b", 2, "b", 1, 2, True)]
    world = client.create_world(tabq.Transitions(rows))
    run = client.train(
        world,
        algorithm=algorithm,
        from_table=[[0, 9, 9], [5, 1, 2]],
        epsilon=0,
        discount=1,
        learning_rate=1,
        episodes=30,
    ).best
    table = client.get_q_table(run)
    assert table.values == pytest.approx(np.array([[2, -np.inf, -np.inf], [-np.inf, 1, 2]]))
    assert table.policy("b") == 2
    exploring = client.train(world, algorithm=algorithm, epsilon=1, episodes=200).best
    assert np.isneginf(client.get_q_table(exploring).values).sum() == 3
    assert set(client.get_curve(exploring).rewards) == {1, 2}


def test_a_looping_policy_is_a_result(client):
    result = client.evaluate(world="cliff", q_table=np.zeros((48, 4)))
    assert (result.success_rate, result.total_reward, result.loops) == (0, -1000, True)
    assert (result.path, result.loop) == ([(3, 0), (2, 0), (1, 0), (0, 0)], [(0, 0)])
    assert (result.value, result.gap, result.optimal) == (None, None, False)
    assert "at discount 1 its value isn't finite" in result.verdict


def test_discount_one(client):
    assert client.solve(tabq.Grid("S.G"), 1, goal_reward=-1).value == -2
    with pytest.raises(tabq.NotPossible, match="unbounded"):
        client.solve(tabq.Grid("S.G"), 1, step_reward=1)


def test_a_free_loop_does_not_win_a_tie(client):
    solution = client.solve(LAKE, 1, **ONLY_THE_GOAL_PAYS, pit_reward=0)
    assert (solution.success_rate, solution.mean_steps, solution.value) == (1, 6, 1)


@pytest.mark.parametrize("discount", [None, 0.9])
def test_a_discount_does_not_hide_the_goal_from_the_solver(client, discount):
    solution = client.solve(open_grid(1, 5000), discount)
    assert (solution.success_rate, solution.mean_steps) == (1, 4999)


@pytest.mark.parametrize("shape", [(5, 2), (2, 5)])
def test_rows_and_columns_are_not_swapped(client, shape):
    path = client.evaluate(client.train(open_grid(*shape)).best).path
    assert (len(path) - 1, path[-1]) == (5, (shape[0] - 1, shape[1] - 1))


def test_an_unreachable_goal_is_said_and_still_scored(client):
    experiment = client.train(tabq.Grid("S#G"), episodes=3)
    assert "the goal is unreachable" in experiment.notes[0]
    assert (experiment.best.success_rate, experiment.best.loops) == (0, True)


def test_a_run_that_saw_no_reward_says_so(client):
    run = client.train("FrozenLake8x8-v1", episodes=10, initial_q=0, seed=0).best
    assert "No reward was ever seen" in run.verdict
    assert not client.get_q_table(run).values.any()


def test_a_loop_is_not_called_optimal(client):
    run = client.train("tutorial", discount=0, initial_q=0, learning_rate=1, episodes=500).best
    assert (run.gap, run.loops, run.optimal) == (0, True, False)
    assert "At discount 0 the goal is worth no more than looping" in run.verdict


def test_there_is_no_lucky_winner(client):
    experiment = client.train("Taxi-v4", runs=50, discount=0.99)
    assert {run.total_reward for run in experiment.runs} == {7.93}
    assert experiment.best.id == experiment.runs[0].id


def test_a_run_that_overflows_fails_and_never_wins(client):
    rows = [(0, 0, 1, 1, 1), (1, 0, 0, 1, 1), (1, 1, 1, 1, 0, True)]
    world = client.create_world(tabq.Transitions(rows), max_steps=7)
    wild = {"from_table": [[1.7e308, 0], [-1.7e308, -1.7e308]], "discount": 1, "episodes": 5}
    experiment = client.train(world, learning_rate=[1, 0.5], **wild)
    assert (experiment.status, experiment.best) == ("failed", None)
    assert {(run.status, run.stop_reason) for run in experiment.runs} == {("failed", "diverged")}
    with pytest.raises(tabq.NotFound):
        client.best_run(world)


def test_a_policy_is_learned_away_from_its_route_too_or_says_it_is_not(client):
    rows = [("new", "run", "new", 0.9, 0), ("new", "run", "worn", 0.1, 0)]
    rows += [("worn", "run", "worn", 0.7, -80), ("worn", "run", "bad", 0.3, -80)]
    rows += [("bad", "run", "bad", 0.6, -200), ("bad", "run", "down", 0.4, -200)]
    rows += [("worn", "mend", "new", 1, -150), ("bad", "mend", "worn", 1, -400)]
    rows += [("down", "run", "down", 1, -500), ("down", "mend", "new", 1, -5000)]
    world = client.create_world(tabq.Transitions(rows))
    for run in client.train(world, discount=0.95, runs=10).runs:
        assert client.get_q_table(run).policy.tolist() == [0, 1, 1, 1]
    partly = client.evaluate(world=world, policy=[0, 1, 0, 0], discount=0.95, find_mistakes=True)
    assert (partly.optimal, partly.mistakes) == (True, [2, 3])
    assert "Another action is better in 2 states" in partly.verdict


@pytest.mark.parametrize("discount", [0.9, 1])
def test_a_huge_penalty_that_nobody_pays_hides_nothing(client, discount):
    rows = [("a", name, "a", 1, reward, True) for name, reward in [("bad", -2), ("good", -1)]]
    rows += [("a", name, "a", 1, -1e15) for name in ("no", "never", "not ever")]
    assert client.solve(tabq.Transitions(rows), discount).policy("a") == "good"
    walls = {"wall_reward": -1e12, "slip": 0}
    runs = client.train("tutorial-near", runs=30, discount=discount, world_options=walls).runs
    assert {(run.total_reward, run.optimal) for run in runs if not run.loops} == {
        (9, True),
        (7, False),
    }


def test_the_default_discount_does_not_hide_the_goal(client):
    swamp = client.create_world(tabq.Grid(f"S{'~' * 30}G"), slip=0.1, legend={"~": "open:-5"})
    assert client.solve(swamp).success_rate == client.train(swamp).best.success_rate == 1


def test_a_free_loop_at_discount_one_is_named_as_the_cause(client):
    world = client.create_world(LAKE, **ONLY_THE_GOAL_PAYS, pit_reward=0)
    assert "try a lower discount" in client.train(world, discount=1, steps=100_000).best.verdict
