"""Compile the kernels into numba's cache, by using each of them once."""

import math
import tempfile
from itertools import product

import tabq
from tabq_engine.learning.exploration import EXPLORATIONS
from tabq_engine.learning.learners import LEARNERS
from tabq_engine.native.interpreting import INTERPRETER

INTERPRETER.spent = math.inf  # or work this small would never be compiled


def line(actions: int) -> tabq.Transitions:
    """A small world where each action moves some way along a line."""
    moves = product(range(20), range(actions))
    return tabq.Transitions([(at, by, at + by, 1, -1, at + by >= 20) for at, by in moves])


with tempfile.TemporaryDirectory() as folder, tabq.connect(database=f"{folder}/tabq.db") as client:
    for actions in 4, 8, 12:  # the loop is built for each of three widths of a row
        client.train(line(actions), episodes=1, algorithm=list(LEARNERS))
        client.train(line(actions), episodes=1, exploration=list(EXPLORATIONS))
    for world in client.list_presets():
        best = client.train(world, episodes=10).best
        client.evaluate(best)
        client.explain(best, 1)
        if client.get_world(world).kind == "model":
            client.solve(world)
