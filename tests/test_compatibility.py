"""What an earlier version stored opens whole."""

import math
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import tabq


def opened(version, folder):
    """A client on a database that some version wrote."""
    with closing(sqlite3.connect(folder / "old.db")) as database:
        dump = Path(__file__).parent / f"fixtures/database-{version}.sql"
        database.executescript(dump.read_text("utf-8"))
    return tabq.connect(database=folder / "old.db")


@pytest.fixture
def client(tmp_path):
    with opened("0.1.0", tmp_path) as client:
        yield client


def test_a_database_of_the_first_version(client):
    worlds = client.list_worlds()
    assert [world.name for world in worlds] == ["corridor", "machine", "tutorial"]
    assert client.create_world("tutorial").id == worlds[2].id
    assert [client.solve(world, 0.5).mean_steps for world in worlds] == [199, 10, 4]
    assert client.solve("machine", 0.9).policy("usé") == "repair"

    [first] = client.list_experiments(name="first", labels={"course": "rl"})
    assert (first.run_count, len(client.list_experiments())) == (2, 5)
    *runs, cancelled = client.list_runs(order_by="oldest")
    assert (cancelled.status, client.best_run("tutorial").id, runs[5].from_run) == (
        "cancelled",
        1,
        1,
    )
    assert [run.steps for run in runs] == [163, 239, 50, 50, 50, 184, 10]
    assert [run.total_reward for run in runs] == pytest.approx(
        [7, 7, 43.97, 72.4, 72.4, 7, -1990], abs=0.01
    )
    assert [client.evaluate(run).total_reward for run in runs] == pytest.approx(
        [run.total_reward for run in runs]
    )
    highest = [client.get_q_table(run).values.max() for run in runs]
    assert highest == pytest.approx([9.9308, 9.9078, 19.0168, 17.39, 17.247, 9.9773, 10], abs=1e-4)
    assert [client.get_curve(run).rewards.sum() for run in runs] == [
        48,
        -55,
        365,
        311,
        263,
        82,
        0,
    ]
    assert [snapshot.episode for snapshot in client.list_snapshots(1)] == [0, 10, 20]

    for run in runs:
        further = client.train(from_run=run, steps=7).best
        assert (further.steps, further.settings.algorithm) == (
            run.steps + 7,
            run.settings.algorithm,
        )


def test_runs_of_the_first_version_are_explained_and_go_on_as_if_never_stopped(client):
    for run in client.list_runs(status="succeeded", order_by="oldest")[:5]:
        assert client.explain(run, 2).update_count >= client.get_curve(run).steps[1]
        longer = run.settings | {"episodes": 2 * run.episodes}
        whole = client.train(run.world, seed=run.seed, **longer).best
        further = client.train(from_run=run).best
        assert (client.get_q_table(further).values == client.get_q_table(whole).values).all()


@pytest.mark.parametrize(
    ("algorithm", "total"),
    [
        ("q_learning", 11.36360566018823),
        ("sarsa", 5.730565163476157),
        ("expected_sarsa", 8.699752851155905),
        ("double_q", 8.442715583835211),
        ("q_lambda", 11.96707204924809),
        ("sarsa_lambda", -0.5456958147168781),
        ("dyna_q", 9.830948795541007),
    ],
)
def test_learners_give_the_bits_that_the_first_version_gave(client, algorithm, total):
    settings = {"learning_rate": 0.3, "epsilon": 0.2, "discount": 0.9, "initial_q": "random"}
    if algorithm == "double_q":
        settings["random_ties"] = False
    run = client.train("russell-norvig", algorithm=algorithm, steps=5000, **settings).best
    assert math.fsum(client.get_q_table(run).values.flat) == total


def test_a_database_of_the_second_version(tmp_path):
    with opened("0.2.0", tmp_path) as client:
        kinds = {world.name: world.kind for world in client.list_worlds()}
        assert kinds == {
            "machine": "model",
            "deadline": "model",
            "log": "log",
            "cartpole": "simulator",
            "walk": "simulator",
        }
        *learners, deadline, log, pole, walk = runs = client.list_runs(order_by="oldest")
        assert [run.total_reward for run in runs[-5:]] == pytest.approx(
            [86.80556, 11.76, 2.20915, 21.25585, -3]
        )
        assert (log.margin, pole.margin) == pytest.approx((0.526806, 0.846653))
        assert client.get_q_table(walk).policy(0) == 1
        assert client.get_q_table(pole).values.shape == (16, 2)
        assert [snapshot.episode for snapshot in client.list_snapshots(deadline)] == [0, 10, 20]
        assert client.explain(log, 2).update_count == client.get_curve(log).steps[1]

        assert len(learners) == 11
        for run in learners:
            whole = client.train(run.world, **run.settings | {"steps": 400}).best
            same = {name: value for name, value in run.settings.items() if name != "initial_q"}
            further = client.train(from_run=run, **same).best  # defaults would be derived afresh
            assert (client.get_q_table(further).values == client.get_q_table(whole).values).all()
