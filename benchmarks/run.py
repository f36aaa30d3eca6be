"""tabq beside its peers, taking turns: python benchmarks/run.py [SECTION...]

tabq is measured through the client, with scoring and storing included. It needs Linux and cc.
"""

import os
import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from baselines import plain
from harness import (
    compare,
    create,
    embedded,
    in_turns,
    mdp_of,
    open_grid,
    peer,
    random_rows,
    report,
    scratch,
    seconds,
)
from planning import planning
from safety import subscription_log

from simulators import built_in_simulator, python_simulator

SETTINGS = {"learning_rate": 0.1, "discount": 0.99, "epsilon": 0.1, "initial_q": 0}
MSDM, OPTUNA = "msdm==0.11", "optuna==5.1.0"
TABQ = [sys.executable, "-m", "tabq"]


def millions(rate):
    return f"{rate / 1e6:.3g}M steps/s"


def duration(rate):
    return f"{1e3 / rate:.3g} ms" if rate > 1 else f"{1 / rate:.3g} s"


def training(client, world, runs, steps, **settings):
    def measure():
        train = partial(client.train, world, runs=runs, steps=steps, progress=False)
        return runs * steps / seconds(lambda: train(**SETTINGS | settings))

    return measure


def plainly(learn, mdp, runs, steps):
    def measure():
        every = (plain.arguments(mdp, SETTINGS, steps, seed) for seed in range(runs))
        return runs * steps / seconds(lambda: [learn(*arguments) for arguments in every])

    return measure


