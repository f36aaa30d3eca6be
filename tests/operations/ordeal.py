"""Killing a busy server and a client's workers again and again, and counting what that cost."""

import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import psutil

import tabq
from logs.known_worlds import random_world
from operations.stored import CHECKPOINTS, fingerprints, select, undisturbed
from servers import Server, tabq_with, until
from simulators.examples import SlipperyWalk
from tabq.simulators import lease

# Checkpoints and takeovers come sooner than usual, so that short lives see many of them.
HURRIED = tabq_with(
    {
        "tabq_engine.training.batches.CHECKPOINT_SECONDS": 0.05,
        "tabq_server.scheduling.scheduler._WATCH_SECONDS": 0.1,
    }
)
LONG = {"world": "frozenlake", "runs": 2, "steps": 20_000_000, "snapshot_every": 50_000}
_LONGEST_WAIT = 0.8  # in seconds, before a kill
_SEEDS = 3  # that a workload goes round, which bounds the work of checking it


class Toll(NamedTuple):
    worker_kills: int
    experiments: int
    runs: int
    checkpoints: int  # that were in the store at the kills
    missing: int
    doubled: int
    different: int


def _workloads(size):
    """Requests by name. A size below 1 makes them shorter."""

    def times(amount):
        return round(amount * size)

    learners = ["q_learning", "sarsa"]
    return {
        "short": {"world": "tutorial", "runs": times(50), "snapshot_every": 50},
        "sweep": {"world": "cliff", "runs": 4, "episodes": times(3000), "algorithm": learners},
        "long": {**LONG, "steps": times(LONG["steps"])},
        "log": {"world": random_world(0).log(300, seed=0), "runs": 2, "steps": times(5_000_000)},
        "built-in": {"world": "cartpole", "runs": 2, "steps": times(2_000_000), "bins": 6},
        "own": {"world": SlipperyWalk, "runs": 2, "steps": times(50_000), "snapshot_every": 5000},
    }


@cache
def _requests_and_results(seeds, size):
    """Each workload's requests, and the fingerprints of their runs when nothing goes wrong."""
    requests = {
        name: [{**workload, "name": f"{name} {first}", "seed": first} for first in seeds]
        for name, workload in _workloads(size).items()
    }
    with tempfile.TemporaryDirectory() as folder:
        return requests, undisturbed(chain(*requests.values()), Path(folder))


def ordeal(database, folder, kills, seed, size=1.0):
    """Each workload has a client of its own, which trains and waits throughout."""
    # First, or a server might never live long enough to compile its kernels.
    seeds = range(seed, seed + min(kills, _SEEDS) * 100, 100)
    requests, expected = _requests_and_results(seeds, size)
    luck, done, acknowledged = random.Random(seed), threading.Event(), []

    def keep_training(client, choices):
        for turn in count():
            request = choices[turn % len(choices)]
            name = f"{request['name']}/{turn}"
            queued = client.train(**request | {"name": name}, wait=False, fetch_runs=False)
            acknowledged.append(name)
            _finish(client, queued)
            if done.is_set():
                return

    with ExitStack() as stack:
        stack.enter_context(patch.object(lease, "SLICE_SECONDS", 0.05))
        pool = stack.enter_context(ThreadPoolExecutor(len(requests)))
        server = stack.enter_context(Server(database, folder, command=HURRIED))
        clients = {name: stack.enter_context(tabq.connect(server.address)) for name in requests}
        working = [pool.submit(keep_training, clients[name], requests[name]) for name in requests]
        stack.callback(done.set)  # or a failure here would leave them training for ever
        until(lambda: len({name.split()[0] for name in acknowledged}) == len(requests))

        checkpoints, worker_kills = set(), 0
        for kill in range(kills):
            if luck.random() < 0.8:  # in full work; otherwise, while it starts and takes over
                until(lambda: "queued" in server.log and "ended" in server.log)
            time.sleep(luck.uniform(0, _LONGEST_WAIT))
            if kill % 3 == 0:  # new workers need a while to start, and then to get anywhere
                worker_kills += _kill_a_worker(clients["own"], luck)
            server.kill()
            checkpoints.update(select(database, CHECKPOINTS))
            server.start()
        done.set()
        for work in working:
            work.result(timeout=300)

    differences = _compare(fingerprints(database), acknowledged, expected)
    return Toll(worker_kills, len(acknowledged), checkpoints=len(checkpoints), **differences)


def _finish(client, experiment):
    """A client gives up if the same slice loses its worker several times running."""
    finish = client.wait
    while True:
        try:
            return finish(experiment, progress=False, fetch_runs=False)
        except tabq.NotPossible as error:
            assert "workers keep dying" in str(error)
            finish = client.resume


def _kill_a_worker(client, luck):
    """Whether there was one."""
    workers = list(client._simulators.hosting._pools[-1]._workers._processes)
    with suppress(IndexError, psutil.NoSuchProcess):
        psutil.Process(luck.choice(workers)).kill()
        return True
    return False


def _compare(found, acknowledged, undisturbed_runs):
    """An experiment's name is that of its undisturbed twin, a slash, and its turn."""
    expected = {
        (name, *setting_and_seed): digest
        for name in acknowledged
        for (twin, *setting_and_seed), [digest] in undisturbed_runs.items()
        if twin == name.partition("/")[0]
    }
    return {
        "runs": len(expected),
        "missing": len(expected.keys() - found.keys()),
        "doubled": sum(len(copies) - (key in expected) for key, copies in found.items()),
        "different": sum(found[key][0] != expected[key] for key in found.keys() & expected.keys()),
    }
