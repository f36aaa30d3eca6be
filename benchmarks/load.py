"""A shared server under load: many clients, huge calls, and short work beside long work."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import grpc
import httpx
import numpy as np
import psutil

import tabq
from tabq_proto.v1.service_pb2 import GetRewardBoundRequest, SolveRequest
from tabq_proto.v1.service_pb2_grpc import TrainingServiceStub

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from servers import Server, until

CLIENTS, ROUNDS, QUERIES, RUNS = 50, 10, 2_000, 100_000
BOUND_CALLERS, DELETED_RUNS = 80, 200_000
RARE_SLIPS = {"slip": 1e-6, "max_steps": 10**7}  # so that each score takes about a second
ENDLESS = {"steps": 10**14, "wait": False, "fetch_runs": False}
PAUSE_SECONDS = 0.05  # between one caller's short calls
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
    settings = {"episodes": 50, "snapshot_every": 1, "initial_q": "random"}
    with tabq.connect(server.address) as client:
        began = time.perf_counter()
        trained = client.train(field(50), runs=100, progress=False, fetch_runs=False, **settings)
        seconds = time.perf_counter() - began
        each_run = len(client.list_snapshots(trained.best))
        size = client.get_q_table(trained.best).values.nbytes
    rate = trained.run_count * each_run * size / seconds
    return f"snapshots of {size / 1e3:.0f} kB: {rate / 1e6:.0f} MB stored a second"


def times_of(
    call: Callable[[], object], before: Callable[[], object] | None, other: Future
) -> list[float]:
    """The milliseconds that a call takes, again and again until some other work is done."""
    milliseconds = []
    while not other.done():
        if before:
            before()
        began = time.perf_counter()
        call()
        milliseconds.append(1000 * (time.perf_counter() - began))
        time.sleep(PAUSE_SECONDS)
    return milliseconds


def field(side: int) -> tabq.Grid:
    rows = ["." * side] * (side - 2)
    return tabq.Grid("\n".join(["S" + "." * (side - 1), *rows, "." * (side - 1) + "G"]))


class LongWork:
    """Work of each kind that would hold a core for many seconds or minutes, all at once."""

    def __init__(self, client: tabq.Client, stub: TrainingServiceStub) -> None:
        self._client, self._stub = client, stub
        self._slow_to_score = client.create_world("gridworld", **RARE_SLIPS)
        self._large = client.create_world(field(1000), slip=0.2)
        self._experiments: list[tabq.Experiment] = []
        self._calls: list[grpc.Future] = []
        self.kinds = {
            "scores": self._score,
            "planning": self._plan,
            "a 1000x1000 solve": self._solve,
            f"{BOUND_CALLERS} bounds": self._bound,
        }

    def stop(self) -> None:
        for call in self._calls:
            assert call.cancel() or call.code() == grpc.StatusCode.OK, call.details()
        for experiment in self._experiments:
            assert self._client.cancel_experiment(experiment).status == "cancelled"
        self._calls, self._experiments = [], []

    def _train(self, world: object, **settings: object) -> None:
        self._experiments.append(
            self._client.train(world, **settings, wait=False, fetch_runs=False)
        )

    def _score(self) -> None:
        self._train(self._slow_to_score, runs=1_000, steps=1_000)

    def _plan(self) -> None:
        self._train("dyna-maze", algorithm="dyna_q", planning_steps=100_000, steps=10**9, runs=4)

    def _solve(self) -> None:
        self._calls.append(self._stub.Solve(SolveRequest(world=self._large.id, omit_cells=True)))

    def _bound(self) -> None:
        """The forest's bound settles at once, so half ask for the gridworld's, which never does."""
        for number in range(BOUND_CALLERS):
            spec = {"preset": ("forest", "gridworld")[number % 2], "max_steps": 10**7 - number}
            self._calls.append(self._stub.GetRewardBound.future(GetRewardBoundRequest(spec=spec)))


def stopping(server: Server, long_work: LongWork, name: str) -> str:
    """Timed up to the start of the first tenth of a second that the server spends idle."""
    process, began = psutil.Process(server.process.pid), time.perf_counter()
    long_work.stop()
    while True:
        seconds = time.perf_counter() - began
        if process.cpu_percent(interval=0.1) < 20:
            return f"cancelling {name}: idle after {seconds:.2f} s"


def beside_long_work(server: Server) -> Iterator[str]:
    options = [("grpc.enable_http_proxy", 0)]
    with (
        tabq.connect(server.address) as client,
        grpc.insecure_channel(server.address, options) as channel,
        httpx.Client(base_url=server.url, trust_env=False) as http,
    ):
        doomed = client.train("cliff", runs=DELETED_RUNS, steps=1, progress=False, fetch_runs=False)
        long_work = LongWork(client, TrainingServiceStub(channel))
        for name, start in long_work.kinds.items():
            start()
            time.sleep(2)
            yield stopping(server, long_work, name)

        small = client.train("tutorial", progress=False)
        endless: list[tabq.Experiment] = []
        calls = {
            "a tutorial run": lambda: client.train("tutorial", progress=False),
            "best_run": lambda: client.best_run("tutorial"),
            "get_action": lambda: client.get_action(small.best, (0, 0)),
            "cancel": lambda: client.cancel_experiment(endless.pop()),
            "health": lambda: http.get("/health").raise_for_status(),
        }
        # What makes a call worth making is done before it, and isn't timed.
        before = {"cancel": lambda: endless.append(client.train("tutorial", **ENDLESS))}
        for start in long_work.kinds.values():
            start()
        with ThreadPoolExecutor(len(calls) + 1) as pool:
            began = time.perf_counter()
            deleting = pool.submit(client.delete_experiment, doomed)
            timed = {
                name: pool.submit(times_of, call, before.get(name), deleting)
                for name, call in calls.items()
            }
            deleting.result()
            seconds = time.perf_counter() - began
        yield f"beside all of those, {DELETED_RUNS:,} runs deleted in {seconds:.1f} s. Meanwhile:"
        for name, milliseconds in timed.items():
            median, p99, most = np.percentile(milliseconds.result(), [50, 99, 100])
            figures = f"median {median:.1f} ms, p99 {p99:.1f} ms, longest {most:.1f} ms"
            yield f"  {name}, {len(milliseconds.result())} times: {figures}"
        yield stopping(server, long_work, "all of those")


def throughput(server: Server) -> None:
    print(one_huge_call(server), flush=True)
    print(many_clients(server), flush=True)
    print(many_snapshots(server), flush=True)
    for workload in BUSY:
        print(best_run_latency(server, workload), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", help="an empty one; by default a temporary SQLite file")
    parser.add_argument("--fairness", action="store_true", help="only short work beside long work")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with tabq.connect(database=folder / "warm.db") as client:  # so that nothing timed compiles
            client.evaluate(client.train("tutorial").best)
            client.train("dyna-maze", algorithm="dyna_q", steps=10**6)
            client.train(client.create_world("gridworld", **RARE_SLIPS), steps=1_000)
            client.solve(field(100), slip=0.2)
        with Server(arguments.database or folder / "tabq.db", folder) as server:
            if not arguments.fairness:
                throughput(server)
            for line in beside_long_work(server):
                print(line, flush=True)


if __name__ == "__main__":
    main()