def many_runs():
    for name, runs, steps in [
        ("Taxi", 100, 10**6),
        ("FrozenLake 8x8", 100, 10**6),
        ("slippery 100x100", 10, 10**7),
        ("slippery 100x100", 2, 10**8),
    ]:
        with embedded(cores=1) as client, scratch() as folder:
            mdp = mdp_of(name)
            np.savez(folder / "world.npz", **mdp._asdict())
            ours, c, numba, library = in_turns(
                training(client, create(client, name), runs, steps),
                plainly(plain.in_c, mdp, runs // 2, steps),
                plainly(plain.in_numba, mdp, 10, steps // 10),
                peer(MSDM, "msdm", folder / "world.npz"),
            )
        work = f"{name}, {runs} runs of {steps:,} steps, one core"
        compare(work, ours, "plain C", c, "2x", millions)
        compare("", ours, "plain numba", numba, "3x", millions)
        compare("", ours, "msdm", library, "400x", millions)


def beside_c(*jobs):
    for name, runs, steps, target in jobs:
        with embedded(cores=1) as client:
            ours, c = in_turns(
                training(client, create(client, name), runs, steps),
                plainly(plain.in_c, mdp_of(name), runs, steps),
            )
        count = "one run" if runs == 1 else f"{runs} runs"
        compare(
            f"{name}, {count} of {steps:,} steps, one core", ours, "plain C", c, target, millions
        )


def long_run():
    beside_c(*((name, 1, 10**8, "1.3x") for name in ("Taxi", "FrozenLake 8x8", "slippery 100x100")))


def large_worlds():
    beside_c(("slippery 1000x1000", 2, 10**8, "1x"), ("dense, 50 outcomes", 20, 3 * 10**6, "2x"))


def two_cores():
    def on(cores):
        with embedded(cores) as client:
            return training(client, create(client, "Taxi"), 300, 10**6)()

    two, one = in_turns(partial(on, 2), partial(on, 1))
    compare("Taxi, 300 runs, two cores", two, "one core", one, "1.8x", millions)


def learners():
    names = "q_learning", "sarsa", "expected_sarsa", "double_q", "monte_carlo", "n_step_sarsa"
    with embedded(cores=1) as client:
        world = create(client, "FrozenLake 8x8")
        rates = in_turns(*(training(client, world, 60, 10**6, algorithm=name) for name in names))
    for name, rate in zip(names[1:], rates[1:], strict=True):
        compare(f"FrozenLake 8x8, `{name}`", rate, "`q_learning`", rates[0], "0.5x", millions)
    with embedded() as client:
        sweep = partial(
            client.train, "cliff", algorithm=["q_learning", "sarsa"], runs=1000, progress=False
        )
        [took] = in_turns(lambda: seconds(lambda: client.get_summary(sweep())))
    report("The cliff, 2 x 1,000 runs, stored and summarised", duration(1 / took), target="2 s")


def store():
    with embedded() as client:
        train = partial(client.train, "tutorial", progress=False, fetch_runs=False)
        ours, theirs = in_turns(
            lambda: 10_000 / seconds(lambda: train(runs=10_000)), peer(OPTUNA, "optuna_store")
        )
        compare(
            "10,000 `tutorial` runs in one call",
            ours,
            "Optuna",
            theirs,
            "50x",
            "{:,.0f} a second".format,
        )
        [took] = in_turns(lambda: seconds(lambda: train(fetch_runs=True)), turns=51)
        report("One small run, call to stored result", duration(1 / took), target="20 ms")


def best_run():
    with embedded() as client:
        train = partial(client.train, "tutorial", episodes=5, progress=False, fetch_runs=False)

        def ask():
            return 200 / seconds(lambda: [client.best_run("tutorial") for _ in range(200)])

        experiment = train(runs=100_000)
        ours, theirs = in_turns(ask, peer(OPTUNA, "optuna_best", 100_000))
        compare("Best of 100,000 runs, over gRPC", ours, "Optuna", theirs, "30x", duration)
        [took] = in_turns(lambda: seconds(lambda: client.get_summary(experiment)))
        train(runs=900_000, seed=100_000)
        compare("Best of 1,000,000 runs", *in_turns(ask), "of 100,000", ours, "1x", duration)
        report("Summary of 100,000 runs", duration(1 / took))


def transfer():
    with embedded() as client:
        values = np.random.default_rng(0).random((10**6, 4))  # which don't compress
        run = client.train(open_grid(1000), from_table=values, steps=1, progress=False).best
        [took] = in_turns(lambda: seconds(lambda: client.get_q_table(run)))
    report("A 32 MB Q-table to the client", f"{32 / took:.0f} MB/s", target="200 MB/s")


def _shell(folder, *arguments, **variables):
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


def shell():
    with scratch() as folder:
        first, _ = _shell(folder, "train", "tutorial", NUMBA_CACHE_DIR=str(folder))
        for line, target in [
            ("--help", "0.3 s"),
            ("best tutorial", "1 s"),
            ("train tutorial", "2 s"),
        ]:
            [took] = in_turns(lambda line=line: _shell(folder, *line.split())[0], turns=5)
            report(f"`tabq {line}`", duration(1 / took), target=target)
    report("The first `tabq train`, which compiles", duration(1 / first), target="10 s")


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
                _shell(empty, "create-world", "tutorial")
                flags = (f"--{name}={value}" for name, value in options.items())
                took, peak = _shell(empty, "create-world", path, *flags)
            figures = f"{called:.2g} s; from the shell {took:.2g} s and {peak:.0f} MB"
            report(f"Create a world: {work}", figures, target="3 s, 1 GB")


def logs():
    """From the file to a scored policy, in one command."""
    with scratch() as folder:
        subscription_log(100).to_csv(folder / "log.csv", index=False)
        _shell(folder, "train", folder / "log.csv")
        for customers, target in (135_000, "10 s, 1 GB"), (1_350_000, "ten times that"):
            log = subscription_log(customers)
            log.to_csv(folder / "log.csv", index=False)
            before = os.times()
            took, peak = _shell(folder, "train", folder / "log.csv")
            after = os.times()
            busy = after.children_user + after.children_system
            busy -= before.children_user + before.children_system
            work = f"Train on a log of {len(log) / 1e6:.0f} million rows, from the shell"
            report(work, f"{took:.3g} s ({busy:.3g} s of CPU) and {peak:,.0f} MB", target=target)


SECTIONS = (
    many_runs,
    long_run,
    large_worlds,
    two_cores,
    learners,
    planning,
    python_simulator,
    built_in_simulator,
    store,
    best_run,
    transfer,
    shell,
    reading,
    logs,
)

if __name__ == "__main__":
    report("Work", "tabq", "Beside", "Theirs", "Ratio", "Target")
    report(*["---"] * 6)
    for section in SECTIONS:
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()
