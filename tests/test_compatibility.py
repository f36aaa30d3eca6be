"""What an earlier version stored opens whole."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import tabq


def test_a_database_of_the_first_version(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as database:
        dump = Path(__file__).parent / "fixtures/database-0.1.0.sql"
        database.executescript(dump.read_text("utf-8"))

    with tabq.connect(database=tmp_path / "old.db") as client:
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
        assert highest == pytest.approx(
            [9.9308, 9.9078, 19.0168, 17.39, 17.247, 9.9773, 10], abs=1e-4
        )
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
