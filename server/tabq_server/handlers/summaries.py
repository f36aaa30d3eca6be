"""GetSummary: an experiment's settings ranked, with how sure that ranking is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.mdp import Floats, Longs
from tabq_engine.scoring.intervals import differ, margin_of
from tabq_engine.scoring.score import ten_digits
from tabq_engine.settings import Choices
from tabq_proto.v1.runs_pb2 import Summary, SummaryRow
from tabq_proto.v1.service_pb2 import GetSummaryRequest
from tabq_server.experiments.verdicts import ESTIMATED
from tabq_server.handlers.backend import Backend, find_experiment, optional, within
from tabq_server.handlers.curves import max_points_of, reward_band, score_band
from tabq_server.handlers.messages import settings_message
from tabq_server.store import experiments, runs, worlds
from tabq_server.store.database import Connection
from tabq_server.store.schema import RUNNING

Columns = dict[str, NDArray[Any]]  # of runs that have ended, by the names of their fields
_MOST_RUNS_IN_A_CURVE = 1_000
_MOST_ROWS_NAMED = 8


class _Group(NamedTuple):
    """One setting's row of the summary, and its runs that succeeded."""

    row: SummaryRow
    run_ids: Longs
    seeds: Longs
    rewards: Floats
    margin: float  # of one run's score, on average; 0 if they are exact


def get_summary(backend: Backend, request: GetSummaryRequest) -> Summary:
    """GetSummary: a row for each setting, the best first."""
    rows_with_curves = within("curves", optional(request, "curves", 8), 0, 32)
    max_points = max_points_of(request)
    with backend.database.read() as connection:
        experiment = find_experiment(connection, request.experiment)
        columns = runs.results(connection, experiment.id)
        groups = [
            _group(settings, _of_setting(columns, setting_id))
            for setting_id, settings in experiments.settings_of(connection, experiment.id).items()
        ]
        groups.sort(key=_rank)
        for group in groups[:rows_with_curves]:
            _add_curves(connection, group, max_points)
        world = worlds.describe(connection, experiment.world_id).description
    estimated, is_log = world["estimated"], world["kind"] == "log"

    for group in groups:
        if group.row.succeeded_count:
            group.row.tied_with_first = not _beats(groups[0], group, len(groups) - 1, is_log)
    sampled = not np.isnan(columns["margin"]).all()
    sentences = [_verdict([group.row for group in groups])]
    if experiment.status == RUNNING:
        sentences.append("Training goes on, so this may change.")
    if sampled:
        sentences.append("Some scores are sampled.")
    if estimated:
        sentences.append(ESTIMATED)
    return Summary(
        rows=[group.row for group in groups],
        swept=experiment.swept,
        verdict=" ".join(sentences),
        estimated=estimated,
        sampled=sampled,
    )


def _of_setting(columns: Columns, setting_id: int) -> Columns:
    """The runs are in order of setting, so one setting's are a slice."""
    first, end = np.searchsorted(columns["setting_id"], [setting_id, setting_id + 1])
    return {name: column[first:end] for name, column in columns.items()}


def _rank(group: _Group) -> tuple[bool, int, float]:
    """Settings with results come first, then those with fewer failures, then higher means."""
    return group.row.succeeded_count == 0, group.row.failed_count, -group.row.mean


def _group(settings: Choices, columns: Columns) -> _Group:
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
        best = kept["rank"].argmin()  # in a simulator, the highest score would be partly luck
        row.median, row.best, row.best_run = np.median(rewards), rewards[best], kept["id"][best]
    if len(rewards) > 1:
        margin = float(margin_of(rewards))
        row.low, row.high = row.mean - margin, row.mean + margin
    return _Group(row, kept["id"], kept["seed"], rewards, _mean(kept["margin"]) or 0.0)


def _mean(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return ten_digits(known.mean()) if len(known) else None


def _beats(first: _Group, other: _Group, comparisons: int, is_log: bool) -> bool:
    """Compared seed by seed, since the settings share their seeds."""
    _, ours, theirs = np.intersect1d(
        first.seeds, other.seeds, assume_unique=True, return_indices=True
    )
    fails_more = other.row.failed_count > first.row.failed_count
    within_margin = first.row.mean - other.row.mean <= max(first.margin, other.margin)
    if is_log and within_margin and not fails_more:
        return False  # every seed shares the log's own error, so more of them don't shrink it
    return fails_more or differ(first.rewards[ours], other.rewards[theirs], comparisons)


def _verdict(rows: Sequence[SummaryRow]) -> str:
    tied = [str(place) for place, row in enumerate(rows, 1) if row.tied_with_first]
    if not tied:
        return "No run has succeeded."
    if len(rows) == 1:
        return "There is one setting, so nothing to compare."
    if len(tied) == 1:
        return "Row 1 earns more than every other row, at 95% confidence."
    if len(tied) > _MOST_ROWS_NAMED:
        return f"{len(tied)} rows can't be told apart from these runs."
    return f"Rows {', '.join(tied[:-1])} and {tied[-1]} can't be told apart from these runs."


def _add_curves(connection: Connection, group: _Group, max_points: int) -> None:
    run_ids = group.run_ids[:_MOST_RUNS_IN_A_CURVE].tolist()
    if not run_ids:
        return
    group.row.reward_curve.CopyFrom(reward_band(runs.curves(connection, run_ids), max_points))
    if group.row.settings.snapshot_every:
        scores = runs.snapshot_scores(connection, run_ids)
        group.row.score_curve.CopyFrom(score_band(scores, max_points))
