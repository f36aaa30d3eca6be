"""Workers that are stuck, share a process, raise odd errors or hold old code."""

import os
import random
import secrets
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from unittest.mock import patch

import numpy as np
import psutil
import pytest

import tabq
from servers import python, until
from simulators.examples import Walk
from tabq.simulators import hosting, lease
from tabq.simulators.adapters import adapter_for
from tabq.simulators.modules import is_users_file
from tabq.simulators.steppers import PythonStepper
from tabq.sources import to_spec
from tabq_engine.simulators.hosted import Hosted
from tabq_engine.training import played_judge
from tabq_engine.training.batches import Batch, train_slice
from tabq_proto.simulators import traits_of
from tabq_server.experiments.defaults import resolve


def loaded_from(path, monkeypatch):
    module = ModuleType("some_module")
    module.__file__ = str(path)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    return module.__name__


@pytest.mark.parametrize(
    ("path", "is_own"),
    [
        ("/home/ada/.local/lib/python3.11/site-packages/maze/env.py", False),
        ("/usr/lib/python3/dist-packages/maze.py", False),
        (r"C:\Users\ada\AppData\Roaming\Python\Python311\site-packages\maze.py", False),
        ("/home/ada/my-site-packages/maze.py", True),
    ],
)
def test_a_library_is_one_wherever_it_is_installed(monkeypatch, path, is_own):
    assert is_users_file(loaded_from(path, monkeypatch)) == is_own


def test_threads_give_the_same_bits_from_the_global_generators(client, monkeypatch):
    def step(cell, move, rng):
        return (cell + move) % 5, random.random(), random.random() < 0.1

    def tables(threads):
        with ThreadPoolExecutor(threads) as executor:
            runs = client.train(ring, runs=2, steps=1500, executor=executor).runs
        return [client.get_q_table(run, run.episodes).values.tobytes() for run in runs]

    ring = client.create_world(tabq.Simulator(lambda rng: 0, step, [0, 1]), max_steps=2)
    monkeypatch.setattr(lease, "SLICE_SECONDS", 0.001)
    assert tables(threads=2) == tables(threads=1)


def test_an_exception_that_cannot_be_unpickled_is_named(client):
    class OutOfStock(Exception):
        def __init__(self, item, count):
            super().__init__(f"{count} {item} short")

    def make(client_id=os.getpid()):  # noqa: B008
        if os.getpid() != client_id:
            raise OutOfStock("nails", 3)
        return Walk()

    with pytest.raises(tabq.NotPossible, match="raised OutOfStock: 3 nails short") as raised:
        client.train(make, steps=100)
    assert "in make" in str(raised.value.__cause__)


def test_a_script_ends_though_its_simulator_is_stuck(tmp_path):
    script = """
        import os, pathlib, sys, time, tabq

        client_id, sign = os.getpid(), pathlib.Path(sys.argv[1], "stuck")

        def reset(rng):
            if os.getpid() != client_id:
                sign.touch()
                time.sleep(600)
            return 0

        client = tabq.connect(database=sign.with_name("tabq.db"), threads=1)
        client.train(tabq.Simulator(reset, lambda *_: (0, 1, True), [0]), steps=9, wait=False)
        while not sign.exists():
            time.sleep(0.02)
    """
    python(script, tmp_path)
    with tabq.connect(database=tmp_path / "tabq.db") as client:
        assert client.get_experiment(1).status == "interrupted"


def test_a_pool_is_replaced_and_closed_when_stuck_or_outdated_and_only_then(tmp_path, monkeypatch):
    def stuck(client_id=os.getpid()):  # noqa: B008
        if os.getpid() != client_id:
            os.kill(client_id, signal.SIGINT)
            time.sleep(600)
        return Walk()

    def worker_after_training():
        assert client.train(Walk, steps=100).status == "succeeded"
        [worker] = client._simulators.hosting._pools[-1]._workers._processes
        return worker

    (module := tmp_path / "rules.py").touch()
    os.utime(module, (0, time.time() + 10**6))
    loaded_from(module, monkeypatch)
    with tabq.connect(database=tmp_path / "tabq.db", threads=1) as client:
        first = worker_after_training()
        assert worker_after_training() == first
        with pytest.raises(KeyboardInterrupt):
            client.train(stuck, steps=100)
        until(lambda: not psutil.pid_exists(first))

        endless = client.train(Walk, steps=10**12, wait=False)
        outdated = client._simulators.hosting._pools[-1]._workers._processes
        [second] = until(lambda: list(outdated))
        module.touch()
        assert worker_after_training() != second
        assert psutil.pid_exists(second)
        client.wait(client.cancel_experiment(endless))
        assert not psutil.pid_exists(second)


def test_closing_does_not_wait_for_a_server_that_is_away(serve, monkeypatch):
    monkeypatch.setattr(hosting, "_STOPPING_SECONDS", 0.1)
    server = serve()
    client = tabq.connect(server.address, threads=1, patience=None)
    experiment = client.train(Walk, steps=10**12, wait=False)
    training = client._simulators.hosting._leases[experiment.id]
    server.kill()
    client.close()
    until(lambda: not training.is_alive())


class Counted(Walk):
    """It never ends, and counts its steps."""

    steps = 0

    def step(self, action):
        self.steps += 1
        return 0, 0, False, False, {}


def test_a_slice_ends_where_no_step_has_to_be_taken_again():
    spec, env = to_spec(Counted(), max_steps=70).simulator, Counted()
    hosted = Hosted(traits_of(spec), PythonStepper(adapter_for(env), spec))
    batch = Batch(resolve(hosted, {"steps": 10**6}), None, np.array([1]), seeds=np.array([0]))
    with patch.dict(played_judge._CHECKS, {False: (10**5, 2)}):  # which would play episodes too
        for _ in range(3):
            report, batch = train_slice(hosted, batch, seconds=0)
            [run] = report.runs
            assert env.steps == run.steps == 70 * run.episodes


def test_a_slice_ends_though_each_snapshot_cuts_off_the_journal():
    class Unseeded(Walk):
        def seen(self):
            return secrets.randbelow(4)

    spec = to_spec(Unseeded(), max_steps=5).simulator
    hosted = Hosted(traits_of(spec), PythonStepper(adapter_for(Unseeded()), spec))
    settings = resolve(hosted, {"steps": 10**6, "snapshot_every": 30})
    report, _ = train_slice(hosted, Batch(settings, None, np.array([1]), np.array([0])), seconds=0)
    assert report.runs[0].steps < 2000
