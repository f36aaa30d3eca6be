"""Reading runs, and what they left."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from tabq_engine.mdp import Floats
from tabq_engine.scoring.score import Score
from tabq_engine.turns import give_way
from tabq_server.store.ranking import RANK_BYTES, UNRANKED
from tabq_server.store.schema import (
    DELETING,
    FAILED,
    SUCCEEDED,
    Row,
    checkpoints,
    experiments,
    runs,
    settings,
    snapshots,
    worlds,
)

Query = TypeVar("Query", bound=sa.Select[*tuple[Any, ...]])

# Each order's key, and whether it descends.
ORDERS = {
    "best": ((runs.c.rank, runs.c.id), False),
    "worst": ((runs.c.rank, runs.c.id), True),
    "newest": ((runs.c.id,), True),
    "oldest": ((runs.c.id,), False),
}

_BEING_DELETED = sa.select(experiments.c.id).where(experiments.c.status == DELETING)
_GET = sa.select(runs).where(
    runs.c.id == sa.bindparam("id"), runs.c.experiment_id.not_in(_BEING_DELETED)
)
_BEST = sa.select(runs).where(runs.c.rank < UNRANKED).order_by(runs.c.rank, runs.c.id).limit(1)
_BEST_ON_WORLD = _BEST.where(runs.c.world_id == sa.bindparam("id"))
_BEST_OF_EXPERIMENT = _BEST.where(runs.c.experiment_id == sa.bindparam("id"))
_CONTEXT = (
    sa.select(
        settings.c.resolved,
        settings.c.chosen,
        experiments.c.created,
        experiments.c.from_run,
        worlds.c.description,
    )
    .select_from(settings.join(experiments).join(worlds))
    .where(settings.c.id == sa.bindparam("id"))
)
_ROWS_AT_ONCE = 2_000
_SNAPSHOT_SCORES = (
    sa.select(snapshots.c.episode, snapshots.c.steps, snapshots.c.total_reward, snapshots.c.gap)
    .where(snapshots.c.run_id == sa.bindparam("run"), snapshots.c.steps > sa.bindparam("after"))
    .where(snapshots.c.total_reward.is_not(None))
    .order_by(snapshots.c.steps)
    .limit(_ROWS_AT_ONCE)
)


@dataclass(frozen=True)
class Filter:
    world_id: str | None = None
    experiment_id: int | None = None
    status: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def conditions(self, order: str) -> list[sa.ColumnElement[bool]]:
        columns = ("world_id", "experiment_id", "status")
        found = [runs.c[name] == value for name in columns if (value := getattr(self, name))]
        if self.settings:
            matching = sa.select(settings.c.id).where(*map(_has_setting, self.settings.items()))
            found.append(runs.c.setting_id.in_(matching))
        if order == "worst":
            found.append(runs.c.rank < UNRANKED)
        return found


def _has_setting(item: tuple[str, Any]) -> sa.ColumnElement[bool]:
    """By searching the JSON as text, which works alike in SQLite and PostgreSQL."""
    name, value = item
    text = sa.type_coerce(settings.c.resolved, sa.Text)
    member = f"{json.dumps(name)}: {json.dumps(value)}"
    return sa.or_(*(text.contains(member + end, autoescape=True) for end in (",", "}")))


def get(connection: sa.Connection, run_id: int) -> Row | None:
    return connection.execute(_GET, {"id": run_id}).first()


def best_on_world(connection: sa.Connection, world_id: str) -> Row | None:
    return connection.execute(_only_kept(connection, _BEST_ON_WORLD), {"id": world_id}).first()


def best_of_experiment(connection: sa.Connection, experiment_id: int) -> Row | None:
    return connection.execute(_BEST_OF_EXPERIMENT, {"id": experiment_id}).first()


def _only_kept(connection: sa.Connection, query: Query) -> Query:
    """Without the runs of deleted experiments. Mostly there are none, and an index is enough."""
    if connection.execute(_BEING_DELETED).first() is None:
        return query
    return query.where(runs.c.experiment_id.not_in(_BEING_DELETED))


def context(connection: sa.Connection, setting_id: int) -> Row:
    """What the runs of one setting have in common."""
    return connection.execute(_CONTEXT, {"id": setting_id}).one()


def page(
    connection: sa.Connection, wanted: Filter, order: str, after: list[Any] | None, limit: int
) -> Sequence[Row]:
    key, descends = ORDERS[order]
    query = sa.select(runs).where(*wanted.conditions(order)).limit(limit)
    if after:
        position, last_seen = sa.tuple_(*key), tuple(after[-len(key) :])
        query = query.where(position < last_seen if descends else position > last_seen)
    sorting = [column.desc() if descends else column for column in key]
    return connection.execute(_only_kept(connection, query).order_by(*sorting)).all()


def count(connection: sa.Connection, wanted: Filter, order: str) -> int:
    query = sa.select(sa.func.count()).select_from(runs).where(*wanted.conditions(order))
    return connection.execute(_only_kept(connection, query)).scalar_one()


def snapshot(connection: sa.Connection, run_id: int, from_episode: int | None = None) -> Row | None:
    """The last snapshot, or the first one at or after an episode."""
    query = sa.select(snapshots).where(snapshots.c.run_id == run_id).limit(1)
    if from_episode is None:
        return connection.execute(query.order_by(snapshots.c.steps.desc())).first()
    query = query.where(snapshots.c.episode >= from_episode).order_by(snapshots.c.steps)
    return connection.execute(query).first()


def answer(connection: sa.Connection, run: Row) -> Row | None:
    """The snapshot that a run answers with: in a simulator its best, and otherwise its last."""
    if run.answer_steps is None:
        return snapshot(connection, run.id)
    return last_snapshot_with(connection, run.id, "steps", run.answer_steps)


def last_snapshot_with(
    connection: sa.Connection, run_id: int, column: str, value: int
) -> Row | None:
    """By its episode or its steps. Several may be from one episode."""
    query = sa.select(snapshots).where(snapshots.c.run_id == run_id, snapshots.c[column] == value)
    return connection.execute(query.order_by(snapshots.c.steps.desc()).limit(1)).first()


def last_moment(connection: sa.Connection, run_id: int, most_steps: int) -> Row | None:
    """The episode and the steps of the last snapshot within so many steps."""
    query = sa.select(snapshots.c.episode, snapshots.c.steps)
    query = query.where(snapshots.c.run_id == run_id, snapshots.c.steps <= most_steps)
    return connection.execute(query.order_by(snapshots.c.steps.desc()).limit(1)).first()


def score_of(run: Row) -> Score:
    return Score(*(getattr(run, name) for name in Score._fields))


def snapshot_page(connection: sa.Connection, run_id: int, after: int, limit: int) -> Sequence[Row]:
    query = sa.select(snapshots.c.episode, snapshots.c.steps, snapshots.c.total_reward)
    query = query.where(snapshots.c.run_id == run_id, snapshots.c.steps > after)
    return connection.execute(query.order_by(snapshots.c.steps).limit(limit)).all()


def checkpoint(connection: sa.Connection, run_id: int) -> Row | None:
    query = sa.select(checkpoints.c.episodes, checkpoints.c.curve, checkpoints.c.arrays)
    return connection.execute(query.where(checkpoints.c.run_id == run_id)).first()


def results(connection: sa.Connection, experiment_id: int) -> dict[str, NDArray[Any]]:
    """What a summary needs of the runs that have ended, by setting and seed. NULL becomes NaN."""
    scores = "total_reward", "optimal", "loops", "margin", "training_reward", "steps"
    kinds = {"setting_id": "i8", "id": "i8", "seed": "i8", "rank": f"S{RANK_BYTES}"}
    kinds |= dict.fromkeys(scores, "f8")
    query = sa.select(*(runs.c[name] for name in kinds)).join(settings)
    ended = runs.c.status.in_([SUCCEEDED, FAILED])
    query = query.where(settings.c.experiment_id == experiment_id, ended)
    record = np.dtype(list(kinds.items()))
    parts = [np.zeros(0, record)]
    with connection.execute(query.order_by(settings.c.id, runs.c.id)) as found:
        # The driver's own rows: SQLAlchemy's would take as long again to make.
        while rows := found.cursor.fetchmany(_ROWS_AT_ONCE):
            give_way()
            parts.append(np.array(rows, record))
    records = np.concatenate(parts)
    return {name: records[name] for name in kinds}


def curves(connection: sa.Connection, run_ids: list[int]) -> Sequence[Row]:
    query = sa.select(checkpoints.c.episodes, checkpoints.c.curve).where(
        checkpoints.c.run_id.in_(run_ids)
    )
    return connection.execute(query).all()


def snapshot_scores(connection: sa.Connection, run_id: int) -> Iterator[Floats]:
    """A run's snapshots in order, some at a time: rows of episode, steps, total reward and gap."""
    place = {"run": run_id, "after": -1}
    while True:
        give_way()
        rows = connection.execute(_SNAPSHOT_SCORES, place).all()
        yield np.array(list(map(tuple, rows)), np.float64).reshape(-1, 4)
        if len(rows) < _ROWS_AT_ONCE:
            return
        place["after"] = rows[-1].steps
