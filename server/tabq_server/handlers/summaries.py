"""GetSummary: an experiment's settings ranked, with how sure that ranking is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tabq_engine.mdp import Floats, Longs
from tabq_engine.records import POINT, bin_size, ten_digits
from tabq_engine.scoring.intervals import differ, margin_of
from tabq_proto.v1.runs_pb2 import Band, Summary, SummaryRow
from tabq_proto.v1.service_pb2 import GetSummaryRequest
from tabq_server.experiments.verdicts import ESTIMATED
from tabq_server.handlers.backend import Backend, find_experiment, optional, within
from tabq_server.handlers.messages import settings_message
from tabq_server.store import experiments, runs, worlds
from tabq_server.store.database import Connection
from tabq_server.store.schema import RUNNING, Row

_CURVE_RUNS = 1_000


class _Group(NamedTuple):
    row: SummaryRow
    run_ids: Longs  # of those that succeeded
    seeds: Longs
    rewards: Floats


def get_summary(backend: Backend, request: GetSummaryRequest) -> Summary:
    curves = within("curves", optional(request, "curves", 8), 0, 32)
    with backend.database.read() as connection:
        experiment = find_experiment(connection, request.experiment)
        columns = runs.results(connection, experiment.id)
        groups = []
        for setting_id, settings in experiments.settings_of(connection, experiment.id).items():
            first, last = np.searchsorted(columns["setting_id"], [setting_id, setting_id + 1])
            groups.append(_group(settings, {name: c[first:last] for name, c in columns.items()}))
        groups.sort(key=lambda g: (not g.row.succeeded_count, g.row.failed_count, -g.row.mean))
        for group in groups[:curves]:
            _add_curves(connection, group)
        estimated = worlds.describe(connection, experiment.world_id).description["estimated"]

    for group in groups:
        group.row.tied_with_first = bool(group.row.succeeded_count) and not _beats(
            groups[0], group, len(groups) - 1
        )
    words = [_verdict([group.row for group in groups])]
    if experiment.status == RUNNING:
        words.append("Training goes on, so this may change.")
    if sampled := not np.isnan(columns["margin"]).all():
        words.append("Some scores are sampled.")
    return Summary(
        rows=[group.row for group in groups],
        swept=experiment.swept,
        verdict=" ".join([*words, ESTIMATED] if estimated else words),
        estimated=estimated,
        sampled=sampled,
    )


def _group(settings: dict[str, Any], columns: dict[str, Any]) -> _Group:
    scored = ~np.isnan(columns["total_reward"])
    kept = {name: column[scored] for name, column in columns.items()}
    rewards = kept["total_reward"]
    row = SummaryRow(
        settings=settings_message(settings),
        succeeded_count=len(rewards),
        failed_count=len(scored) - len(rewards),
        mean=_mean(rewards),
        optimal_share=_mean(kept["optimal"]),
        loop_share=_mean(kept["loops"]),
        training_reward=_mean(kept["training_reward"]),
        steps=_mean(kept["steps"]),
    )
    if len(rewards):
        row.median, row.best = np.median(rewards), rewards.max()
        row.best_run = kept["id"][kept["rank"].argmin()]
    if len(rewards) > 1:
        margin = margin_of(rewards)
        row.low, row.high = row.mean - margin, row.mean + margin
    return _Group(row, kept["id"], kept["seed"], rewards)


def _mean(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return ten_digits(known.mean()) if len(known) else None


def _beats(first: _Group, other: _Group, comparisons: int) -> bool:
    """Compared seed by seed, since the settings share their seeds."""
    _, ours, theirs = np.intersect1d(
        first.seeds, other.seeds, assume_unique=True, return_indices=True
    )
    fails_more = other.row.failed_count > first.row.failed_count
    return fails_more or differ(first.rewards[ours], other.rewards[theirs], comparisons)


def _verdict(rows: Sequence[SummaryRow]) -> str:
    tied = [str(place) for place, row in enumerate(rows, 1) if row.tied_with_first]
    if not tied:
        return "No run has succeeded."
    if len(rows) == 1:
        return "There is one setting, so nothing to compare."
    if len(tied) == 1:
        return "Row 1 earns more than every other row, at 95% confidence."
    which = f"Rows {', '.join(tied[:-1])} and {tied[-1]}" if len(tied) < 9 else f"{len(tied)} rows"
    return f"{which} can't be told apart from these runs."


def _add_curves(connection: Connection, group: _Group) -> None:
    run_ids = group.run_ids[:_CURVE_RUNS].tolist()
    if run_ids:
        group.row.reward_curve.CopyFrom(_reward_band(runs.curves(connection, run_ids)))
        if group.row.settings.snapshot_every:
            group.row.score_curve.CopyFrom(_score_band(runs.snapshot_scores(connection, run_ids)))


def _reward_band(curves: Sequence[Row]) -> Band:
    """Runs may differ in length, and so in the episodes to a point. This takes the coarsest."""
    size = max(bin_size(episodes) for episodes, _ in curves)
    points = min(episodes for episodes, _ in curves) // size
    samples = np.empty((len(curves), points))
    for sample, (episodes, curve) in zip(samples, curves, strict=True):
        merged = size // bin_size(episodes)
        sums = np.frombuffer(curve, POINT)["reward"][: points * merged]
        sample[:] = sums.reshape(points, merged).sum(axis=1) / size
    return _band(np.arange(1, points + 1) * size, samples)


def _score_band(scores: Sequence[Row]) -> Band:
    run_ids, episodes, rewards = (np.array(column) for column in zip(*scores, strict=True))
    (_, rows), (episodes, columns) = (
        np.unique(c, return_inverse=True) for c in (run_ids, episodes)
    )
    samples = np.full((rows.max() + 1, len(episodes)), np.nan)
    samples[rows, columns] = rewards
    common = np.flatnonzero(~np.isnan(samples).any(axis=0))
    common = common[:: max(1, len(common) // 1024)]
    return _band(episodes[common], samples[:, common])


def _band(episodes: Longs, samples: Floats) -> Band:
    mean, margin = samples.mean(axis=0), margin_of(samples)
    lines = {"episodes": episodes, "mean": mean, "low": mean - margin, "high": mean + margin}
    return Band(**{name: line.tolist() for name, line in lines.items()}, run_count=len(samples))
