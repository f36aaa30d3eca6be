"""Learning curves: one run's, and the mean of a setting's runs with its interval."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from tabq_engine.errors import NotPossible
from tabq_engine.learning.curves import POINT, episodes_per_point, read_curve
from tabq_engine.mdp import Floats, Longs
from tabq_engine.scoring.intervals import margin_of
from tabq_engine.smoothing import smoothed
from tabq_proto.v1.runs_pb2 import Band, Curve
from tabq_proto.v1.service_pb2 import GetCurveRequest, GetSummaryRequest
from tabq_server.handlers.backend import Backend, find_run, within
from tabq_server.store import runs
from tabq_server.store.schema import Row

_SCORE_POINTS = 1024  # a curve of snapshots' scores is thinned to between this and twice as many


def get_curve(backend: Backend, request: GetCurveRequest) -> Curve:
    """GetCurve: the reward and the length of a run's episodes."""
    max_points = max_points_of(request)
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        state = runs.checkpoint(connection, run.id)
    if state is None:
        raise NotPossible(f"run {run.id} has no curve: its status is {run.status}")
    curve = read_curve(state.curve, state.episodes)
    episodes, (rewards, steps) = _smooth(max_points, curve.episodes, curve.rewards, curve.steps)
    return Curve(episodes=episodes, rewards=rewards, steps=steps)


def max_points_of(request: GetCurveRequest | GetSummaryRequest) -> int:
    """The most points that the request wants in a curve, or 0 for all of them."""
    return within("max_points", request.max_points, 0, 10**6)


def reward_band(curves: Sequence[Row], max_points: int) -> Band:
    """The training reward of several runs, as far as the shortest got.

    A longer run has more episodes to each stored point, so all are brought to the coarsest.
    """
    point_size = max(episodes_per_point(episodes) for episodes, _ in curves)
    point_count = min(episodes for episodes, _ in curves) // point_size
    samples = np.empty((len(curves), point_count))
    for sample, (episodes, curve) in zip(samples, curves, strict=True):
        stored_per_point = point_size // episodes_per_point(episodes)
        sums = np.frombuffer(curve, POINT)["reward"][: point_count * stored_per_point]
        sample[:] = sums.reshape(point_count, stored_per_point).sum(axis=1) / point_size
    return _band(np.arange(1, point_count + 1) * point_size, samples, max_points)


def score_band(scores: Sequence[Row], max_points: int) -> Band:
    """The total reward of several runs' snapshots, at the episodes where every run has one."""
    run_ids, snapshot_episodes, rewards = map(np.array, zip(*scores, strict=True))
    distinct_runs, rows = np.unique(run_ids, return_inverse=True)
    episodes, columns = np.unique(snapshot_episodes, return_inverse=True)
    samples = np.full((len(distinct_runs), len(episodes)), np.nan)
    samples[rows, columns] = rewards
    shared = np.flatnonzero(~np.isnan(samples).any(axis=0))
    shared = shared[:: max(1, len(shared) // _SCORE_POINTS)]
    return _band(episodes[shared], samples[:, shared], max_points)


def _band(episodes: Longs, samples: Floats, max_points: int) -> Band:
    """`samples` has a row for each run and a column for each episode."""
    means, margins = samples.mean(axis=0), margin_of(samples)
    points, (mean, low, high) = _smooth(
        max_points, episodes, means, means - margins, means + margins
    )
    return Band(episodes=points, mean=mean, low=low, high=high, run_count=len(samples))


def _smooth(
    max_points: int, episodes: Longs, *lines: Floats
) -> tuple[list[int], list[list[float]]]:
    """Lines in at most `max_points` points, each placed at the middle of its episodes."""
    if not 0 < max_points < len(episodes):
        return episodes.tolist(), [line.tolist() for line in lines]
    size = ceil(len(episodes) / max_points)
    middles = np.ceil(smoothed(episodes, size)).astype(np.int64)
    return middles.tolist(), [smoothed(line, size).tolist() for line in lines]
