"""Experiments: adding, finding, cancelling and deleting them. Their runs follow in a chore."""

import re
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from tabq_engine.learning.checkpoints import Checkpoint
from tabq_engine.settings import Choices
from tabq_server.store import leases, statuses
from tabq_server.store.schema import (
    CANCELLING,
    DELETING,
    QUEUEING,
    RUNNING,
    Row,
    experiments,
    labels,
    origins,
    settings,
)


@dataclass(frozen=True)
class NewExperiment:
    """An experiment that has been checked, and is ready to be queued."""

    world_id: str
    settings: list[tuple[Choices, Choices]]  # what was resolved, and what the user chose
    swept: list[str]
    seeds: range
    name: str
    labels: Mapping[str, str]
    request_id: str | None
    from_run: int | None
    origin: Checkpoint | None
    lease: int | None  # the token of the user's own workers, if it is they who train it

    @property
    def run_count(self) -> int:
        return len(self.settings) * len(self.seeds)


_IS_KEPT = experiments.c.status != DELETING
_GET = sa.select(experiments).where(experiments.c.id == sa.bindparam("id"), _IS_KEPT)
_LABELS = sa.select(labels.c.key, labels.c.value).where(
    labels.c.experiment_id == sa.bindparam("id")
)
_SETTINGS = (
    sa.select(settings.c.id, settings.c.resolved)
    .where(settings.c.experiment_id == sa.bindparam("id"))
    .order_by(settings.c.id)
)


def add(connection: sa.Connection, new: NewExperiment, owner: int) -> int:
    row = {name: getattr(new, name) for name in ("world_id", "request_id", "name", "swept")}
    row |= {"seed": new.seeds[0], "from_run": new.from_run, "run_count": new.run_count}
    row |= {"status": QUEUEING, "owner": new.lease or owner, "created": time.time()}
    row["lease_end"] = time.time() + leases.LEASE_SECONDS if new.lease else None
    inserted = connection.execute(experiments.insert(), row).inserted_primary_key
    assert inserted
    experiment_id: int = inserted.id
    parent = {"experiment_id": experiment_id}
    rows = [{**parent, "resolved": resolved, "chosen": chosen} for resolved, chosen in new.settings]
    connection.execute(settings.insert(), rows)
    if new.labels:
        pairs = [{**parent, "key": key, "value": value} for key, value in new.labels.items()]
        connection.execute(labels.insert(), pairs)
    if new.origin:
        connection.execute(origins.insert(), {**parent, **new.origin._asdict()})
    return experiment_id


def get(connection: sa.Connection, experiment_id: int) -> Row | None:
    return connection.execute(_GET, {"id": experiment_id}).first()


def requested_as(connection: sa.Connection, request_id: str | None) -> int | None:
    if request_id is None:
        return None
    query = sa.select(experiments.c.id).where(experiments.c.request_id == request_id)
    found: int | None = connection.scalar(query)
    return found


@dataclass(frozen=True)
class Filter:
    """What experiments must have. Whatever is left empty, any will do."""

    world_id: str | None = None
    name: str = ""
    labels: Mapping[str, str] | None = None
    search: str = ""
    status: str = ""

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        yield _IS_KEPT
        if self.world_id:
            yield experiments.c.world_id == self.world_id
        if self.name:
            yield experiments.c.name == self.name
        if self.labels:
            matching = sa.tuple_(labels.c.key, labels.c.value).in_(list(self.labels.items()))
            count = sa.select(sa.func.count()).where(
                labels.c.experiment_id == experiments.c.id, matching
            )
            yield count.scalar_subquery() == len(self.labels)
        if self.search:
            yield _mentions(self.search)
        if self.status:
            yield statuses.has_status(self.status)


def _mentions(text: str) -> sa.ColumnElement[bool]:
    """By a pattern with every letter's cases, as a database may know only those of ASCII."""
    cases = ({letter, letter.lower(), letter.upper()} for letter in text)
    pattern = "".join(f"({'|'.join(map(re.escape, sorted(forms)))})" for forms in cases)
    label = labels.c.key + "=" + labels.c.value
    return sa.or_(
        sa.cast(experiments.c.id, sa.Text) == text,
        experiments.c.name.regexp_match(pattern),
        experiments.c.id.in_(sa.select(labels.c.experiment_id).where(label.regexp_match(pattern))),
    )


def newest(
    connection: sa.Connection, wanted: Filter, limit: int, before: int | None = None
) -> list[Row]:
    query = sa.select(experiments).where(*wanted.conditions())
    if before is not None:
        query = query.where(experiments.c.id < before)
    return list(connection.execute(query.order_by(experiments.c.id.desc()).limit(limit)).all())


def count(connection: sa.Connection, wanted: Filter) -> int:
    query = sa.select(sa.func.count()).select_from(experiments).where(*wanted.conditions())
    return connection.execute(query).scalar_one()


def swept_in(connection: sa.Connection, experiment_ids: Collection[int]) -> set[str]:
    query = sa.select(experiments.c.swept).where(experiments.c.id.in_(experiment_ids))
    return {name for swept in connection.scalars(query).all() for name in swept}


def labels_of(connection: sa.Connection, experiment_id: int) -> dict[str, str]:
    rows = connection.execute(_LABELS, {"id": experiment_id}).all()
    return {row.key: row.value for row in rows}


def settings_of(connection: sa.Connection, experiment_id: int) -> dict[int, Choices]:
    rows = connection.execute(_SETTINGS, {"id": experiment_id}).all()
    return {row.id: row.resolved for row in rows}


def choices_of(connection: sa.Connection, experiment_id: int) -> list[tuple[Choices, Choices]]:
    """For each setting, what was resolved and what was chosen: all of it, if that wasn't kept."""
    query = _SETTINGS.add_columns(settings.c.chosen)
    rows = connection.execute(query, {"id": experiment_id}).all()
    return [(row.resolved, row.resolved if row.chosen is None else row.chosen) for row in rows]


def has_origin(connection: sa.Connection, experiment_id: int) -> bool:
    query = sa.select(sa.exists().where(origins.c.experiment_id == experiment_id))
    return connection.execute(query).scalar_one()


def origin_of(connection: sa.Connection, experiment_id: int) -> Checkpoint | None:
    query = sa.select(origins).where(origins.c.experiment_id == experiment_id)
    row = connection.execute(query).first()
    return Checkpoint(row.q, row.curve, row.arrays, row.algorithm, row.seed) if row else None


def cancel(connection: sa.Connection, experiment_id: int) -> None:
    """Taking the owner away is what stops the training, in whichever process it is."""
    live = experiments.c.id == experiment_id, experiments.c.status.in_([QUEUEING, RUNNING])
    ended = {"status": CANCELLING, "owner": None, "ended": time.time()}
    connection.execute(experiments.update().where(*live), ended)


def delete(connection: sa.Connection, experiment_id: int) -> None:
    """Stop it, and hide it with its runs."""
    _hide(connection, experiments.c.id == experiment_id)


def delete_on_world(connection: sa.Connection, world_id: str) -> list[int]:
    """The same for all of a world's. Returns their ids."""
    on_world = experiments.c.world_id == world_id
    _hide(connection, on_world)
    return list(connection.scalars(sa.select(experiments.c.id).where(on_world)))


def _hide(connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> None:
    hidden = {"status": DELETING, "owner": None, "request_id": None}
    connection.execute(experiments.update().where(chosen), hidden)
