"""Learning curves of bounded size: when one is full, its points are merged in pairs."""

from typing import NamedTuple

import numpy as np

from tabq_engine.learning.agent import Agent
from tabq_engine.mdp import Floats, Longs
from tabq_engine.native.compiler import kernel, unsigned
from tabq_engine.native.hardware import rarely

CURVE_POINTS = 2048
POINT = np.dtype([("reward", "<f8"), ("steps", "<i8")])  # sums over a point's episodes


class Curve(NamedTuple):
    """The mean reward and length of an episode, at each point."""

    episodes: Longs  # the last of each point
    rewards: Floats
    steps: Floats


@kernel
def add_episode(agent: Agent) -> None:
    """Add the episode that has just ended to the agent's curve."""
    run, curve = agent.run, agent.curve
    if rarely(run.episodes >> run.merges == len(curve)):
        run.merges += 1
        for point in range(len(curve)):
            reward, steps = curve[point].reward, curve[point].steps
            curve[point].reward = curve[point].steps = 0
            curve[point // 2].reward += reward
            curve[point // 2].steps += steps
    latest = curve[unsigned(run.episodes >> run.merges)]
    latest.reward += run.episode_reward
    latest.steps += run.steps - run.episode_start


def episodes_per_point(episodes: int) -> int:
    """How many episodes make a point, once this many are complete."""
    merges = (max(episodes - 1, 0) // CURVE_POINTS).bit_length()
    return 1 << merges


def point_count(episodes: int) -> int:
    """How many points are in use, the last of them perhaps in part."""
    size = episodes_per_point(episodes)
    return (episodes + size - 1) // size


def point_ends(total: int, size: int) -> Longs:
    """Where each point ends, if each has `size` of `total` but the last, which has the rest."""
    return np.minimum(np.arange(size, total + size, size), total)


def read_curve(data: bytes, episodes: int) -> Curve:
    points = np.frombuffer(data, POINT)
    ends = point_ends(episodes, episodes_per_point(episodes))
    sizes = np.diff(ends, prepend=0)
    return Curve(ends, points["reward"] / sizes, points["steps"] / sizes)
