"""A real Dask scheduler and two worker processes, speaking TLS on loopback."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
import trustme
from distributed import Client, Security

import tabq
from operations.stored import fingerprints, undisturbed
from servers import until
from tabq_engine.errors import NotPossible, Unavailable
from tabq_server.scheduling import cluster

SWEEP = {
    "world": "frozenlake",
    "runs": 6,
    "algorithm": ["q_learning", "sarsa"],
    "epsilon": [0.1, 0.3],
    "steps": 2_000_000,
    "snapshot_every": 20_000,
}
LONG = {"world": "frozenlake", "name": "long", "steps": 45_000_000}
LOOPBACK = "--host", "127.0.0.1", "--protocol", "tls", "--dashboard-address", "127.0.0.1:0"


class Dask(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, authority = folder, trustme.CA()
        ca, pem = str(folder / "ca.pem"), str(folder / "node.pem")
        authority.cert_pem.write_to_path(ca)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        self.security = Security(tls_ca_file=ca, tls_client_cert=pem, require_encryption=True)
        settings = {"REQUIRE_ENCRYPTION": "True", "TLS__CA_FILE": ca}
        settings |= {f"TLS__{role}__CERT": pem for role in ("CLIENT", "SCHEDULER", "WORKER")}
        self.environment = {f"DASK_DISTRIBUTED__COMM__{k}": v for k, v in settings.items()}
        self._contact = folder / "scheduler.json"

    def start(self, role, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *options]
        command += ["--no-dashboard", "--scheduler-file", self._contact]
        process = subprocess.Popen(command, env=os.environ | self.environment, cwd=self._folder)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    @property
    def address(self):
        text = until(lambda: self._contact.exists() and self._contact.read_text())
        return json.loads(text)["address"]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as started:
        started.start("scheduler", "--port", "0")
        options = "--nthreads", "1", "--no-nanny", "--name"
        started.workers = {name: started.start("worker", *options, name) for name in "ab"}
        yield started


def test_a_cluster_gives_the_same_bits_even_when_a_worker_is_killed(dask, serve, tmp_path):
    def slices_by_worker(dask_scheduler):
        return {
            worker.name: any(task.prefix.name == "train" for task in worker.processing)
            for worker in dask_scheduler.workers.values()
        }

    server = serve("--dask", dask.address, **dask.environment)
    until(lambda: "Dask: 2 worker threads" in server.log)
    with (
        Client(dask.address, security=dask.security, set_as_default=False) as observer,
        tabq.connect(server.address) as client,
    ):
        queued = [client.train(**request, wait=False) for request in (LONG, SWEEP)]
        until(lambda: client.get_experiment(queued[1]).succeeded_count)
        until(lambda: observer.run_on_scheduler(slices_by_worker) == {"a": True, "b": True})
        dask.workers["a"].kill()
        assert [client.wait(each).status for each in queued] == ["succeeded"] * 2
    assert fingerprints(server.database) == undisturbed([LONG, SWEEP], tmp_path)


def test_a_long_score_leaves_room_on_a_worker_and_stops_when_cancelled(dask, serve):
    def busy_threads(dask_worker):
        return len(dask_worker.active_threads)

    server = serve("--dask", dask.address, **dask.environment)
    with (
        Client(dask.address, security=dask.security, set_as_default=False) as observer,
        tabq.connect(server.address) as client,
    ):
        world = client.create_world("gridworld", slip=1e-6, max_steps=10**7)
        slow = client.train(world, runs=2_000, steps=1_000, wait=False, fetch_runs=False)
        until(lambda: all(observer.run(busy_threads).values()))
        assert client.train("tutorial").best.total_reward == 7
        assert client.cancel_experiment(slow).succeeded_count == 0
        until(lambda: not any(observer.run(busy_threads).values()))


def test_without_the_certificate_there_is_no_way_in(dask):
    with pytest.raises(Unavailable, match=r"can't use the Dask cluster at tls://.*: .*TLS"):
        cluster.Cluster(dask.address)


def test_a_worker_of_another_version_trains_nothing():
    refusal = cluster._train("0.0.0", "a world", None, None)
    assert isinstance(refusal, NotPossible)
    assert "install 0.0.0" in str(refusal)
