"""The work that is left, who owns it, and the results that come back."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from tabq_engine.records import Saved, Score
from tabq_server import VERSION
from tabq_server.store.bulk import execute_many
from tabq_server.store.ranking import UNRANKED, rank_of
from tabq_server.store.schema import (
    FAILED,
    QUEUED,
    RUNNING,
    SUCCEEDED,
    Row,
    experiments,
    runs,
    snapshots,
    states,
)

SNAPSHOT_FIELDS = "run_id", "steps", "episode", "total_reward", "q"
STATE_FIELDS = "run_id", "steps", "episodes", "curve", "learner", "q"


class Standing(NamedTuple):
    """How far a run has come. With a stop reason it has ended; with a score too, succeeded."""

    run_id: int
    episodes: int
    steps: int
    stop_reason: str | None = None
    training_reward: float | None = None
    saw_reward: bool | None = None
    score: Score | None = None


@dataclass
class Report:
    """What some training produced. It is stored whole or not at all."""

    # Plain tuples, which are quicker to make and which the garbage collector soon lets be.
    snapshots: list[tuple[int, int, int, float | None, bytes]] = field(default_factory=list)
    states: list[tuple[int, int, int, bytes, bytes, bytes | None]] = field(default_factory=list)
    standings: list[Standing] = field(default_factory=list)

    def extend(self, other: "Report") -> None:
        self.snapshots += other.snapshots
        self.states += other.states
        self.standings += other.standings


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
    .returning(experiments.c.succeeded_count, experiments.c.failed_count, experiments.c.run_count)
)
_ADD_SNAPSHOT, _ADD_STATE = snapshots.insert(), states.insert()
_UPDATE_RUN = runs.update().where(runs.c.id == sa.bindparam("run_id"))
_RUN_FIELDS = (*Standing._fields[:-1], *Score._fields, "status", "rank", "version")
_NO_SCORE = (None,) * len(Score._fields)
_DROP_STATES = states.delete().where(states.c.run_id.in_(sa.bindparam("runs", expanding=True)))


def waiting_runs(connection: sa.Connection) -> int:
    left = experiments.c.run_count - experiments.c.succeeded_count - experiments.c.failed_count
    return (
        connection.scalar(sa.select(sa.func.sum(left)).where(experiments.c.status == RUNNING)) or 0
    )


def owners(connection: sa.Connection) -> list[Row]:
    """The experiments that haven't ended, the oldest first."""
    query = sa.select(experiments.c.id, experiments.c.owner).where(experiments.c.status == RUNNING)
    return list(connection.execute(query.order_by(experiments.c.id)))


def take_over(connection: sa.Connection, experiment_id: int, earlier: int, owner: int) -> bool:
    """Own an experiment, and drop whatever its runs will produce again from their checkpoints."""
    owned = experiments.c.id == experiment_id, experiments.c.owner == earlier
    if not connection.execute(experiments.update().where(*owned).values(owner=owner)).rowcount:
        return False
    running = sa.select(runs.c.id).where(
        runs.c.experiment_id == experiment_id, runs.c.status == RUNNING
    )
    # Another version may learn differently, so its runs start again.
    outdated = running.where(runs.c.version != VERSION)
    connection.execute(states.delete().where(states.c.run_id.in_(outdated)))
    checkpoint = sa.select(states.c.steps).where(states.c.run_id == snapshots.c.run_id)
    later = snapshots.c.steps > sa.func.coalesce(checkpoint.scalar_subquery(), -1)
    connection.execute(snapshots.delete().where(snapshots.c.run_id.in_(running), later))
    return True


def unfinished(connection: sa.Connection, setting_id: int, after: int, limit: int) -> Sequence[Row]:
    return connection.execute(
        _UNFINISHED, {"setting": setting_id, "after": after, "limit": limit}
    ).all()


def checkpoints(connection: sa.Connection, run_ids: list[int]) -> dict[int, Saved]:
    rows = connection.execute(sa.select(states).where(states.c.run_id.in_(run_ids)))
    return {row.run_id: Saved(row.q, row.curve, row.learner) for row in rows}


def record(
    connection: sa.Connection,
    experiment_id: int,
    owner: int,
    report: Report,
    live: tuple[int, float],
) -> bool:
    """Store a report, unless the experiment is no longer this owner's. True if more is wanted."""
    ended = [standing for standing in report.standings if standing.stop_reason]
    succeeded = sum(standing.score is not None for standing in ended)
    changes = {"succeeded": succeeded, "failed": len(ended) - succeeded}
    changes["ended_steps"] = sum(standing.steps for standing in ended)
    key = {"experiment": experiment_id, "by": owner, "live_steps": live[0], "live_runs": live[1]}
    tally = connection.execute(_TALLY, {**key, **changes}).first()
    if tally is None:
        return False

    execute_many(connection, _ADD_SNAPSHOT, SNAPSHOT_FIELDS, report.snapshots)
    for start in range(0, len(report.states), 1000):
        replaced = [run_id for run_id, *_ in report.states[start : start + 1000]]
        connection.execute(_DROP_STATES, {"runs": replaced})
    execute_many(connection, _ADD_STATE, STATE_FIELDS, report.states)
    execute_many(connection, _UPDATE_RUN, _RUN_FIELDS, list(map(_run_row, report.standings)))

    if tally.succeeded_count + tally.failed_count < tally.run_count:
        return True
    status = SUCCEEDED if tally.succeeded_count else FAILED
    end = {"status": status, "owner": None, "ended": time.time(), "live_steps": 0, "live_runs": 0}
    connection.execute(experiments.update().where(experiments.c.id == experiment_id), end)
    return False


def _run_row(standing: Standing) -> tuple[Any, ...]:
    if score := standing.score:
        return *standing[:-1], *score, SUCCEEDED, rank_of(score), VERSION
    return (
        *standing[:-1],
        *_NO_SCORE,
        FAILED if standing.stop_reason else RUNNING,
        UNRANKED,
        VERSION,
    )
