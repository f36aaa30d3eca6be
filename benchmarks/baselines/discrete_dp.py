"""QuantEcon's quickest method. Run in the peers' environment: discrete_dp.py WORLD.npz DISCOUNT

For each line that it reads, it solves once and prints the CPU seconds, the method and the value.
"""

import math
import sys
import time

import numpy as np
from quantecon.markov import DiscreteDP
from scipy.sparse import csr_matrix

TOLERANCE = 1e-6
METHODS = {
    "MPI 20": {"method": "mpi", "k": 20},
    "MPI 5": {"method": "mpi", "k": 5},
    "MPI 80": {"method": "mpi", "k": 80},
    "VI": {"method": "vi"},
    "PI": {"method": "pi"},
}


def problem_of(world, discount):
    """In its sparse form, with the legal pairs alone. A state with no action absorbs."""
    states, actions = int(world["n_states"]), int(world["n_actions"])
    counts = np.diff(world["first"])
    pairs = np.repeat(np.arange(states * actions), counts)
    idle = np.flatnonzero(~counts.reshape(states, actions).any(axis=1))
    rows, columns = np.r_[pairs, idle * actions], np.r_[world["next_state"], idle]
    chances = np.r_[world["probability"], np.ones(len(idle))]
    moves = csr_matrix((chances, (rows, columns)), shape=(states * actions, states))
    rewards = np.bincount(pairs, world["probability"] * world["reward"], states * actions)
    legal = np.unique(rows)
    return DiscreteDP(rewards[legal], moves[legal], discount, *np.divmod(legal, actions))


def timed(problem, name, most_iterations):
    began = time.process_time()
    result = problem.solve(**METHODS[name], epsilon=TOLERANCE, max_iter=most_iterations)
    return time.process_time() - began, result


def quickest(problem, names):
    """Some would take hours, so all get ever more iterations, until they finish or fall behind."""
    finished, most_iterations = {}, 2
    while names:
        unfinished = {}
        for name in names:
            took, result = timed(problem, name, most_iterations)
            (finished if result.num_iter < most_iterations else unfinished)[name] = took
        best = min(finished.values(), default=math.inf)
        names = [name for name, took in unfinished.items() if took < best]
        most_iterations *= 3
    return min(finished, key=finished.get)


if __name__ == "__main__":
    path, discount, *left_out = sys.argv[1:]
    world = dict(np.load(path))
    problem = problem_of(world, float(discount))
    problem.solve("mpi", max_iter=2)  # which compiles
    name = quickest(problem, [name for name in METHODS if name not in left_out])
    for _ in sys.stdin:
        took, result = timed(problem, name, 10**7)
        print(took, name, result.v @ world["start"], sep=",", flush=True)
