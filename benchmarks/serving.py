"""Putting results to work: python benchmarks/serving.py

It times GetAction while every core trains, and then saving a large table and listing many runs.
"""

import http.client
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from harness import embedded, in_turns, open_grid, report, scratch, seconds

import tabq

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from servers import Server

CALLS = 300


def large_run(client):
    values = np.random.default_rng(0).random((10**6, 4))  # each of which needs all its digits
    return client.train(open_grid(1000), from_table=values, steps=1, progress=False).best


def median_ms(ask, side):
    cells = np.random.default_rng(0).integers(side, size=(CALLS, 2)).tolist()
    return f"{1e3 * statistics.median(seconds(partial(ask, *cell)) for cell in cells):.2f} ms"


def acting():
    with (
        scratch() as folder,
        Server(folder / "tabq.db", folder) as server,
        tabq.connect(server.address) as client,
    ):
        rest = http.client.HTTPConnection(server.url.removeprefix("http://"))

        def over_grpc(run, row, column):
            client.get_action(run, (row, column))

        def over_rest(run, row, column):
            rest.request("GET", f"/v1/runs/{run.id}/action?state={row},{column}")
            response = rest.getresponse()
            assert response.read() and response.status == 200

        runs = {3: client.train("tutorial", progress=False).best, 1000: large_run(client)}
        load = client.train("tutorial", runs=64, steps=10**10, wait=False)
        while not client.get_experiment(load, fetch_runs=False).steps:
            time.sleep(0.1)
        for side, run in runs.items():
            rest.close()  # the server drops an idle connection, and the next request opens another
            for name, ask in (("gRPC", over_grpc), ("REST", over_rest)):
                work = f"`GetAction` over {name}, {side * side:,} states, while every core trains"
                report(work, median_ms(partial(ask, run), side))
        assert client.cancel_experiment(load).succeeded_count == 0


def exporting():
    with embedded() as client, scratch() as folder:
        run = large_run(client)
        for name in ("q.csv", "q.json", "q.npy"):
            save = partial(lambda path: client.get_q_table(run).save(path), folder / name)
            [took] = in_turns(partial(seconds, save))
            work = f"Fetch a table of a million states, and save it as {name[1:]}"
            report(work, f"{took:.2f} s")


def listing():
    with embedded() as client:
        client.train("tutorial", episodes=5, runs=100_000, progress=False, fetch_runs=False)
        [took] = in_turns(partial(seconds, client.list_runs))
    report("List 100,000 runs", f"{took:.2f} s")


if __name__ == "__main__":
    for section in (acting, exporting, listing):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()
