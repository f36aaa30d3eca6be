"""Several processes on one database, and several experiments on one server."""

import json
import subprocess

import pytest
import sqlalchemy as sa

import tabq
from operations.stored import ENDLESS, fingerprints, select, undisturbed
from servers import TABQ, until
from tabq_server.scheduling import job, round_robin, scheduler
from tabq_server.store.schema import experiments

OWNERS = sa.select(experiments.c.owner).order_by(experiments.c.id)


@pytest.fixture(autouse=True)
def watchful(monkeypatch):
    monkeypatch.setattr(scheduler, "_WATCH_SECONDS", 0.02)


def advances(client, experiment):
    steps = client.get_experiment(experiment).steps
    return until(lambda: client.get_experiment(experiment).steps > steps)


def test_a_server_the_command_line_and_two_notebooks_share_a_new_file(serve, tmp_path):
    path = tmp_path / "tabq.db"
    train = [*TABQ, "train", "tutorial", "--runs", "500", "--json", "--database", path]
    with (
        subprocess.Popen(train, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as command,
        tabq.connect(database=path) as one,
        tabq.connect(database=path) as other,
        tabq.connect((server := serve()).address) as remote,
    ):
        queued = [
            client.train("tutorial", runs=100, wait=False, fetch_runs=False)
            for client in [one, other, remote] * 5
        ]
        assert {other.wait(each, fetch_runs=False).succeeded_count for each in queued} == {100}
        assert json.loads(command.communicate(timeout=60)[0])["succeeded_count"] == 500
        assert len(remote.list_runs(status="succeeded")) == 2000
    assert not any(word in server.log for word in ("resumed", "WARNING", "ERROR"))


def test_a_live_run_is_left_to_its_owner_and_an_orphan_is_adopted(database):
    with tabq.connect(database=database) as heir:
        with tabq.connect(database=database) as owner:
            queued = owner.train("frozenlake", **ENDLESS)
            owners = select(database, OWNERS)
            assert advances(heir, queued)
            assert advances(heir, queued)
            assert select(database, OWNERS) == owners
        until(lambda: select(database, OWNERS) != owners)
        assert heir.cancel_experiment(queued).status == "cancelled"


def test_a_small_job_does_not_wait_behind_a_large_sweep(tmp_path):
    with tabq.connect(database=tmp_path / "tabq.db", threads=1) as client:
        large = client.train("frozenlake", runs=500, epsilon=[0.1, 0.2], **ENDLESS)
        assert advances(client, large)
        assert client.train("tutorial", runs=20).best.total_reward == 7
        assert client.get_experiment(large).status == "running"


def test_experiments_ended_by_another_process_give_up_their_places(tmp_path, monkeypatch):
    monkeypatch.setattr(round_robin, "MOST_AT_ONCE", 1)
    monkeypatch.setattr(round_robin, "_STAY_SECONDS", 3600)
    path = tmp_path / "tabq.db"
    with tabq.connect(database=path) as owner, tabq.connect(database=path) as other:
        running, cancelled, deleted = (owner.train("frozenlake", **ENDLESS) for _ in range(3))
        last = owner.train("tutorial", wait=False)
        other.cancel_experiment(cancelled)
        other.delete_experiment(deleted)
        assert other.get_experiment(last).steps == 0
        other.cancel_experiment(running)
        until(lambda: other.get_experiment(last).status == "succeeded")


def test_long_experiments_make_room_and_lose_nothing_by_it(tmp_path, monkeypatch):
    request = {"world": "frozenlake", "name": "finite", "episodes": 3_000, "snapshot_every": 100}
    [(key, expected)] = undisturbed([request], tmp_path).items()
    monkeypatch.setattr(round_robin, "MOST_AT_ONCE", 1)
    monkeypatch.setattr(round_robin, "_STAY_SECONDS", 0)
    monkeypatch.setattr("tabq_engine.training.batches.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("tabq_server.scheduling.executors.Threads.slice_seconds", 0.002)
    with tabq.connect(database=tmp_path / "tabq.db") as client:
        endless = client.train("frozenlake", **ENDLESS)
        finite = client.train(**request, wait=False)
        until(lambda: client.get_experiment(finite).status == "succeeded")
        assert advances(client, endless)
    assert fingerprints(tmp_path / "tabq.db")[key] == expected


def test_a_fault_in_the_server_is_reported_and_not_waited_out(tmp_path, monkeypatch):
    with tabq.connect(database=tmp_path / "tabq.db") as client:
        with monkeypatch.context() as patch:
            patch.setattr(job.Job, "take", lambda *_: 1 / 0)
            with pytest.raises(tabq.NotPossible, match=r"1 is waiting.*\(ZeroDivisionError\)"):
                client.train("tutorial")
        until(lambda: client.get_experiment(1).status == "succeeded")


def test_a_fault_in_training_fails_its_runs_and_the_log_names_them(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("tabq_engine.training.batches.train_slice", lambda *_: 1 / 0)
    caplog.set_level("INFO", "tabq_server")
    with tabq.connect(database=tmp_path / "tabq.db") as client:
        assert client.train("tutorial", runs=3).failed_count == 3
    assert "experiment 1: runs 1-3 ended: error" in caplog.messages
