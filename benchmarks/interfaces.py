"""Each feature through each interface: python benchmarks/interfaces.py [WORLD...]

Python, the command line and REST all use one `tabq serve`. A time is the median of three, after a
call that warms up.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
from harness import duration, in_turns, random_rows, scratch, seconds
from safety import subscription_log
from waits import command

import tabq

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from servers import Server

STEPS = 1_000_000


class Feature(NamedTuple):
    name: str
    call: Callable[[], object]
    line: str  # for the command line; empty if it has no such command
    route: str  # under /v1
    body: bytes | None = None  # if it is a POST


def rocky_map(side):
    cells = np.random.default_rng(0).choice([*".#H"], (side, side), p=[0.85, 0.14, 0.01])
    cells[0, :] = cells[:, -1] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return "\n".join(map("".join, cells))


def named_table(states):
    rows = random_rows(states, 6, 4)
    lines = (f"stock {s},order {a},stock {to},{p},{r}" for s, a, to, p, r in rows)
    return "\n".join(["state,action,next_state,probability,reward", *lines])


FILES = {
    "small-map": lambda: rocky_map(12),
    "large-map": lambda: rocky_map(500),
    "small-table": lambda: named_table(50),
    "large-table": lambda: named_table(40_000),
    "small-log": lambda: subscription_log(500).to_csv(index=False),
    "large-log": lambda: subscription_log(100_000).to_csv(index=False),
}


def features(client, name, folder):
    if name in FILES:
        (path := folder / f"{name}.txt").write_text(FILES[name]())
        client.create_world(path)
        yield Feature(
            "Create",
            partial(client.create_world, path),
            f"create-world {path}",
            f"worlds:upload?name={name}",
            path.read_bytes(),
        )
    train = partial(client.train, name, steps=STEPS, progress=False)
    yield Feature("Train", train, f"train {name} --steps {STEPS}", "")
    sweep = train(epsilon=[0.1, 0.3], runs=3)
    run, table = sweep.best.id, client.get_q_table(sweep.best)
    state = "-0.5,0" if table.observer else table.state_labels[0]
    for title, call, line, route in [
        ("World", partial(client.get_world, name), f"world {name}", f"worlds/{name}"),
        ("Best run", partial(client.best_run, name), f"best {name}", f"worlds/{name}/best"),
        (
            "Summary",
            partial(client.get_summary, sweep),
            f"summary {sweep.id}",
            f"experiments/{sweep.id}/summary",
        ),
        ("Q-table", partial(client.get_q_table, run), f"qtable {run}", f"runs/{run}/qtable"),
        ("Action", partial(client.get_action, run, state), "", f"runs/{run}/action?state={state}"),
        ("Curve", partial(client.get_curve, run), "", f"runs/{run}/curve"),
        ("Evaluate", partial(client.evaluate, run), f"evaluate {run}", f"runs/{run}/evaluation"),
        ("Explain", partial(client.explain, run), f"explain {run}", f"runs/{run}/explain"),
    ]:
        yield Feature(title, call, line, route)
    if name in FILES:
        yield Feature(
            "Solve", partial(client.solve, name), f"solve {name}", f"worlds/{name}/solution"
        )
    if name in FILES and "log" not in name:
        saved = folder / "saved.csv"
        export = partial(client.export_world, name, saved)
        yield Feature("Export", export, f"world {name} -o {saved}", f"worlds/{name}/export")
        table.save(saved)
        score = partial(client.evaluate, world=name, q_table=saved)
        yield Feature("Score a CSV", score, f"evaluate --world {name} --q-table {saved}", "")


def times(feature, server, http, folder):
    """Through each interface, or a blank where it has no such call."""

    def from_the_shell():
        return command(folder, *feature.line.split(), "--server", server.address)[0]

    def ask():
        method = "GET" if feature.body is None else "POST"
        http.request(method, f"/v1/{feature.route}", content=feature.body).raise_for_status()

    found = in_turns(
        partial(seconds, feature.call),
        from_the_shell if feature.line else lambda: None,
        partial(seconds, ask) if feature.route else lambda: None,
    )
    return ["" if took is None else duration(took) for took in found]


def main(names):
    print("| World | Feature | Python | Command line | REST |\n|---|---|---|---|---|")
    with (
        scratch() as folder,
        Server(folder / "tabq.db", folder) as server,
        tabq.connect(server.address) as client,
        httpx.Client(base_url=server.url, trust_env=False, timeout=None) as http,
    ):
        for name in names:
            for feature in features(client, name, folder):
                row = name, feature.name, *times(feature, server, http, folder)
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [*FILES, "mountain-car"])
