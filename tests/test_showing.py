"""The calls that pages are drawn from: plans, searches, charts, episodes and snapshots."""

import gymnasium
import numpy as np
import pytest

import tabq

MAZE = "+---+---+\n| S     |\n+---+   +\n| G     |\n+---+---+"


@pytest.fixture(scope="module")
def cart(client):
    return client.train("cartpole", bins="3x4x6x6", steps=100_000, snapshot_every=500).best


def test_a_plan_is_what_is_then_trained(client):
    asked = {"algorithm": ["q_learning", "q_lambda"], "trace_decay": [0.5, 0.9], "episodes": 20}
    before = len(client.list_experiments())
    plan = client.get_plan(world="tutorial", runs=2, **asked)
    assert len(client.list_experiments()) == before
    assert (plan.combination_count, plan.runs) == (3, 2)  # q_learning has no trace to decay
    assert plan.chosen == list(asked) and plan.settings["discount"] == [0.9]

    experiment = client.cancel_experiment(client.train("tutorial", runs=2, wait=False, **asked))
    assert experiment.run_count == 6
    assert client.get_plan(experiment).settings == plan.settings
    with pytest.raises(tabq.InvalidInput, match="epsilon must be"):
        client.get_plan(world="tutorial", epsilon=2)


@pytest.mark.parametrize("world", ["cliff", "cartpole", "mountain-car", "pendulum", "acrobot"])
def test_the_suggested_snapshots_are_within_the_limits(client, world):
    every = client.get_plan(world=world).suggested_snapshot_every
    assert every > 0
    assert client.get_plan(world=world, snapshot_every=every).settings["snapshot_every"] == [every]


def test_experiments_are_found_by_any_part_of_a_name_or_label(database):
    with tabq.connect(database=database) as client:
        names = ["Übung 1 (50%)", "übung_2", "other"]
        ids = [
            client.train("tutorial", episodes=1, name=name, labels={"Course": f"RL.{place}"}).id
            for place, name in enumerate(names)
        ]
        endless = client.train("tutorial", steps=10**14, wait=False)

        def found(**wanted):
            return [experiment.id for experiment in client.list_experiments(**wanted)]

        assert found(search="ÜBUNG") == [ids[1], ids[0]]
        assert found(search="(50%") == found(search="course=rl.0") == [ids[0]]
        assert found(search="g_") == [ids[1]] and found(search="o.h") == found(search="\\") == []
        assert found(search=str(endless.id)) == found(status="running") == [endless.id]
        assert found(search="rl", status="succeeded") == ids[::-1]
        client.cancel_experiment(endless)


def test_two_snapshots_in_one_episode_are_told_apart(client):
    parent = client.train("cliff", steps=3).best
    child = client.train(from_run=parent, steps=3).best
    assert [(one.episode, one.steps) for one in client.list_snapshots(child)] == [(1, 3), (1, 6)]
    own, inherited = client.get_q_table(child).values, client.get_q_table(parent).values
    assert not np.array_equal(own, inherited)
    np.testing.assert_array_equal(client.get_q_table(child, 1).values, own)
    np.testing.assert_array_equal(client.get_q_table(child, steps=3).values, inherited)


def test_an_episode_follows_the_policy_and_gymnasiums_physics(client, cart):
    episode, table = client.play_episode(cart, seed=3), client.get_q_table(cart)
    assert episode.action_indices == [table.policy(seen) for seen in episode.observations[:-1]]
    env = gymnasium.make("CartPole-v1").unwrapped
    for step, action in enumerate(episode.action_indices):
        env.reset()
        env.state = episode.observations[step]
        seen, reward, has_ended, *_ = env.step(action)
        np.testing.assert_allclose(seen, episode.observations[step + 1], atol=1e-5)
        assert reward == episode.rewards[step]
    assert has_ended == (episode.ending == "ending")

    untrained = client.play_episode(cart, steps=0, seed=3)
    assert untrained.ending == "ending" and len(untrained.rewards) < 15 < len(episode.rewards)
    with pytest.raises(tabq.NotPossible, match="built-in simulator"):
        client.play_episode(client.train("tutorial").best)


def test_a_chart_has_the_tables_policy(client, cart):
    chart, table = client.get_chart(cart), client.get_q_table(cart)
    assert list(chart.dimensions)[2:] == ["Angle", "Angular speed"]
    assert chart.tiles.shape == (3, 4, 6, 6) and chart.actions == ["Left", "Right"]
    are_equal = table.values[:, 0] == table.values[:, 1]
    np.testing.assert_array_equal(chart.tiles.ravel(), np.where(are_equal, -1, table.policy))
    with pytest.raises(tabq.NotPossible, match="tuples"):
        client.get_chart(client.train("tutorial").best)


def test_a_path_keeps_to_the_likeliest_outcomes_where_a_slip_would_be_shorter(client):
    rows = [
        ("a", "go", "b", 0.9, 0),
        ("a", "go", "end", 0.1, 0),
        ("b", "go", "end", 1, 0),
    ]
    assert client.solve(tabq.Transitions(rows), goal="end").path == ["a", "b", "end"]


def test_a_verdict_names_better_actions_and_why_no_goal_is_reached(client):
    world = client.create_world(tabq.Grid("S.G"))
    stuck = client.evaluate(world=world, policy={(0, 0): "RIGHT", (0, 1): "UP"}, find_mistakes=True)
    assert [world.actions[action] for action in stuck.better_actions] == ["RIGHT"]
    assert stuck.verdict.endswith("It would do better with RIGHT in (0,1).")
    assert "no route leads to it" in client.solve(tabq.Grid("S#G")).verdict
    assert "earn no more" in client.solve(tabq.Grid("HS.G"), pit_reward=50).verdict


def test_a_pendulum_is_not_expected_to_end(client):
    assert "ever ended" not in client.train("pendulum", bins=2, steps=400).best.verdict


def test_a_plot_draws_thin_walls(client):
    ax = tabq.plot_policy(client.solve(tabq.Grid(MAZE)).q_table)
    walls = [lines for lines in ax.collections if lines.get_label() == "walls"]
    segments = [segment.tolist() for lines in walls for segment in lines.get_segments()]
    assert [[-0.5, 0.5], [0.5, 0.5]] in segments and [[0.5, 0.5], [1.5, 0.5]] not in segments


def test_a_plan_takes_and_gives_what_train_does(client):
    plan = client.get_plan(world="cartpole", bins=[4, (2, 3, 4, 5)], epsilon_decay=0.99, seed=7)
    assert (plan.settings["bins"], plan.settings["epsilon_decay"]) == ([4, (2, 3, 4, 5)], [0.99])
    assert (plan.seed, plan.runs) == (7, 1)
    asked = {"world": "tutorial", "world_options": {"slip": 0.1}, "episodes": 3}
    experiment = client.train(**asked)
    assert client.get_plan(**asked).settings == client.get_plan(experiment).settings
    assert client.get_plan(from_run=experiment.best).from_run == experiment.best.id
    with pytest.raises(tabq.InvalidInput, match="give an experiment, or else"):
        client.get_plan(experiment, runs=9)
