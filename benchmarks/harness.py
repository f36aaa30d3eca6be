"""Worlds to measure on, and measuring in turns."""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import gymnasium
import numpy as np

import tabq
from tabq.sources import to_spec
from tabq_engine.native.interpreting import INTERPRETER
from tabq_server.worlds.build import build_world

HERE = Path(__file__).parent
PEERS = HERE.parent / ".venv-peers"
TURNS = 3

INTERPRETER.spent = math.inf  # so that the turn that warms up compiles all that later ones use


def open_grid(side):
    cells = "S" + "." * (side * side - 2) + "G"
    return tabq.Grid("\n".join(cells[at : at + side] for at in range(0, len(cells), side)))


def random_rows(states, actions, outcomes):
    random, size = np.random.default_rng(0), states * actions * outcomes
    state, action = np.divmod(np.arange(size) // outcomes, actions)
    chances = random.dirichlet(np.ones(outcomes), states * actions).ravel()
    columns = (
        state,
        action,
        random.integers(states, size=size),
        chances,
        random.normal(size=size).round(2),
    )
    return list(zip(*(column.tolist() for column in columns), strict=True))


WORLDS = {
    "Taxi": lambda: ("Taxi-v4", {}),
    "rainy Taxi": lambda: (gymnasium.make("Taxi-v4", is_rainy=True), {}),
    "gambler, 50 actions": lambda: ("gambler", {}),
    "slippery 60x60": lambda: (open_grid(60), {"slip": 0.2}),
    "FrozenLake 8x8": lambda: ("FrozenLake8x8-v1", {}),
    "slippery 100x100": lambda: (open_grid(100), {"slip": 0.2}),
    "slippery 300x300": lambda: (open_grid(300), {"slip": 0.2}),
    "slippery 1000x1000": lambda: (open_grid(1000), {"slip": 0.2}),
    "random, 50 outcomes": lambda: (tabq.Transitions(random_rows(200, 8, 50)), {}),
}


def create(client, name):
    source, options = WORLDS[name]()
    return client.create_world(source, **options)


def mdp_of(name):
    source, options = WORLDS[name]()
    return build_world(to_spec(source, **options)).mdp


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def embedded(cores=None):
    """A client on a new database. With `cores`, its storing has to share them with its training."""
    usable = os.sched_getaffinity(0)
    with scratch() as folder, tabq.connect(database=folder / "tabq.db", threads=cores) as client:
        _confine(set(sorted(usable)[:cores]))
        try:
            yield client
        finally:
            _confine(usable)


def _confine(cores):
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turns(*measures, turns=TURNS):
    """Each one's median, after a turn to warm up. None for a peer that can't be had."""
    results = [[measure() for measure in measures] for _ in range(turns + 1)][1:]
    return [
        None if None in column else statistics.median(column)
        for column in zip(*results, strict=True)
    ]


@cache
def install(requirement):
    if not PEERS.exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
    done = subprocess.run(
        [PEERS / "bin/pip", "install", "--quiet", requirement], capture_output=True
    )
    return done.returncode == 0


def peer(requirement, job, *arguments):
    """A measure of how much a peer does in a second."""

    def measure():
        if not install(requirement):
            return None
        command = [PEERS / "bin/python", HERE / "baselines/peers.py", job, *map(str, arguments)]
        return float(subprocess.check_output(command))

    return measure


def duration(seconds):
    return f"{1e3 * seconds:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def report(work, ours, beside="", theirs="", ratio=""):
    print(f"| {work} | {ours} | {beside} | {theirs} | {ratio} |", flush=True)


def compare(work, ours, beside, theirs, unit):
    """Two rates, shown by `unit`."""
    if theirs is None:
        report(work, unit(ours), beside, "wouldn't install")
    else:
        ratio = ours / theirs
        report(work, unit(ours), beside, unit(theirs), f"{ratio:,.{2 if ratio < 10 else 0}f}x")
