"""The work that is left, who owns it, and the results that come back."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from tabq_engine.learning.checkpoints import Checkpoint
from tabq_engine.scoring.score import Score
from tabq_engine.training.reports import (
    CHECKPOINT_FIELDS,
    SNAPSHOT_FIELDS,
    Progress,
    Report,
    RunReport,
)
from tabq_server import VERSION
from tabq_server.store.bulk import execute_many
from tabq_server.store.ranking import UNRANKED, rank_of
from tabq_server.store.schema import (
    FAILED,
    IS_RUNNING,
    IS_UNFINISHED,
    QUEUED,
    QUEUEING,
    RUNNING,
    SUCCEEDED,
    Row,
    checkpoints,
    experiments,
    runs,
    snapshots,
)

_UNFINISHED = (
    sa.select(runs.c.id, runs.c.seed, runs.c.status)
    .where(runs.c.setting_id == sa.bindparam("setting"), runs.c.id > sa.bindparam("after"))
    .where(sa.or_(runs.c.status == QUEUED, runs.c.status == RUNNING))
    .order_by(runs.c.id)
    .limit(sa.bindparam("limit"))
)
_TALLY = (
    experiments.update()
    .where(
        experiments.c.id == sa.bindparam("experiment"), experiments.c.owner == sa.bindparam("by")
    )
    .values(
        succeeded_count=experiments.c.succeeded_count + sa.bindparam("succeeded"),
        failed_count=experiments.c.failed_count + sa.bindparam("failed"),
        steps=experiments.c.steps + sa.bindparam("ended_steps"),
    )
)
_COUNTS = sa.select(
    experiments.c.succeeded_count, experiments.c.failed_count, experiments.c.run_count
).where(experiments.c.id == sa.bindparam("experiment"))  # RETURNING would need SQLite 3.35
_ADD_SNAPSHOT, _ADD_CHECKPOINT = snapshots.insert(), checkpoints.insert()
_DROP_SNAPSHOT = snapshots.delete().where(
    snapshots.c.run_id == sa.bindparam("run"), snapshots.c.steps == sa.bindparam("at")
)
_UPDATE_RUN = runs.update().where(runs.c.id == sa.bindparam("run_id"))
_RUN_FIELDS = (*RunReport._fields[:-1], *Score._fields, "status", "rank", "version")
_NO_SCORE = (None,) * len(Score._fields)
_DROP_CHECKPOINTS = checkpoints.delete().where(
    checkpoints.c.run_id.in_(sa.bindparam("runs", expanding=True))
)


def waiting_runs(connection: sa.Connection) -> int:
    left = experiments.c.run_count - experiments.c.succeeded_count - experiments.c.failed_count
    query = sa.select(sa.func.sum(left)).where(experiments.c.status.in_([QUEUEING, RUNNING]))
    return connection.scalar(query) or 0


def owners(connection: sa.Connection) -> list[Row]:
    """The experiments that are left for servers to train, the oldest first."""
    query = sa.select(experiments.c.id, experiments.c.owner)
    query = query.where(experiments.c.status == RUNNING, experiments.c.lease_end.is_(None))
    return list(connection.execute(query.order_by(experiments.c.id)))


def take_over(connection: sa.Connection, experiment_id: int, earlier: int, owner: int) -> bool:
    """Own an experiment, and drop whatever its runs will produce again from their checkpoints."""
    owned = experiments.c.id == experiment_id, experiments.c.owner == earlier
    if not connection.execute(experiments.update().where(*owned).values(owner=owner)).rowcount:
        return False
    running = sa.select(runs.c.id).where(runs.c.experiment_id == experiment_id, IS_RUNNING)
    # Another version may learn differently, so its runs start again.
    outdated = running.where(runs.c.version != VERSION)
    connection.execute(checkpoints.delete().where(checkpoints.c.run_id.in_(outdated)))
    checkpoint = sa.select(checkpoints.c.steps).where(checkpoints.c.run_id == snapshots.c.run_id)
    later = snapshots.c.steps > sa.func.coalesce(checkpoint.scalar_subquery(), -1)
    connection.execute(snapshots.delete().where(snapshots.c.run_id.in_(running), later))
    return True


def unfinished(connection: sa.Connection, setting_id: int, after: int, limit: int) -> Sequence[Row]:
    return connection.execute(
        _UNFINISHED, {"setting": setting_id, "after": after, "limit": limit}
    ).all()


def unfinished_by_seed(
    connection: sa.Connection, experiment_id: int, after: int, limit: int
) -> Sequence[Row]:
    """Every setting's first seed, then every setting's second, and so on, from after some run."""
    order = runs.c.seed, runs.c.id
    query = sa.select(runs.c.id, runs.c.seed, runs.c.setting_id).order_by(*order).limit(limit)
    query = query.where(runs.c.experiment_id == experiment_id, IS_UNFINISHED)
    if last := connection.execute(sa.select(*order).where(runs.c.id == after)).first():
        query = query.where(sa.tuple_(*order) > tuple(last))
    return connection.execute(query).all()


def checkpoints_of(
    connection: sa.Connection, run_ids: list[int], algorithm: str
) -> dict[int, Checkpoint]:
    if not run_ids:
        return {}
    query = sa.select(checkpoints).where(checkpoints.c.run_id.in_(run_ids))
    rows = connection.execute(query).all()
    return {row.run_id: Checkpoint(row.q, row.curve, row.arrays, algorithm) for row in rows}


def record(
    connection: sa.Connection,
    experiment_id: int,
    owner: int,
    report: Report,
    progress: Progress,
    awaits_race: bool = False,
) -> bool:
    """Store a report, unless the experiment is no longer this owner's. True if more is wanted.

    With `awaits_race`, the experiment ends only with the report of its race.
    """
    ended = [run for run in report.runs if run.stop_reason]
    succeeded = sum(run.score is not None for run in ended)
    changes = {"succeeded": succeeded, "failed": len(ended) - succeeded}
    changes["ended_steps"] = sum(run.steps for run in ended)
    key = {
        "experiment": experiment_id,
        "by": owner,
        "live_steps": progress.steps,
        "live_runs": progress.shares,
    }
    if not connection.execute(_TALLY, {**key, **changes}).rowcount:
        return False
    tally = connection.execute(_COUNTS, {"experiment": experiment_id}).one()

    execute_many(connection, _ADD_SNAPSHOT, SNAPSHOT_FIELDS, report.snapshots)
    execute_many(connection, _DROP_SNAPSHOT, ("run", "at"), [row[:2] for row in report.answers])
    execute_many(connection, _ADD_SNAPSHOT, SNAPSHOT_FIELDS, report.answers)
    for start in range(0, len(report.checkpoints), 1000):
        replaced = [run_id for run_id, *_ in report.checkpoints[start : start + 1000]]
        connection.execute(_DROP_CHECKPOINTS, {"runs": replaced})
    execute_many(connection, _ADD_CHECKPOINT, CHECKPOINT_FIELDS, report.checkpoints)
    execute_many(connection, _UPDATE_RUN, _RUN_FIELDS, list(map(_run_row, report.runs)))
    raced = [(run_id, *score, rank_of(score)) for run_id, score in report.raced.items()]
    execute_many(connection, _UPDATE_RUN, ("run_id", *Score._fields, "rank"), raced)

    if tally.succeeded_count + tally.failed_count < tally.run_count:
        return True
    if awaits_race and tally.succeeded_count and not raced:
        return True
    status = SUCCEEDED if tally.succeeded_count else FAILED
    end = {"status": status, "owner": None, "ended": time.time(), "live_steps": 0, "live_runs": 0}
    connection.execute(experiments.update().where(experiments.c.id == experiment_id), end)
    return False


def _run_row(run: RunReport) -> tuple[Any, ...]:
    """The values of _RUN_FIELDS."""
    *position, score = run
    if score:
        return *position, *score, SUCCEEDED, rank_of(score), VERSION
    return *position, *_NO_SCORE, FAILED if run.stop_reason else RUNNING, UNRANKED, VERSION
