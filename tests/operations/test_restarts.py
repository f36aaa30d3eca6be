"""Nothing that was acknowledged is lost, however the server or its database goes away."""

import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import sqlalchemy as sa

import tabq
from operations.ordeal import HURRIED, LONG, ordeal
from operations.stored import CHECKPOINTS, ENDLESS, fingerprints, select, undisturbed, writing
from servers import until
from tabq_server.store.schema import snapshots


def test_kills_leave_no_run_missing_doubled_or_different(database, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # starting workers would take most of the time
    toll = ordeal(database, tmp_path, kills=1, seed=5, size=0.1)
    assert toll.experiments > 6  # more than one from each client
    assert toll.worker_kills == 1
    assert (toll.missing, toll.doubled, toll.different) == (0, 0, 0)


def test_a_long_run_goes_on_from_its_checkpoint(serve, tmp_path):
    server, request = serve(command=HURRIED), {**LONG, "runs": 1, "steps": 45_000_000}
    first = snapshots.c.steps == 0
    with tabq.connect(server.address) as client:
        queued = client.train(**request, wait=False)
        until(lambda: select(server.database, CHECKPOINTS))
        server.kill()

    # A run that started again would write its first snapshot again.
    [(score,)] = select(server.database, sa.select(snapshots.c.total_reward).where(first))
    with writing(server.database) as connection:
        connection.execute(snapshots.update().where(first).values(total_reward=score + 1))
    with tabq.connect(database=server.database) as client:
        assert client.get_experiment(queued).status == "running"
        assert client.wait(queued).status == "succeeded"
    with writing(server.database) as connection:
        mended = snapshots.update().where(snapshots.c.total_reward == score + 1)
        assert connection.execute(mended.values(total_reward=score)).rowcount == 1
    assert fingerprints(server.database) == undisturbed([request], tmp_path)


def test_sigterm_stops_a_busy_server_and_clients_give_up_on_a_silent_or_absent_one(serve):
    server = serve()
    with tabq.connect(server.address, timeout=60, patience=0.3) as client:
        reports = client.watch(client.train("frozenlake", **ENDLESS))
        next(reports)

        server.process.send_signal(signal.SIGSTOP)
        silent = pytest.raises(tabq.Unavailable, match="didn't answer in time")
        with tabq.connect(server.address, timeout=0.2) as hasty, silent:
            hasty.wait(1)
        server.process.send_signal(signal.SIGCONT)

        with httpx.stream("GET", f"{server.url}/v1/experiments/1/watch", trust_env=False) as rest:
            server.process.terminate()
            assert "the server is stopping" in list(rest.iter_lines())[-1]
        assert server.process.wait(timeout=10) == 0
        with pytest.raises(tabq.Unavailable, match=r"has been away for 0\.3 s; what it accepted"):
            list(reports)
    assert server.log.endswith("stopped\n")
    assert "ERROR" not in server.log


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_training_outlasts_the_loss_of_every_connection_to_postgresql(database, tmp_path):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    owners = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid > 0 AND pid IN"
    with tabq.connect(database=database) as client, ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.train, **LONG)
        until(lambda: select(database, sa.select(snapshots.c.steps)))
        assert select(database, sa.text(f"SELECT pg_terminate_backend(pid, 5000) {others}"))
        assert waiting.result(timeout=60).status == "succeeded"
        until(lambda: select(database, sa.text(f"{owners} (SELECT pid {others})")))
    assert fingerprints(database) == undisturbed([LONG], tmp_path)
