"""How fast tabq learns, beside plain loops and a library."""

from dataclasses import replace
from functools import partial

import numpy as np
from baselines import plain
from harness import compare, create, embedded, in_turns, mdp_of, peer, scratch, seconds

from tabq_engine.settings import Settings

SETTINGS = {"learning_rate": 0.1, "discount": 0.99, "initial_q": 0.0}
EPSILON_GREEDY = {"epsilon": 0.1}
SOFTMAX = {"exploration": "softmax", "temperature": 0.1}
MSDM = "msdm==0.11"


def millions(rate):
    return f"{rate / 1e6:.3g}M steps/s"


def training(client, world, runs, steps, **chosen):
    settings = SETTINGS | (chosen if "exploration" in chosen else EPSILON_GREEDY | chosen)

    def measure():
        train = partial(client.train, world, runs=runs, steps=steps, progress=False)
        return runs * steps / seconds(lambda: train(**settings))

    return measure


def plainly(learn, mdp, runs, steps, **chosen):
    settings = replace(Settings(**SETTINGS, **EPSILON_GREEDY), **chosen)

    def measure():
        every = (plain.arguments(mdp, settings, steps, seed) for seed in range(runs))
        return runs * steps / seconds(lambda: [learn(*arguments) for arguments in every])

    return measure


def beside_c(name, runs, steps, **chosen):
    variant = {key: chosen[key] for key in chosen.keys() & {"algorithm", "exploration"}}
    with embedded(cores=1) as client:
        ours, c = in_turns(
            training(client, create(client, name), runs, steps, **chosen),
            plainly(plain.in_c(**variant), mdp_of(name), max(runs // 2, 1), steps, **chosen),
        )
    count = "one run" if runs == 1 else f"{runs} runs"
    work = ", ".join([name, *map("`{}`".format, variant.values()), f"{count} of {steps:,} steps"])
    compare(work, ours, "plain C", c, millions)


def q_learning():
    for name in "Taxi", "rainy Taxi", "FrozenLake 8x8":
        beside_c(name, 100, 10**6)
    beside_c("slippery 100x100", 10, 10**7)


def long_runs():
    for name in "Taxi", "FrozenLake 8x8", "slippery 100x100":
        beside_c(name, 1, 10**8)


def large_worlds():
    beside_c("slippery 1000x1000", 2, 10**8)
    beside_c("random, 50 outcomes", 10, 3 * 10**6)
    beside_c("gambler, 50 actions", 20, 10**6)


def other_methods():
    for name in "FrozenLake 8x8", "Taxi":
        for chosen in SOFTMAX, {"exploration": "ucb"}:
            beside_c(name, 20, 10**6, **chosen)
        for algorithm in "q_lambda", "sarsa_lambda", "dyna_q":
            beside_c(name, 10, 10**6, algorithm=algorithm)


def other_libraries():
    name, runs, steps = "FrozenLake 8x8", 100, 10**6
    with embedded(cores=1) as client, scratch() as folder:
        mdp = mdp_of(name)
        np.savez(folder / "world.npz", **mdp._asdict())
        ours, numba, library = in_turns(
            training(client, create(client, name), runs, steps),
            plainly(plain.in_numba, mdp, 10, steps),
            peer(MSDM, "msdm", folder / "world.npz"),
        )
    compare(f"{name}, {runs} runs of {steps:,} steps", ours, "plain numba", numba, millions)
    compare("", ours, "msdm", library, millions)


def two_cores():
    def on(cores):
        with embedded(cores) as client:
            return training(client, create(client, "Taxi"), 200, 10**6)()

    two, one = in_turns(partial(on, 2), partial(on, 1))
    compare("Taxi, 200 runs, two cores", two, "one core", one, millions)


def learners():
    names = "q_learning", "sarsa", "expected_sarsa", "double_q", "monte_carlo", "n_step_sarsa"
    with embedded(cores=1) as client:
        world = create(client, "FrozenLake 8x8")
        rates = in_turns(*(training(client, world, 40, 10**6, algorithm=name) for name in names))
    for name, rate in zip(names[1:], rates[1:], strict=True):
        compare(f"FrozenLake 8x8, `{name}`", rate, "`q_learning`", rates[0], millions)
