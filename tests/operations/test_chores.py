"""Queueing, cancelling and deleting many runs, in pieces so small that there are many."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import sqlalchemy as sa

import tabq
from operations.stored import ENDLESS, fingerprints, select, undisturbed, writing
from servers import until
from tabq_server.scheduling import scheduler
from tabq_server.store import chores, run_changes, schema

SWEEP = {"world": "tutorial", "epsilon": [0.1, 0.2, 0.3], "episodes": 6, "snapshot_every": 1}
TABLES = schema.experiments, schema.settings, schema.runs, schema.snapshots, schema.checkpoints


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(chores, "_TRANSACTION_SECONDS", 0)
    monkeypatch.setattr(run_changes, "_NEW_RUNS", 5)
    monkeypatch.setattr(run_changes, "_RUNS", 3)
    monkeypatch.setattr(run_changes, "_SNAPSHOTS", 4)
    monkeypatch.setattr(scheduler, "_WATCH_SECONDS", 0.02)


def row_counts(database):
    return [select(database, sa.select(sa.func.count()).select_from(one))[0][0] for one in TABLES]


@pytest.mark.parametrize("runs", [2, 12])
def test_runs_are_queued_and_deleted_whole(database, tmp_path, request, runs):
    expected = undisturbed([SWEEP | {"runs": runs}], tmp_path)
    request.getfixturevalue("small_pieces")
    with tabq.connect(database=database) as client:
        client.train(**SWEEP, runs=runs)
        assert fingerprints(database) == expected
        before = row_counts(database)
        client.delete_experiment(client.train(**SWEEP, runs=runs))
        assert (row_counts(database), fingerprints(database)) == (before, expected)
        client.train(**SWEEP, runs=runs)
        client.delete_world("tutorial", force=True)
        assert (row_counts(database), client.list_worlds()) == ([0] * len(TABLES), [])


def test_every_run_is_cancelled(database, small_pieces):
    with tabq.connect(database=database) as client:
        queued = client.train("frozenlake", epsilon=[0.1, 0.2], runs=9, **ENDLESS)
        assert client.cancel_experiment(queued).status == "cancelled"
        assert Counter(run.status for run in client.list_runs()) == {"cancelled": 18}


def test_others_write_while_a_delete_is_under_way(database, small_pieces, monkeypatch):
    has_begun, may_go_on, check = Event(), Event(), chores.stop_if_unwanted

    def between_pieces():
        has_begun.set()
        assert may_go_on.wait(60)
        check()

    with tabq.connect(database=database) as client, ThreadPoolExecutor(1) as pool:
        large, other = client.train(**SWEEP, runs=12), client.train("frozenlake", **ENDLESS)
        monkeypatch.setattr(chores, "stop_if_unwanted", between_pieces)
        deleting = pool.submit(client.delete_experiment, large)
        assert has_begun.wait(60)
        assert client.cancel_experiment(other).status == "cancelled"
        assert [one.id for one in client.list_experiments()] == [other.id]
        assert row_counts(database)[2] > 1
        may_go_on.set()
        deleting.result(60)
        assert row_counts(database)[:3] == [1, 1, 1]


@pytest.mark.parametrize(
    ("status", "runs_left"),
    [("queueing", {"succeeded": 36}), ("cancelling", {"cancelled": 36}), ("deleting", {})],
)
def test_what_a_dead_process_began_is_finished(database, small_pieces, status, runs_left):
    with tabq.connect(database=database) as client:
        client.train(**SWEEP, runs=12)
    with writing(database) as connection:  # as if only its first runs had been queued
        connection.execute(schema.runs.delete().where(schema.runs.c.id > 15))
        connection.execute(schema.snapshots.delete())
        connection.execute(schema.checkpoints.delete())
        connection.execute(schema.runs.update().values(status="queued"))
        connection.execute(
            schema.experiments.update().values(status=status, owner=1, succeeded_count=0)
        )
    statuses = sa.select(schema.runs.c.status)
    with tabq.connect(database=database):
        until(lambda: Counter(status for (status,) in select(database, statuses)) == runs_left)
