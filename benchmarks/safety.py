"""How safe and how honest tabq is on logs of known worlds: python benchmarks/safety.py [LOGS]

tabq trains with no settings, through the client. Every figure is against the world's own truth.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from baselines import offline
from harness import embedded

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from logs.known_worlds import machines, random_world, subscriptions, treatments

FIRST_SEED = 1000  # the method was tuned on lower ones, and never on treatments or machines
FAMILIES = [
    ("Subscriptions", lambda seed: subscriptions(), [300, 1000, 10_000]),
    ("Treatments", treatments, [300, 1000, 10_000]),
    ("Machines", machines, [30, 100, 1000]),
    ("Random, never ending", partial(random_world, ending=0), [200]),
    ("Random, ending by chance", random_world, [1000]),
]


def subscription_log(customers):
    """As a database exports it, with names and dates."""
    log = subscriptions().log(customers, seed=0)
    names = {
        "date": ("step", [f"2025-{month:02}-01" for month in range(1, 13)]),
        "state": ("state", [f"s{state}" for state in range(30)]),
        "action": ("action", ["none", "email", "discount", "call"]),
    }
    for title, (numbers, labels) in names.items():
        log[title] = pd.Categorical.from_codes(log.pop(numbers), labels)
    return log.rename(columns={"episode": "customer"})


def trial(client, world, episodes, seed):
    """For tabq, counting and SPIBB: what the policy earns, and its score. Then tabq's margin."""
    log = world.log(episodes, seed)
    run = client.train(log, progress=False).best
    table = client.get_q_table(run)
    policy = {state: table.policy(state) for state in table.states}
    results = [(world.earns(policy), run.total_reward)]
    for method in (offline.counting, offline.spibb):
        shares, score = method(log, world)
        results.append((world.total(shares), score))
    client.delete_world(run.world, force=True)
    return np.array(results), run.margin, len(log)


def row(client, title, make_world, episodes, n_logs):
    harmed, gained, errors, covered, steps = [], [], [], [], []
    for seed in range(FIRST_SEED, FIRST_SEED + n_logs):
        world = make_world(seed)
        results, margin, n_steps = trial(client, world, episodes, seed + FIRST_SEED)
        truth, score = results.T
        logged = world.logged_total()
        harmed.append(truth < logged - 0.01 * abs(logged))
        gained.append((truth - logged) / (world.best_total() - logged))
        errors.append(abs(score / truth - 1))
        covered.append(abs(score[0] - truth[0]) <= margin)
        steps.append(n_steps)
    shares = [" / ".join(map("{:,.0%}".format, np.mean(by, 0))) for by in (harmed, gained, errors)]
    size = f"{episodes:,} ({float(f'{np.mean(steps):.2g}'):,.0f})"
    print(f"| {title} | {size} | {' | '.join(shares)} | {np.mean(covered):.0%} |", flush=True)


if __name__ == "__main__":
    print("| World | Episodes (steps) | Harmed | Gained | Error of the score | Margin holds |")
    print("| --- " * 6 + "|")
    with embedded() as client:
        for title, make_world, sizes in FAMILIES:
            for episodes in sizes:
                row(client, title, make_world, episodes, n_logs=int((*sys.argv[1:], 100)[0]))
