"""What users wait for: commands, the first compiling, default settings and large files."""

import os
import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from harness import (
    create,
    duration,
    embedded,
    in_turns,
    open_grid,
    random_rows,
    report,
    scratch,
    seconds,
)
from safety import subscription_log

TABQ = [sys.executable, "-m", "tabq"]


def command(folder, *arguments, **variables):
    """A command's seconds and its peak memory in MB, on a database in the folder."""
    environment = os.environ | {"TABQ_DATABASE": str(folder / "tabq.db")} | variables
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process, peak = subprocess.Popen([*TABQ, *arguments], env=environment, **quiet), 0
    while process.poll() is None:
        time.sleep(0.005)
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(found[1])
    if process.returncode:
        sys.exit(f"tabq {arguments} failed")
    return time.perf_counter() - began, peak / 1000


def first_commands():
    """Each on a new installation, with nothing compiled."""
    for line in "train tutorial", "train tutorial --runs 20", "train cliff", "train Taxi-v4":
        with scratch() as folder:
            took, _ = command(folder, *line.split(), NUMBA_CACHE_DIR=str(folder))
        report(f"`tabq {line}`, with nothing compiled", duration(took))


def later_commands():
    with scratch() as folder:
        for line in "train Taxi-v4", "train cliff", "train tutorial", "best tutorial", "--help":
            [took] = in_turns(lambda line=line: command(folder, *line.split())[0], turns=5)
            report(f"`tabq {line}`, later", duration(took))


def growing_sweep():
    """The time of a sweep should grow with its seeds, and never jump for a build."""
    line = "train FrozenLake8x8-v1 --algorithm q_learning,sarsa,expected_sarsa --steps 1000000"
    with scratch() as folder:
        sweep = partial(command, folder, *line.split(), NUMBA_CACHE_DIR=str(folder))
        sweep("--runs=1")
        times = [duration(sweep(f"--runs={runs}")[0]) for runs in (16, 17, 64)]
    report("Three learners, with 16, 17 and 64 seeds of a million steps", ", ".join(times))


def default_settings():
    for name in "slippery 60x60", "slippery 100x100", "gambler, 50 actions", "rainy Taxi":
        with embedded() as client:
            world, times, optimal = create(client, name), [], 0
            client.train(world, steps=10**6, progress=False)  # which compiles
            for seed in range(3):
                began = time.perf_counter()
                optimal += client.train(world, seed=seed, progress=False).best.optimal
                times.append(time.perf_counter() - began)
        figures = f"{duration(min(times))} to {duration(max(times))}; {optimal} of 3 optimal"
        report(f"{name}, with no settings", figures)


def reading():
    with scratch() as folder:
        rows = (",".join(map(str, row)) for row in random_rows(50_000, 4, 5))
        (folder / "table.csv").write_text(
            "\n".join(["state,action,next_state,probability,reward", *rows])
        )
        (folder / "map.txt").write_text(open_grid(1000).text)
        for work, path, options in [
            ("a table of a million rows", folder / "table.csv", {}),
            ("a 1000x1000 map", folder / "map.txt", {}),
            ("the same, slippery", folder / "map.txt", {"slip": 0.2}),
        ]:
            with embedded() as client:
                client.create_world("tutorial")
                called = seconds(partial(client.create_world, path, **options))
            with scratch() as empty:
                command(empty, "create-world", "tutorial")
                flags = (f"--{name}={value}" for name, value in options.items())
                took, peak = command(empty, "create-world", path, *flags)
            figures = f"{called:.2g} s; from the shell {took:.2g} s and {peak:.0f} MB"
            report(f"Create a world: {work}", figures)


def logs():
    """From the file to a scored policy, in one command."""
    with scratch() as folder:
        subscription_log(100).to_csv(folder / "log.csv", index=False)
        command(folder, "train", folder / "log.csv")
        for customers in 135_000, 1_350_000:
            log = subscription_log(customers)
            log.to_csv(folder / "log.csv", index=False)
            before = os.times()
            took, peak = command(folder, "train", folder / "log.csv")
            after = os.times()
            busy = after.children_user + after.children_system
            busy -= before.children_user + before.children_system
            work = f"Train on a log of {len(log) / 1e6:.0f} million rows, from the shell"
            report(work, f"{took:.3g} s ({busy:.3g} s of CPU) and {peak:,.0f} MB")
