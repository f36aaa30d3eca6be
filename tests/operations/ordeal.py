"""Killing a busy server again and again, and counting what that cost."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

import tabq
from operations.stored import CHECKPOINTS, fingerprints, select, undisturbed
from servers import Server, tabq_with, until

# Checkpoints and takeovers come sooner than usual, so that short lives see many of them.
HURRIED = tabq_with(
    {
        "tabq_engine.training.batches.CHECKPOINT_SECONDS": 0.05,
        "tabq_server.scheduling.scheduler._WATCH_SECONDS": 0.1,
    }
)
LONG = {"world": "frozenlake", "runs": 2, "steps": 20_000_000, "snapshot_every": 50_000}
_WORKLOADS = (
    {"world": "tutorial", "runs": 50, "snapshot_every": 50},
    {"world": "cliff", "runs": 4, "episodes": 3000, "algorithm": ["q_learning", "sarsa"]},
    LONG,
)
_WARM_UP = {"world": "frozenlake", "episodes": 1, "algorithm": ["q_learning", "sarsa"]}


class Toll(NamedTuple):
    experiments: int
    runs: int
    checkpoints: int  # that were in the store at the kills
    missing: int
    doubled: int
    different: int


def ordeal(database, folder, kills, seed):
    """Each workload has a client of its own, which trains and waits throughout."""
    luck, done, acknowledged, checkpoints = random.Random(seed), threading.Event(), [], set()

    def keep_training(client, workload):
        for turn in count():
            request = {**workload, "name": f"{workload['world']} {turn}", "seed": seed + 100 * turn}
            queued = client.train(**request, wait=False, fetch_runs=False)
            acknowledged.append(request)
            client.wait(queued, progress=False, fetch_runs=False)
            if done.is_set():
                client.close()
                return

    with ThreadPoolExecutor() as pool, Server(database, folder, command=HURRIED) as server:
        clients = [tabq.connect(server.address) for _ in _WORKLOADS]
        for client in clients:  # or a server might never live long enough to compile its kernels
            client.delete_experiment(client.train(**_WARM_UP))
        working = list(map(pool.submit, [keep_training] * len(clients), clients, _WORKLOADS))
        for _ in range(kills):
            if luck.random() < 0.8:  # in full work; otherwise, while it starts and takes over
                until(lambda: "queued" in server.log and "ended" in server.log)
            time.sleep(luck.uniform(0, 0.8))
            server.kill()
            checkpoints.update(select(database, CHECKPOINTS))
            server.start()
        done.set()
        for work in working:
            work.result(timeout=300)

    found, expected = fingerprints(database), undisturbed(acknowledged, folder)
    return Toll(
        experiments=len(acknowledged),
        runs=len(expected),
        checkpoints=len(checkpoints),
        missing=len(expected.keys() - found.keys()),
        doubled=sum(len(copies) - (key in expected) for key, copies in found.items()),
        different=sum(found[key][0] != expected[key][0] for key in found.keys() & expected.keys()),
    )
