"""How many updates the learners that plan need to solve a maze. These are counts, not times."""

import statistics

import numpy as np
from harness import report

import tabq
from tabq.sources import to_spec
from tabq_engine.learning.agents import NO_LIMIT, Agents
from tabq_engine.learning.updates import UPDATE
from tabq_engine.mdp import greedy
from tabq_server.experiments.defaults import resolve
from tabq_server.worlds.build import build_world

SEEDS = range(9)
# As in Sutton and Barto's example 8.4: only the goal pays, and five updates may follow each step.
THE_BOOKS = {"initial_q": 0.0, "discount": 0.95, "epsilon": 0.1, "planning_steps": 5}


def maze(side, **rewards):
    """Corridors that join every other cell, dug by a seeded depth-first walk."""
    random, cells, trail = np.random.default_rng(0), np.full((side, side), "#"), [(0, 0)]
    cells[0, 0] = "S"
    while trail:
        row, column = trail[-1]
        ahead = [(row - 2, column), (row + 2, column), (row, column - 2), (row, column + 2)]
        walled = [at for at in ahead if 0 <= min(at) <= max(at) < side and cells[at] == "#"]
        if not walled:
            trail.pop()
            continue
        at = walled[random.integers(len(walled))]
        cells[at] = cells[(row + at[0]) // 2, (column + at[1]) // 2] = "."
        trail.append(at)
    cells[-2, -2] = "G"
    grid = tabq.Grid("\n".join(map("".join, cells)))
    return build_world(to_spec(grid, **rewards)).environment


def updates_until_optimal(model, seed, **chosen):
    """The policy is checked each time the steps have grown by 2%."""
    settings = resolve(model, chosen)
    agents, steps = Agents.start(model, settings, np.array([seed])), 1000
    while steps < settings.steps:
        agents.pause_at(NO_LIMIT, steps)
        agents.advance(model, log=np.zeros(1, UPDATE))  # a log counts the updates past its end too
        if model.score(greedy(agents.tables), settings.discount)[0].optimal:
            return int(agents.runs["log_place"][0])
        steps = int(1.02 * steps)
    raise RuntimeError(f"{settings.algorithm} never became optimal")


def planning():
    for name, model, settings in [
        ("default settings", maze(50), {}),
        ("only the goal pays", maze(50, step_reward=0, goal_reward=1, max_steps=10**6), THE_BOOKS),
    ]:
        sweeping, dyna = (
            statistics.median(
                updates_until_optimal(model, seed, algorithm=algorithm, **settings)
                for seed in SEEDS
            )
            for algorithm in ("prioritized_sweeping", "dyna_q")
        )
        work = f"`prioritized_sweeping` to the optimum of a 50x50 maze, {name}"
        counts = f"{sweeping:,} updates", "`dyna_q`", f"{dyna:,} updates"
        report(work, *counts, f"{dyna / sweeping:.2f}x")
