"""Training beside the user, for a server elsewhere."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import tabq
from operations.stored import fingerprints
from servers import Server, tabq_with, until
from simulators.examples import SlipperyWalk, Walk
from tabq.simulators import describing, lease
from tabq_engine.learning.checkpoints import Checkpoint, pack, unpack

SHORT_LEASES = tabq_with({"tabq_server.store.leases.LEASE_SECONDS": 2.5})
REQUEST = {"runs": 3, "steps": 150_000, "snapshot_every": 10_000, "name": "walk"}
SCRIPT = f"""
import sys
import tabq
from simulators.examples import SlipperyWalk
from tabq.simulators import lease

lease.SLICE_SECONDS = 0.05
tabq.connect(sys.argv[1]).train(SlipperyWalk, **{REQUEST})
"""


def test_a_killed_client_leaves_an_experiment_that_resumes_with_the_same_bits(database, tmp_path):
    (tmp_path / "no_main_guard.py").write_text(SCRIPT)
    with (
        Server(database, tmp_path, command=SHORT_LEASES) as server,
        tabq.connect(server.address) as client,
    ):
        command = [sys.executable, tmp_path / "no_main_guard.py", server.address]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
        with subprocess.Popen(command, env=environment, start_new_session=True) as script:
            try:
                until(lambda: [one for one in client.list_experiments() if one.steps > 30_000])
            finally:
                os.killpg(script.pid, signal.SIGKILL)
        interrupted = client.wait("walk")
        assert (interrupted.status, interrupted.succeeded_count < 3) == ("interrupted", True)
        assert client.list_snapshots(interrupted.runs[0])

        with pytest.raises(tabq.InvalidInput, match="another world"):
            client.resume("walk", Walk)
        with pytest.raises(tabq.NotPossible, match="give the simulator"):
            client.train(interrupted.world)
        assert client.resume("walk", SlipperyWalk).succeeded_count == 3
    with tabq.connect(database=tmp_path / "undisturbed.db") as client:
        client.train(SlipperyWalk, **REQUEST)
    assert fingerprints(database) == fingerprints(tmp_path / "undisturbed.db")


def test_a_slice_whose_worker_dies_runs_again_and_a_simulator_that_always_crashes_is_named(
    tmp_path,
):
    client_id, lives = os.getpid(), tmp_path / "lives"

    def mortal():
        if os.getpid() != client_id and lives.read_text():
            lives.write_text(lives.read_text()[1:])
            os.kill(os.getpid(), signal.SIGKILL)
        return SlipperyWalk()

    lives.write_text("x" * 4)
    with tabq.connect(database=tmp_path / "tabq.db", threads=1) as client:
        with pytest.raises(tabq.NotPossible, match=r"workers keep dying.*experiment 1 keeps"):
            client.train(mortal, steps=2000)
        assert (client.get_experiment(1).status, lives.read_text()) == ("interrupted", "x")
        resumed, calm = client.resume(1).best, client.train(mortal, steps=2000).best
        assert np.array_equal(client.get_q_table(resumed).values, client.get_q_table(calm).values)


def test_a_function_makes_one_simulator_for_each_call_and_it_is_described_once(client, monkeypatch):
    made, described, find_axes = [], [], describing.find_axes

    def make():
        made.append(None)
        return SlipperyWalk()

    def count_description(*arguments, **options):
        described.append(None)
        return find_axes(*arguments, **options)

    monkeypatch.setattr(describing, "find_axes", count_description)
    client.create_world(make)
    first = client.train(make, steps=500).best
    assert client.train(make, from_run=first, steps=500).best.steps == 1000
    assert (len(made), len(described)) == (3, 3)


def test_training_in_the_background_can_be_cancelled_or_left(tmp_path):
    endless = {"steps": 10**12, "wait": False}
    with tabq.connect(database=tmp_path / "tabq.db") as client:
        cancelled, left = (client.train(SlipperyWalk, **endless) for _ in range(2))
        client.cancel_experiment(cancelled)
        assert client.wait(cancelled).status == "cancelled"
        assert client.wait(client.train(SlipperyWalk, steps=1000, wait=False)).status == "succeeded"
    with tabq.connect(database=tmp_path / "tabq.db") as client:
        assert client.get_experiment(left).status == "interrupted"


def test_a_cancel_before_any_work_is_fetched_ends_quietly(client, monkeypatch):
    fetch = lease.Lease._fetch

    def fetch_too_late(self):
        client.cancel_experiment("early")
        return fetch(self)

    monkeypatch.setattr(lease.Lease, "_fetch", fetch_too_late)
    assert client.train(Walk, steps=500, name="early").status == "cancelled"


def test_a_dask_cluster_gives_the_same_bits(client):
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            processes=True,
            worker_dashboard_address="127.0.0.1:0",
            **loopback,
        ) as cluster,
        Client(cluster, set_as_default=False) as dask,
    ):
        there = client.train(SlipperyWalk, runs=3, steps=20_000, executor=dask)
    here = client.train(SlipperyWalk, runs=3, steps=20_000)
    assert [run.total_reward for run in there.runs] == [run.total_reward for run in here.runs]
    assert (
        client.get_q_table(there.best).values.tobytes()
        == client.get_q_table(here.best).values.tobytes()
    )


def with_run_field(report, **fields):
    run_id, steps, episodes, curve, arrays, q = report.checkpoints[0]
    saved = unpack(Checkpoint(b"", arrays=arrays))
    for name, value in fields.items():
        saved["run"][name] = value
    report.checkpoints[0] = run_id, steps, episodes, curve, pack(saved), q


def replace_field(rows, place, value):
    rows[0] = (*rows[0][:place], value, *rows[0][place + 1 :])


def replace_score(report, **fields):
    report.runs[0] = report.runs[0]._replace(score=report.runs[0].score._replace(**fields))


TAMPERINGS = {
    "wrong size": lambda report: replace_field(report.snapshots, 4, bytes(24)),
    "can't be read": lambda report: replace_field(report.checkpoints, 4, b"\x93NUMPY junk"),
    "doesn't exist": lambda report: with_run_field(report, action=99),
    "doesn't fit": lambda report: replace_field(report.checkpoints, 3, b""),
    "doesn't report": lambda report: replace_field(report.snapshots, 0, 10**9),
    "new and in order": lambda report: report.snapshots.append(report.snapshots[0]),
    "don't go together": lambda report: replace_score(report, total_reward=float("inf")),
    "Q-table isn't finite": lambda report: replace_field(
        report.answers, 4, np.full((4, 2), np.nan).tobytes()
    ),
    "come once": lambda report: report.runs.append(report.runs[0]),
}


@pytest.mark.parametrize("cause", TAMPERINGS)
def test_an_unsound_report_is_refused_whole(client, monkeypatch, cause):
    send = lease.Lease._report

    def send_tampered(self, report, release=False):
        if report.runs:
            TAMPERINGS[cause](report)
        return send(self, report, release)

    monkeypatch.setattr(lease.Lease, "_report", send_tampered)
    with pytest.raises(tabq.InvalidInput, match=cause):
        client.train(Walk, steps=500, name="tampered")
    assert client.list_snapshots(client.get_experiment("tampered").runs[0]) == []


def test_a_report_that_is_sent_twice_is_stored_once(client, monkeypatch):
    send = lease.Lease._report

    def send_twice(self, report, release=False):
        send(self, report, release)
        self._sequence -= 1
        return send(self, report, release)

    monkeypatch.setattr(lease.Lease, "_report", send_twice)
    experiment = client.train(Walk, steps=500, runs=2)
    assert (experiment.status, experiment.succeeded_count, experiment.steps) == (
        "succeeded",
        2,
        1000,
    )
