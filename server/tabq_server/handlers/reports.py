"""Checking what a user's workers report, so that nothing unsound is stored."""

import math
from collections.abc import Iterator

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.learning.checkpoints import Checkpoint
from tabq_engine.learning.curves import POINT, point_count
from tabq_engine.scoring.score import Score
from tabq_engine.settings import Settings
from tabq_engine.simulators.soundness import faults_in
from tabq_engine.training.judge import BUDGET, DIVERGED
from tabq_engine.training.played_judge import SETTLED
from tabq_engine.training.reports import Report, RunReport
from tabq_server.scheduling.contenders import contenders_in
from tabq_server.store import runs
from tabq_server.store.database import Connection
from tabq_server.store.schema import QUEUED, RUNNING, Row
from tabq_server.worlds.simulator_world import SimulatorWorld


def check_report(
    connection: Connection, world: SimulatorWorld, experiment: Row, report: Report
) -> None:
    """Raise InvalidInput for the first fault."""
    for fault in _faults(connection, world, experiment, report):
        raise InvalidInput(f"the report is unsound: {fault}")


def _faults(
    connection: Connection, world: SimulatorWorld, experiment: Row, report: Report
) -> Iterator[str]:
    reported = sorted(run.run_id for run in report.runs)
    if len(set(reported)) < len(reported) or reported != sorted(
        row[0] for row in report.checkpoints
    ):
        yield "each run must come once, with one checkpoint"
    if not {row[0] for row in report.snapshots + report.answers} <= set(reported):
        yield "it has a snapshot of a run that it doesn't report"
    for run in report.runs:
        stored = runs.get(connection, run.run_id)
        if stored and stored.experiment_id == experiment.id and stored.status in (QUEUED, RUNNING):
            faults = _faults_of_run(connection, world, stored, run, report)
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


def _faults_of_run(
    connection: Connection, world: SimulatorWorld, stored: Row, run: RunReport, report: Report
) -> Iterator[str]:
    settings = Settings.from_choices(runs.context(connection, stored.setting_id).resolved)
    snapshots = [row for row in report.snapshots if row[0] == run.run_id]
    answers = [row for row in report.answers if row[0] == run.run_id]
    [(_, steps, episodes, curve, arrays, q)] = [r for r in report.checkpoints if r[0] == run.run_id]

    latest = runs.snapshot(connection, run.run_id)
    moments = [latest.steps if latest else -1, *(row[1] for row in snapshots)]
    if moments != sorted(set(moments)) or not moments[-1] <= steps == run.steps:
        yield "its snapshots must be new and in order, and its checkpoint the latest"
    if not (
        0 <= episodes <= run.episodes <= steps
        and len(curve) == POINT.itemsize * point_count(episodes)
    ):
        yield "its curve doesn't fit its episodes"
    if run.stop_reason is None:
        is_whole = q is not None and run.score is None and not answers
    elif run.stop_reason == DIVERGED:
        is_whole = bool(snapshots) and moments[-1] == steps and run.score is None and not answers
    else:
        has_answer = run.score and [row[1] for row in answers] == [run.score.answer_steps]
        is_whole = bool(has_answer and snapshots) and answers[0][1] <= moments[-1] == steps
        is_whole &= run.stop_reason in (BUDGET, SETTLED) and _is_sound(run.score)
    if not is_whole:
        yield "its stop reason, score, tables and answer don't go together"

    numbers = [run.training_reward, *(row[3] for row in snapshots + answers)]
    if not all(number is None or math.isfinite(number) for number in numbers):
        yield "a reward isn't finite"
    if any(row[5] is not None for row in snapshots + answers):
        yield "a simulator has no optimum, so a snapshot has no gap"
    if not all(0 <= row[2] <= row[1] for row in snapshots + answers):
        yield "a snapshot has more episodes than steps"
    checkpoint = Checkpoint(snapshots[-1][4] if q is None else q, curve, arrays, settings.algorithm)
    tables = [row[4] for row in snapshots + answers]
    yield from faults_in(world.environment.with_settings(settings), checkpoint, tables)
    if not np.isfinite(np.frombuffer(curve, POINT)["reward"]).all():
        yield "its curve isn't finite"
    if run.score and not all((np.frombuffer(table) < np.inf).all() for table in tables[-2:]):
        yield "it has a score, but its last or its best Q-table isn't finite"


def _is_sound(score: Score | None) -> bool:
    if score is None:
        return False
    margins = score.margin or 0, score.ranking_margin or 0, score.mean_steps
    rewards = score.total_reward, score.ranking_reward or 0
    return (
        all(map(math.isfinite, margins + rewards)) and min(margins) >= 0 and score.mean_steps >= 1
    )
