"""GetCurve: one run's learning curve."""

from math import ceil

import numpy as np

from tabq_engine.errors import NotPossible
from tabq_engine.learning.curves import episodes_per_point, read_curve
from tabq_engine.smoothing import smoothed
from tabq_proto.v1.runs_pb2 import Curve
from tabq_proto.v1.service_pb2 import GetCurveRequest, GetSummaryRequest
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.fields import within
from tabq_server.handlers.lookups import find_run
from tabq_server.store import runs


def get_curve(backend: Backend, request: GetCurveRequest) -> Curve:
    """GetCurve: the reward and the length of a run's episodes."""
    max_points = max_points_of(request)
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        state = runs.checkpoint(connection, run.id)
    if state is None:
        raise NotPossible(f"run {run.id} has no curve: its status is {run.status}")
    episodes, rewards, steps = read_curve(state.curve, state.episodes)
    point_size = episodes_per_point(state.episodes)
    if 0 < max_points < len(episodes):
        merged = ceil(len(episodes) / max_points)
        episodes = np.ceil(smoothed(episodes, merged)).astype(np.int64)  # the middle of each
        rewards, steps = smoothed(rewards, merged), smoothed(steps, merged)
        point_size *= merged
    return Curve(
        episodes=episodes.tolist(),
        rewards=rewards.tolist(),
        steps=steps.tolist(),
        point_size=point_size,
    )


def max_points_of(request: GetCurveRequest | GetSummaryRequest) -> int:
    """The most points that the request wants in a curve, or 0 for all of them."""
    return within("max_points", request.max_points, 0, 10**6)
