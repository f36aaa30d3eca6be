"""One episode of a greedy policy, step by step, for people to watch.

The simulator's kernels run here as plain Python, which for one episode beats compiling them.
"""

from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import CONTINUES, Floats
from tabq_engine.simulators.bins import coordinate, grid_state, to_records
from tabq_engine.simulators.built_in import BuiltIn
from tabq_engine.simulators.playing import greedy_action
from tabq_engine.simulators.states import States
from tabq_engine.turns import give_way


class Recording(NamedTuple):
    """The first three have an entry for the start, and one after each step."""

    observations: Floats
    coordinates: Floats
    states: list[int]
    actions: list[int]
    rewards: list[float]
    ending: int  # CONTINUES if it was cut off


def record(simulator: BuiltIn, rows: States, q: Floats, seed: int, most_steps: int) -> Recording:
    reset, step, observe = simulator.physics
    link, axes, instance = simulator.link, to_records(rows.axes), np.zeros(simulator.instance_size)
    observations: list[Floats] = []
    states: list[int] = []

    def look() -> None:
        observations.append(np.zeros(simulator.traits.observation_size))
        observe(instance, observations[-1])
        states.append(int(grid_state(axes, observations[-1])))

    with np.errstate(over="ignore"):  # the generator's arithmetic is meant to wrap around
        ending = reset(link, instance, seed)
    look()
    actions: list[int] = []
    rewards: list[float] = []
    while ending == CONTINUES and len(actions) < min(simulator.max_steps, most_steps):
        give_way()
        actions.append(greedy_action(q[states[-1]], link.legal))
        reward, ending = step(link, instance, actions[-1])
        rewards.append(float(reward))
        look()
    coordinates = [[coordinate(axis, seen) for axis in axes] for seen in observations]
    return Recording(
        np.array(observations), np.array(coordinates), states, actions, rewards, ending
    )
