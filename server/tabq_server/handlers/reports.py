"""Checking what a user's workers report, so that nothing unsound is stored."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.learning.checkpoints import Checkpoint
from tabq_engine.learning.curves import POINT, point_count
from tabq_engine.scoring.score import Score
from tabq_engine.settings import Settings
from tabq_engine.simulators.soundness import faults_in
from tabq_engine.training.judge import BUDGET, DIVERGED
from tabq_engine.training.played_judge import SETTLED
from tabq_engine.training.reports import Report, RunReport, SnapshotRow
from tabq_engine.turns import in_pieces
from tabq_server.scheduling.contenders import contenders_in
from tabq_server.store import runs
from tabq_server.store.database import Connection
from tabq_server.store.schema import QUEUED, RUNNING, Row
from tabq_server.worlds.simulator_world import SimulatorWorld


class _Snapshot(NamedTuple):
    """A SnapshotRow with names."""

    run_id: int
    steps: int
    episode: int
    total_reward: float | None
    q: bytes
    gap: float | None


def check_report(
    connection: Connection, world: SimulatorWorld, experiment: Row, report: Report
) -> None:
    """Raise InvalidInput for the first fault."""
    faults = _faults(connection, world, experiment, report)
    if fault := next(faults, None):
        raise InvalidInput(f"the report is unsound: {fault}")


def _faults(
    connection: Connection, world: SimulatorWorld, experiment: Row, report: Report
) -> Iterator[str]:
    reported = sorted(run.run_id for run in report.runs)
    checkpointed = sorted(run_id for run_id, *_ in report.checkpoints)
    if len(set(reported)) < len(reported) or reported != checkpointed:
        yield "each run must come once, with one checkpoint"
    if not {run_id for run_id, *_ in report.snapshots + report.answers} <= set(reported):
        yield "it has a snapshot of a run that it doesn't report"
    own = _by_run(report)
    for run in in_pieces(report.runs, 10):
        stored = runs.get(connection, run.run_id)
        if stored and stored.experiment_id == experiment.id and stored.status in (QUEUED, RUNNING):
            faults = _faults_of_run(connection, world, stored, run, own[run.run_id])
            yield from (f"run {run.run_id}: {fault}" for fault in faults)
        else:
            yield f"run {run.run_id} is no unfinished run of this experiment"
    if report.raced:
        contenders = {one.run_id: one.score for one in contenders_in(connection, experiment)}
        if report.raced.keys() != contenders.keys():
            yield "the runs that were raced aren't the contenders"
        for run_id, score in report.raced.items():
            if not _is_sound(score) or score.answer_steps != contenders[run_id].answer_steps:
                yield f"run {run_id} has no sound score"


def _by_run(report: Report) -> dict[int, Report]:
    """Each run's own snapshots, answers and checkpoints."""
    parts: dict[int, Report] = defaultdict(Report)
    for name in ("snapshots", "answers", "checkpoints"):
        for row in getattr(report, name):
            getattr(parts[row[0]], name).append(row)
    return parts


def _faults_of_run(
    connection: Connection, world: SimulatorWorld, stored: Row, run: RunReport, report: Report
) -> Iterator[str]:
    settings = Settings.from_choices(runs.context(connection, stored.setting_id).resolved)
    snapshots, answers = _named(report.snapshots), _named(report.answers)
    [saved] = report.checkpoints
    _, steps, episodes, curve, arrays, q = saved

    latest = runs.snapshot(connection, run.run_id)
    moments = [latest.steps if latest else -1, *(snapshot.steps for snapshot in snapshots)]
    if moments != sorted(set(moments)) or not moments[-1] <= steps == run.steps:
        yield "its snapshots must be new and in order, and its checkpoint the latest"
    counts_fit = 0 <= episodes <= run.episodes <= steps
    if not (counts_fit and len(curve) == POINT.itemsize * point_count(episodes)):
        yield "its curve doesn't fit its episodes"
    if not _goes_together(run, snapshots, answers, has_table=q is not None):
        yield "its stop reason, score, tables and answer don't go together"
    yield from _faults_of_snapshots(snapshots + answers)

    checkpoint = Checkpoint(snapshots[-1].q if q is None else q, curve, arrays, settings.algorithm)
    tables = [snapshot.q for snapshot in snapshots + answers]
    yield from faults_in(world.environment.with_settings(settings), checkpoint, tables)
    rewards = np.append(np.frombuffer(curve, POINT)["reward"], run.training_reward or 0)
    if not np.isfinite(rewards).all():
        yield "a reward isn't finite"
    if run.score and not all(map(_is_finite_where_legal, (snapshots[-1].q, answers[0].q))):
        yield "it has a score, but its last or its best Q-table isn't finite"


def _named(rows: list[SnapshotRow]) -> list[_Snapshot]:
    return list(map(_Snapshot._make, rows))


def _goes_together(
    run: RunReport, snapshots: list[_Snapshot], answers: list[_Snapshot], has_table: bool
) -> bool:
    """Whether it has what a run that goes on, that has diverged or that has succeeded must."""
    has_no_result = run.score is None and not answers
    if run.stop_reason is None:
        return has_table and has_no_result
    if not snapshots or snapshots[-1].steps != run.steps:
        return False
    if run.stop_reason == DIVERGED:
        return has_no_result
    if run.score is None or run.stop_reason not in (BUDGET, SETTLED) or len(answers) != 1:
        return False
    return _is_sound(run.score) and run.score.answer_steps == answers[0].steps <= run.steps


def _faults_of_snapshots(snapshots: list[_Snapshot]) -> Iterator[str]:
    for snapshot in snapshots:
        if not math.isfinite(snapshot.total_reward or 0):
            yield "a reward isn't finite"
        if snapshot.gap is not None:
            yield "a simulator has no optimum, so a snapshot has no gap"
        if not 0 <= snapshot.episode <= snapshot.steps:
            yield "a snapshot has more episodes than steps"


def _is_finite_where_legal(q: bytes) -> bool:
    return bool((np.frombuffer(q) < np.inf).all())  # -inf marks an illegal action


def _is_sound(score: Score | None) -> bool:
    if score is None:
        return False
    margins = score.margin or 0, score.ranking_margin or 0, score.mean_steps
    rewards = score.total_reward, score.ranking_reward or 0
    return (
        all(map(math.isfinite, margins + rewards)) and min(margins) >= 0 and score.mean_steps >= 1
    )
