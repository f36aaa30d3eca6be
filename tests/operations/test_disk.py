"""A SQLite file on a real disk: full, slow, private, copied, damaged and emptied."""

import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
import sqlalchemy as sa

import tabq
from operations.stored import fingerprints, select, undisturbed, writing
from servers import TABQ, tabq_after, until
from tabq import cli

CHECK = sa.text("PRAGMA integrity_check")
RELEASED = Path(__file__).parents[1] / "fixtures/database-0.1.0.sql"
FIELD = tabq.Grid("\n".join(["S" + "." * 99, *["." * 100] * 98, "." * 99 + "G"]))


def on_a_small_disk(folder):
    """A command's prefix, which mounts 16 MB on a folder for that command alone."""
    script = 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(folder)]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
        pytest.skip("no mount namespaces")
    return prefix


def test_a_full_disk_is_named_and_training_goes_on_once_there_is_room(serve, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    server = serve(database=disk / "tabq.db", command=[*on_a_small_disk(disk), *TABQ])
    seen_by_server = Path(f"/proc/{server.process.pid}/root{disk}")
    (filler := seen_by_server / "filler").write_bytes(bytes(15 * 2**20))
    request = {"world": "cliff", "runs": 100, "snapshot_every": 50}
    noise = np.random.default_rng(0).random(200_000).tolist()  # a world of over a megabyte
    with tabq.connect(server.address) as client:
        with pytest.raises(
            tabq.LimitExceeded, match=r"experiment 1 is waiting.*disk of .* is full"
        ):
            client.train(**request)
        with pytest.raises(tabq.LimitExceeded, match=r"^the disk of .* is full"):
            client.train(tabq.Transitions([(0, 0, 0, 1 / len(noise), pays) for pays in noise]))
        assert len(client.list_experiments()) == 1
        assert "is full" in until(lambda: client.get_experiment(1, fetch_runs=False).notes)[0]

        filler.unlink()
        until(lambda: client.get_experiment(1, fetch_runs=False).status == "succeeded")
    copy = shutil.copytree(seen_by_server, tmp_path / "copy") / "tabq.db"
    assert select(copy, CHECK) == [("ok",)]
    assert fingerprints(copy) == undisturbed([request], tmp_path)


def test_a_disk_that_fills_while_runs_are_queued_is_named(serve, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    server = serve(database=disk / "tabq.db", command=[*on_a_small_disk(disk), *TABQ])
    Path(f"/proc/{server.process.pid}/root{disk}/filler").write_bytes(bytes(13 * 2**20))
    with tabq.connect(server.address) as client:
        queued = client.train("tutorial", runs=100_000, wait=False, fetch_runs=False)
        assert "is full" in until(lambda: client.get_experiment(queued, fetch_runs=False).notes)[0]
        with pytest.raises(tabq.LimitExceeded, match=r"is waiting.*disk of .* is full"):
            client.wait(queued)


def test_training_waits_for_a_disk_that_cannot_keep_up(serve):
    server = serve("--threads", 2)
    process = psutil.Process(server.process.pid)
    with tabq.connect(server.address) as client:
        # 2 GB of snapshots, which take only seconds to make.
        queued = client.train(FIELD, runs=60, episodes=100, snapshot_every=1, wait=False)
        until(lambda: client.list_snapshots(queued.runs[0]))
        with writing(server.database):
            until(lambda: process.cpu_percent(interval=0.3) < 5)
            assert server.peak_megabytes < 800
            assert client.get_experiment(queued).status == "running"


def test_a_backup_of_a_live_file_is_whole(tmp_path):
    live, copy = tmp_path / "live.db", tmp_path / "copy.db"
    with tabq.connect(database=live) as client:
        kept = client.train("tutorial", runs=20)
        busy = client.train("frozenlake", snapshot_every=10**5, steps=10**10, wait=False)
        until(lambda: len(client.list_snapshots(busy.runs[0])) > 1)
        assert cli.run(["backup", str(copy), "--database", str(live)]) == 0
        assert client.cancel_experiment(busy).status == "cancelled"
    assert select(copy, CHECK) == [("ok",)]
    with tabq.connect(database=copy) as client:
        assert client.best_run("tutorial") == kept.best
        steps = client.get_experiment(busy).steps
        until(lambda: client.get_experiment(busy).steps > steps)


@pytest.mark.parametrize(
    ("source", "target", "complaint"),
    [
        ("tabq.db", "tabq.db", "exists already"),
        ("tabq.db", "nowhere/copy.db", "can't back up to nowhere/copy.db: No such file"),
        ("missing.db", "copy.db", "there is no tabq database"),
    ],
)
def test_a_backup_that_cannot_be_made_says_why(
    source, target, complaint, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    tabq.connect(database="tabq.db").close()
    before = set(tmp_path.iterdir())
    assert cli.run(["backup", target, "--database", source]) == 1
    assert complaint in capsys.readouterr().err
    assert set(tmp_path.iterdir()) == before


def test_deleting_frees_space(tmp_path):
    def size():
        return sum(path.stat().st_size for path in tmp_path.glob("tabq.db*"))

    with tabq.connect(database=tmp_path / "tabq.db") as client:
        for delete in (
            client.delete_experiment,
            lambda e: client.delete_world(e.world, force=True),
        ):
            trained = client.train("cliff", runs=200, snapshot_every=50, fetch_runs=False)
            full = size()
            delete(trained)
            assert size() < full / 10


def modes(folder):
    """By name, without any time in it. All the locks' modes are merged under "lock"."""
    found = {}
    for path in folder.rglob("*"):
        name = re.sub(r"-\d+$", "", path.name) if path.parent == folder else "lock"
        found[name] = found.get(name, 0) | path.stat().st_mode & 0o777
    return found


def test_a_new_database_and_all_that_goes_with_it_are_private(tmp_path):
    path, usual = tmp_path / "lab.db", os.umask(0)
    try:
        with tabq.connect(database=path) as client:
            client.create_world("tutorial")
            assert cli.run(["backup", str(tmp_path / "copy.db"), "--database", str(path)]) == 0
            private = dict.fromkeys(
                ["lab.db", "lab.db-wal", "lab.db-shm", "copy.db", "lock"], 0o600
            )
            assert modes(tmp_path) == private | {"lab.db-locks": 0o700}
    finally:
        os.umask(usual)


def test_a_shared_database_stays_shared_and_its_copies_are_private(tmp_path):
    path = tmp_path / "lab.db"
    with closing(sqlite3.connect(path)) as released:
        released.executescript(RELEASED.read_text())
    path.chmod(0o660)
    (tmp_path / "lab.db.before-upgrade-1.left.partial").mkdir()  # by a start that was killed
    with tabq.connect(database=path):
        found = modes(tmp_path)
    del found["lab.db-locks"]  # whose mode depends on the umask too
    shared = dict.fromkeys(["lab.db", "lab.db-wal", "lab.db-shm", "lock"], 0o660)
    assert found == shared | {"lab.db.before-upgrade": 0o600}


SLOW_COPIES = """
import pathlib, threading, time, sqlalchemy

def dawdle():
    if threading.current_thread() is not threading.main_thread():
        pathlib.Path("../copying").touch()
        time.sleep(0.2)

slow_down = lambda connection, _: connection.set_progress_handler(dawdle, 1)
sqlalchemy.event.listen(sqlalchemy.Engine, "connect", slow_down)
"""


@pytest.mark.parametrize("command", ["backup copy.db", "serve --grpc-port 0 --http-port 0"])
def test_sigterm_during_a_backup_or_before_an_upgrade_leaves_no_partial_copy(command, tmp_path):
    (folder := tmp_path / "data").mkdir()
    with closing(sqlite3.connect(folder / "lab.db")) as released:
        released.executescript(RELEASED.read_text())
    words = [*tabq_after(SLOW_COPIES), *command.split(), "--database", "lab.db"]
    with subprocess.Popen(words, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            until((tmp_path / "copying").exists)
            process.terminate()
            assert process.communicate(timeout=20)[1].strip() == "tabq: interrupted"
        finally:
            process.kill()
    assert {path.name for path in folder.iterdir()} <= {"lab.db", "lab.db-locks"}


def spoil_a_page(path):
    [(root,)] = select(path, sa.text("SELECT rootpage FROM sqlite_master WHERE name = 'snapshots'"))
    [(size,)] = select(path, sa.text("PRAGMA page_size"))
    with path.open("r+b") as file:
        file.seek((root - 1) * size)
        file.write(b"\xff" * size)


def spoil_a_value(path):
    with writing(path) as connection:
        connection.exec_driver_sql("UPDATE snapshots SET q = x'7affff'")


@pytest.mark.parametrize("spoil", [spoil_a_page, spoil_a_value])
def test_damage_is_named_at_once(spoil, tmp_path):
    path = tmp_path / "tabq.db"
    with tabq.connect(database=path) as client:
        run = client.train("tutorial").best
    spoil(path)
    with tabq.connect(database=path) as client:
        assert client.list_worlds()
        with pytest.raises(tabq.NotPossible, match=r"is damaged .*; restore a backup"):
            client.get_q_table(run)
