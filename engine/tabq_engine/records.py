"""The engine's results in the form that is stored. Reading them needs no compiler."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tabq_engine.mdp import Floats, Longs

Settings = Mapping[str, Any]  # by the names in settings.proto
CURVE_POINTS = 2048
POINT = np.dtype([("reward", "<f8"), ("steps", "<i8")])  # sums over a point's episodes


class Saved(NamedTuple):
    """A run's whole state."""

    q: bytes  # float64 [states, actions]
    curve: bytes = b""  # POINTs
    learner: bytes = b""  # the generator, the place in the episode, visits and the rule's memory


class Origin(NamedTuple):
    """What runs start from in place of `initial_q`: a stored run, or a bare table."""

    saved: Saved
    algorithm: str | None = None
    seed: int | None = None


class Score(NamedTuple):
    """A policy's scores, as the Evaluation message describes them."""

    total_reward: float
    success_rate: float | None
    mean_steps: float
    value: float | None
    gap: float | None
    optimal: bool | None
    loops: bool
    margin: float | None
    mistake_count: int | None
    hides_goal: bool  # at this discount, reaching the goal is no better than not reaching it


class Curve(NamedTuple):
    episodes: Longs  # the last of each point
    rewards: Floats
    steps: Floats


def ten_digits(number: float) -> float:
    """So that equal scores tie, whatever order their sums were taken in."""
    return float(f"{number:.10g}") + 0.0


def read_table(data: bytes, n_actions: int) -> Floats:
    return np.frombuffer(data).reshape(-1, n_actions)


def bin_size(episodes: int) -> int:
    """How many episodes make a point of the curve, once this many are complete."""
    return 1 << (max(episodes - 1, 0) // CURVE_POINTS).bit_length()


def read_curve(data: bytes, episodes: int) -> Curve:
    points = np.frombuffer(data, POINT)
    ends = np.minimum(np.arange(1, len(points) + 1) * bin_size(episodes), episodes)
    sizes = np.diff(ends, prepend=0)
    return Curve(ends, points["reward"] / sizes, points["steps"] / sizes)
