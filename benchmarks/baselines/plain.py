"""Textbook learning in C, and Q-learning in numba, on the same arrays as tabq."""

# ruff: noqa: NPY002 (numba compiles np.random's functions, and a plain loop would use them)

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numba
import numpy as np

from tabq_engine.learning.exploration import EXPLORATIONS
from tabq_engine.mdp import masked


def arguments(mdp, settings, steps, seed):
    starts = np.flatnonzero(mdp.start).astype(np.int32)
    outcomes = mdp.first, mdp.next_state, mdp.probability, mdp.reward, mdp.ending
    level = getattr(settings, EXPLORATIONS[settings.exploration].level)
    rates = map(float, (settings.learning_rate, settings.discount, level, settings.trace_decay))
    q = masked(mdp, 0.0)
    world = *outcomes, starts, len(starts), mdp.max_steps
    return q, *q.shape, *world, *rates, settings.planning_steps, steps, seed


@cache
def in_c(algorithm="q_learning", exploration="epsilon_greedy"):
    with tempfile.TemporaryDirectory() as folder:
        built, source = Path(folder, "plain.so"), Path(__file__).with_suffix(".c")
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        variant = [f"-DALGORITHM={algorithm.upper()}", f"-DEXPLORATION={exploration.upper()}"]
        subprocess.run(["cc", *flags, *variant, source, "-o", built, "-lm"], check=True)
        library = ctypes.CDLL(built)

    def learn(*values):
        kinds = {int: ctypes.c_int64, float: ctypes.c_double}
        library.learn(*(kinds[type(v)](v) if type(v) in kinds else v.ctypes for v in values))

    return learn


@numba.njit
def in_numba(
    q, states, actions, first, next_state, probability, reward, ending,
    starts, start_count, max_steps, learning_rate, discount, epsilon, _trace_decay,
    _planning_steps, steps, seed,
):  # fmt: skip
    np.random.seed(seed)
    while steps > 0:
        state = starts[np.random.randint(start_count)]
        for _ in range(min(max_steps, steps)):
            steps -= 1
            explores = np.random.random() < epsilon
            action = np.random.randint(actions) if explores else np.argmax(q[state])
            outcome, luck = first[state * actions + action], np.random.random()
            while (
                outcome < first[state * actions + action + 1] - 1 and luck >= probability[outcome]
            ):
                luck -= probability[outcome]
                outcome += 1
            best = 0.0 if ending[outcome] else q[next_state[outcome]].max()
            q[state, action] += learning_rate * (
                reward[outcome] + discount * best - q[state, action]
            )
            state = next_state[outcome]
            if ending[outcome]:
                break
