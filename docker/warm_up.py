"""Compile the kernels into numba's cache, by using each of them once."""

import tempfile
from itertools import product

import tabq
from tabq_engine.learning.exploration import EXPLORATIONS
from tabq_engine.learning.learners import LEARNERS

LONG = 60_000_000  # steps: enough to get a build for the world's shape


def chain(actions: int, outcomes: int, first_outcomes: int) -> tabq.Transitions:
    """A small world of a given shape, where each action moves some way along a line."""
    rows = []
    for state, action in product(range(20), range(actions)):
        count = first_outcomes if state == action == 0 else outcomes
        reached = range(state + 1, state + 1 + count)
        rows += [(state, action, to, 1 / count, -1, to >= 20) for to in reached]
    return tabq.Transitions(rows)


with tempfile.TemporaryDirectory() as folder, tabq.connect(database=f"{folder}/tabq.db") as client:
    every_learner = {"algorithm": list(LEARNERS), "exploration": list(EXPLORATIONS)}
    client.train("tutorial", episodes=1, **every_learner)
    for world in client.list_presets():
        best = client.train(world, episodes=10).best
        client.evaluate(best)
        client.explain(best, 1)
        if client.get_world(world).kind == "model":
            client.solve(world)
    # Up to 4 or 8 actions; one outcome for each, a few, or very uneven numbers.
    for actions, outcomes in product((4, 8), ((1, 1), (3, 3), (1, 20))):
        client.train(
            chain(actions, *outcomes),
            steps=LONG,
            algorithm=["q_learning", "sarsa"],
            learning_rate_decay=["constant", "visits"],
        )
