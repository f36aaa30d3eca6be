"""How fast results are stored and found again, beside Optuna."""

from functools import partial

import numpy as np
from harness import compare, duration, embedded, in_turns, open_grid, peer, report, seconds

OPTUNA = "optuna==5.1.0"


def time_of(rate):
    return duration(1 / rate)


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
            "{:,.0f} a second".format,
        )
        [took] = in_turns(lambda: seconds(lambda: train(fetch_runs=True)), turns=51)
        report("One small run, call to stored result", duration(took))
        sweep = partial(client.train, "cliff", algorithm=["q_learning", "sarsa"], progress=False)
        [took] = in_turns(lambda: seconds(lambda: client.get_summary(sweep(runs=1000))))
        report("The cliff, 2 x 1,000 runs, stored and summarised", duration(took))


def best_run():
    with embedded() as client:
        train = partial(client.train, "tutorial", episodes=5, progress=False, fetch_runs=False)

        def ask():
            return 200 / seconds(lambda: [client.best_run("tutorial") for _ in range(200)])

        experiment = train(runs=100_000)
        ours, theirs = in_turns(ask, peer(OPTUNA, "optuna_best", 100_000))
        compare("Best of 100,000 runs, over gRPC", ours, "Optuna", theirs, time_of)
        [took] = in_turns(lambda: seconds(lambda: client.get_summary(experiment)))
        train(runs=900_000, seed=100_000)
        compare("Best of 1,000,000 runs", *in_turns(ask), "of 100,000", ours, time_of)
        report("Summary of 100,000 runs", duration(took))


def transfer():
    with embedded() as client:
        values = np.random.default_rng(0).random((10**6, 4))  # which don't compress
        run = client.train(open_grid(1000), from_table=values, steps=1, progress=False).best
        [took] = in_turns(lambda: seconds(lambda: client.get_q_table(run)))
    report("A 32 MB Q-table to the client", f"{32 / took:.0f} MB/s")
