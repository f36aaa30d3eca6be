"""The curves of a setting's runs, brought to common points and averaged. They run to the end."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from tabq_engine.learning.curves import CURVE_POINTS, POINT, episodes_per_point, point_ends
from tabq_engine.mdp import Floats, Longs
from tabq_engine.scoring.intervals import margin_of_known
from tabq_engine.smoothing import smoothed
from tabq_engine.turns import in_pieces
from tabq_proto.v1.runs_pb2 import Band
from tabq_server.store.schema import Row

AXES = ("episodes", "steps")  # what a curve can run over
_POINTS_OVER_STEPS = 200  # few enough that a point usually spans whole episodes
_SNAPSHOTS_KEPT = 250_000  # of all a setting's runs, unless that leaves one too few for a curve


class _Totals(NamedTuple):
    """What a run had done by each of some moments."""

    episodes: Floats
    steps: Floats
    reward: Floats


def training_bands(
    curves: Sequence[Row], over: str, max_points: int, best_reward: float | None
) -> dict[str, Band]:
    """The reward and the length of an episode and, given the most that one can earn, the regret.

    A mean for an episode is of the runs that got so far. A run that has stopped keeps its regret.
    """
    runs = [_totals(episodes, curve) for episodes, curve in in_pieces(curves, 100)]
    longest = int(max(getattr(run, over)[-1] for run in runs))
    if not longest:
        return {}
    # A longer run has more episodes to each stored point, so all are brought to the coarsest.
    size = episodes_per_point(longest) if over == "episodes" else ceil(longest / _POINTS_OVER_STEPS)
    places = ends = point_ends(longest, size)
    if 0 < max_points < len(ends):
        merged = ceil(len(ends) / max_points)
        places = np.ceil(smoothed(ends, merged)).astype(np.int64)  # the middle of each
        size *= merged
        ends = point_ends(longest, size)

    def by_then(name: str) -> Floats:
        return np.array([np.interp(ends, getattr(run, over), getattr(run, name)) for run in runs])

    totals = _Totals(*map(by_then, _Totals._fields))
    episodes, steps, reward = (np.diff(total, prepend=0) for total in totals)
    episodes[episodes == 0] = np.nan  # the run had stopped
    bands = {
        "reward_curve": _band(over, places, reward / episodes, size),
        "steps_curve": _band(over, places, steps / episodes, size),
    }
    if best_reward is not None:
        bands["regret_curve"] = _band(over, ends, best_reward * totals.episodes - totals.reward)
    return bands


def _totals(episodes: int, curve: bytes) -> _Totals:
    points = np.frombuffer(curve, POINT)
    totals = np.zeros((len(_Totals._fields), len(points) + 1))
    ends = point_ends(episodes, episodes_per_point(episodes))
    totals[:, 1:] = ends, points["steps"].cumsum(), points["reward"].cumsum()
    return _Totals(*totals)


def snapshot_bands(runs: Sequence[Iterable[Floats]], over: str, max_points: int) -> dict[str, Band]:
    """The greedy policy's total reward and gap. A run counts with its latest snapshot so far.

    Each run is given as arrays of its snapshots' episode, steps, total reward and gap. A point is
    left out where some run's value isn't finite, since the mean isn't either.
    """
    most = max(_SNAPSHOTS_KEPT // len(runs), CURVE_POINTS)
    thinned = (_thinned(parts, most) for parts in runs)
    kept = [snapshots for snapshots in thinned if len(snapshots)]
    if not kept:
        return {}
    moments = [snapshots[:, AXES.index(over)] for snapshots in kept]
    places = np.unique(np.concatenate(moments))
    count = min(len(places), max_points or CURVE_POINTS, most)
    from_the_last = np.linspace(len(places) - 1, 0, count).astype(np.int64)  # which is always kept
    places = places[np.flip(from_the_last)]

    latest = [np.searchsorted(own[1:], places, "right") for own in moments]
    bands = {}
    for column, name in enumerate(("score_curve", "gap_curve"), len(AXES)):
        samples = np.array([own[rows, column] for own, rows in zip(kept, latest, strict=True)])
        if (known := ~np.isnan(samples).any(axis=0)).any():
            bands[name] = _band(over, places[known].astype(np.int64), samples[:, known])
    return bands


def _thinned(parts: Iterable[Floats], most: int) -> Floats:
    """All the rows or, of more than `most`, every second or fourth or so, and the last."""
    kept: list[Floats] = []
    seen, stride, last = 0, 1, np.zeros(0)
    for part in filter(len, parts):
        to_next_multiple = -seen % stride
        kept.append(part[to_next_multiple::stride].copy())
        seen, last = seen + len(part), part[-1:]
        while seen > most * stride:
            every_second = np.concatenate(kept)[::2].copy()
            kept, stride = [every_second], 2 * stride
    has_last = (seen - 1) % stride == 0
    return np.concatenate(kept if kept and has_last else [*kept, last])


def _band(over: str, places: Longs, samples: Floats, point_size: int = 1) -> Band:
    """`samples` has a row for each run and a column for each place, with NaN once a run is over."""
    means, margins = np.nanmean(samples, axis=0), margin_of_known(samples)
    band = Band(
        mean=means.tolist(),
        low=(means - margins).tolist(),
        high=(means + margins).tolist(),
        run_count=len(samples),
        run_counts=(~np.isnan(samples)).sum(axis=0).tolist(),
        point_size=point_size,
    )
    getattr(band, over).extend(places.tolist())
    return band
