"""A shared server under load: many clients, queries while every core trains, and one huge call."""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import tabq

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from servers import Server, until

CLIENTS, ROUNDS, QUERIES, RUNS = 50, 10, 2_000, 100_000
BUSY = {
    "long runs": {"runs": 64, "steps": 10**14},
    "short runs": {"runs": 200_000, "episodes": 1_000},
}


def many_clients(server: Server) -> str:
    def train_and_query(seed: int) -> None:
        with tabq.connect(server.address) as client:
            for _ in range(ROUNDS):
                trained = client.train("tutorial", runs=20, seed=seed, progress=False)
                assert trained.succeeded_count == len(trained.runs) == 20
                assert client.best_run("tutorial").total_reward >= trained.best.total_reward
                client.get_q_table(trained.best)
                client.evaluate(trained.best)

    began = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(train_and_query, 100 * n) for n in range(CLIENTS)]
    errors = [error for client in clients if (error := client.exception())]
    return (
        f"{CLIENTS} clients, {ROUNDS} experiments each: {len(errors)} errors {errors[:1] or ''}"
        f"in {time.perf_counter() - began:.1f} s"
    )


def best_run_latency(server: Server, workload: str) -> str:
    with tabq.connect(server.address) as client:
        busy = client.train("frozenlake", **BUSY[workload], wait=False, fetch_runs=False)
        until(lambda: client.get_experiment(busy, fetch_runs=False).steps > 10**8)
        milliseconds = []
        for _ in range(QUERIES):
            began = time.perf_counter()
            client.best_run("tutorial")
            milliseconds.append(1000 * (time.perf_counter() - began))
            time.sleep(0.001)
        assert client.cancel_experiment(busy).status == "cancelled", "the training ended too soon"
    median, p99 = np.percentile(milliseconds, [50, 99])
    return f"best run, with every core on {workload}: median {median:.1f} ms, p99 {p99:.1f} ms"


def one_huge_call(server: Server) -> str:
    with tabq.connect(server.address) as client:
        began = time.perf_counter()
        trained = client.train("tutorial", runs=RUNS, progress=False, fetch_runs=False)
        seconds = time.perf_counter() - began
    return (
        f"{trained.succeeded_count:,} runs in one call: {RUNS / seconds:,.0f} stored a second, "
        f"server's peak memory {server.peak_megabytes:.0f} MB"
    )


def many_snapshots(server: Server) -> str:
    field = tabq.Grid("\n".join(["S" + "." * 49, *["." * 50] * 48, "." * 49 + "G"]))
    settings = {"episodes": 50, "snapshot_every": 1, "initial_q": "random"}
    with tabq.connect(server.address) as client:
        began = time.perf_counter()
        trained = client.train(field, runs=100, progress=False, fetch_runs=False, **settings)
        seconds = time.perf_counter() - began
        each_run = len(client.list_snapshots(trained.best))
        size = client.get_q_table(trained.best).values.nbytes
    rate = trained.run_count * each_run * size / seconds
    return f"snapshots of {size / 1e3:.0f} kB: {rate / 1e6:.0f} MB stored a second"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", help="an empty one; by default a temporary SQLite file")
    database = parser.parse_args().database
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with tabq.connect(database=folder / "warm.db") as client:  # so that nothing timed compiles
            client.evaluate(client.train("tutorial").best)
        with Server(database or folder / "tabq.db", folder) as server:
            print(one_huge_call(server), flush=True)
            print(many_clients(server), flush=True)
            print(many_snapshots(server), flush=True)
            for workload in BUSY:
                print(best_run_latency(server, workload), flush=True)


if __name__ == "__main__":
    main()
