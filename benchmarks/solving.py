"""The solver beside QuantEcon, taking turns: python benchmarks/solving.py [FAMILY...]"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin, and would count as CPU time

import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

import models
import numpy as np
from harness import HERE, PEERS, embedded, install, open_grid, scratch

import tabq
from tabq.sources import to_spec
from tabq_engine.solving.solver import Solver
from tabq_server.worlds.build import build_world

DISCOUNTS = 0.9, 0.99, 0.9999
TOLERANCE = 1e-6
TURNS = 5
FAMILIES = {
    "grid": (None, (100, 300)),
    "random": (models.random_model, (5_000, 50_000)),
    "queue": (models.queue, (5_000, 50_000)),
    "inventory": (models.inventory, (200, 500)),
    "forest": (models.forest, (10_000, 100_000)),
    "savings": (models.savings, (200, 1_000)),
    "two-queues": (models.two_queues, (50, 200)),
}
# On a random model one sparse solve takes minutes, and on a grid tied actions swap for ever.
TOO_SLOW = {"random": ["PI"], "grid": ["PI"]}


class Prepared(tabq.Transitions):
    """Rows that are turned into a message once, however many servers they go to."""

    def __init__(self, columns):
        rows = zip(*(column.tolist() for column in columns), strict=True)
        self.message = tabq.Transitions(rows).to_message()

    def to_message(self):
        return self.message


def cpu_seconds(work, *arguments, **options):
    began = time.process_time()
    work(*arguments, **options)
    return time.process_time() - began


@contextmanager
def quantecon(mdp, discount, left_out):
    """Gives a function that has it solve once, and returns its seconds, method and value."""
    with scratch() as folder:
        np.savez(folder / "world.npz", **mdp._asdict())
        script = [PEERS / "bin/python", HERE / "baselines/discrete_dp.py"]
        command = [*script, folder / "world.npz", str(discount), *left_out]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as process:

            def solve():
                print(file=process.stdin, flush=True)
                took, method, value = process.stdout.readline().split(",")
                return float(took), method, float(value)

            yield solve


def measure(family, source, options, solver, discount):
    """QuantEcon's method, and the median seconds of it, of the engine and of the client."""
    with embedded() as client, quantecon(solver.mdp, discount, TOO_SLOW.get(family, [])) as theirs:
        _, method, their_value = theirs()
        solution = solver.solve(discount, TOLERANCE)
        if abs(solution.value - their_value) > 2 * solution.tolerance:
            sys.exit(f"{family}: the value is {solution.value}, but QuantEcon has {their_value}")
        world = client.create_world(source, **options)
        first_call = cpu_seconds(client.solve, world, discount, tolerance=TOLERANCE)
        turns = [
            (
                theirs()[0],
                cpu_seconds(solver.solve, discount, TOLERANCE),
                # The server keeps what it has solved, so each turn has a discount of its own.
                cpu_seconds(client.solve, world, discount - turn * 1e-12, tolerance=TOLERANCE),
            )
            for turn in range(1, TURNS + 1)
        ]
    return method, *map(statistics.median, zip(*turns, strict=True)), first_call


def main(families):
    if not install("quantecon"):
        sys.exit("QuantEcon wouldn't install")
    with embedded() as client:  # so that no first call includes loading compiled code
        for discount in DISCOUNTS:
            client.solve(Prepared(models.two_queues(15)), discount)
        client.solve(open_grid(20), slip=0.2)
    print("| Model | Discount | QuantEcon, ms | Engine | `client.solve` | Its first call |")
    print("|---|---|---|---|---|---|")
    for family in families:
        make, sizes = FAMILIES[family]
        for size in sizes:
            source, options = (
                (Prepared(make(size)), {}) if make else (open_grid(size), {"slip": 0.2})
            )
            solver = Solver(build_world(to_spec(source, **options)).mdp)
            for discount in DISCOUNTS:
                method, theirs, *ours = measure(family, source, options, solver, discount)
                ratios = " | ".join(f"{theirs / took:.1f}x" for took in ours)
                row = f"{family} {size:,} | {discount} | {1000 * theirs:.0f} ({method}) | {ratios}"
                print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or FAMILIES)
