"""Worlds and their names."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from tabq_engine.errors import NotFound
from tabq_engine.mdp import Flags
from tabq_engine.turns import give_way, in_pieces
from tabq_server.store.column_types import packed_now
from tabq_server.store.database import Database
from tabq_server.store.schema import Row, experiments, world_arrays, world_names, worlds
from tabq_server.worlds.kinds import WORLD_KINDS
from tabq_server.worlds.world import Labels, World

_LATEST_NAME = (
    sa.select(world_names.c.name)
    .where(world_names.c.world_id == worlds.c.id)
    .order_by(world_names.c.named.desc())
    .limit(1)
    .scalar_subquery()
)
_DESCRIBED = sa.select(
    worlds.c.id, _LATEST_NAME.label("name"), worlds.c.created, worlds.c.description
)
_HAS_EXPERIMENTS = sa.select(sa.exists().where(experiments.c.world_id == sa.bindparam("id")))
_IS_KEPT = worlds.c.deleting.is_not(True)
_DROP_IF_DUE = worlds.delete().where(
    worlds.c.id == sa.bindparam("world"),
    worlds.c.deleting,
    ~sa.exists().where(experiments.c.world_id == sa.bindparam("world")),
)
_FIND = sa.union_all(
    sa.select(worlds.c.id).where(worlds.c.id == sa.bindparam("key"), _IS_KEPT),
    sa.select(world_names.c.world_id).where(world_names.c.name == sa.bindparam("key")),
)


def find(connection: sa.Connection, id_or_name: str) -> str | None:
    return connection.scalar(_FIND, {"key": id_or_name})


def check_kept(connection: sa.Connection, world_id: str) -> None:
    """For a world that was found in an earlier transaction."""
    if not find(connection, world_id):
        raise _just_deleted(world_id)


def _just_deleted(world_id: str) -> NotFound:
    return NotFound(f"there is no world {world_id} any more; it has just been deleted")


class NewWorld:
    """A world on its way into the store."""

    def __init__(self, world: World, options: dict[str, Any]) -> None:
        self.world, self._options = world, options
        self._row: dict[str, Any] = {}
        self._arrays: list[sa.Insert] = []

    @contextmanager
    def write(self, database: Database) -> Iterator[sa.Connection]:
        """A transaction in which it can be added. No other writer waits while it is prepared."""
        with database.write() as connection:
            if find(connection, self.world.id):
                yield connection
                return
        self._prepare()
        with database.write() as connection:
            yield connection

    def _prepare(self) -> None:
        """Describe and compress it, which for a large world takes far longer than writing it."""
        world = self.world
        self._row = {
            "description": world.describe() | {"options": self._options},
            "labels": packed_now(orjson.dumps(world.labels.to_lists())),
            "acting": packed_now(world.acting_states().tobytes()),
        }
        for name, data in world.to_arrays().items():
            give_way()
            array = {"world_id": world.id, "name": name, "data": packed_now(data)}
            self._arrays.append(world_arrays.insert().values(array))

    def add(self, connection: sa.Connection) -> None:
        """Store it, unless it is there already. The connection comes from `write`."""
        world_id = self.world.id
        if find(connection, world_id):
            return
        row = self._row | {"created": time.time(), "deleting": None}
        # One that is still being deleted has the same arrays, and is brought back.
        if connection.execute(worlds.update().where(worlds.c.id == world_id).values(row)).rowcount:
            return
        for insert in (worlds.insert().values(id=world_id, **row), *self._arrays):
            connection.execute(insert)


def give_name(connection: sa.Connection, world_id: str, name: str) -> str | None:
    """Point the name at the world, as its latest. Returns any other world that the name left."""
    before, earlier = find(connection, name), earlier_world(connection, name)
    left = None if before == world_id else before
    if left and connection.scalar(_HAS_EXPERIMENTS, {"id": left}):
        earlier = left
    connection.execute(world_names.delete().where(world_names.c.name == name))
    row = {"name": name, "world_id": world_id, "named": time.time(), "earlier_id": earlier}
    connection.execute(world_names.insert(), row)
    return left


def earlier_world(connection: sa.Connection, name: str) -> str | None:
    """The last world with experiments that the name has moved from."""
    query = sa.select(world_names.c.earlier_id).where(world_names.c.name == name)
    earlier: str | None = connection.scalar(query)
    return earlier


def names_of(connection: sa.Connection, world_ids: list[str]) -> dict[str, list[str]]:
    """Each world's names, the latest first."""
    found: dict[str, list[str]] = {world_id: [] for world_id in world_ids}
    query = sa.select(world_names).where(world_names.c.world_id.in_(world_ids))
    for row in connection.execute(query.order_by(world_names.c.named.desc())).all():
        found[row.world_id].append(row.name)
    return found


def load(connection: sa.Connection, world_id: str) -> World:
    description = describe(connection, world_id).description
    query = sa.select(world_arrays).where(world_arrays.c.world_id == world_id)
    with connection.execute(query) as rows:
        arrays = {row.name: row.data for row in in_pieces(rows, 1)}
    kind = WORLD_KINDS[description["kind"]]
    return kind.from_stored(description, load_labels(connection, world_id), arrays)


def load_labels(connection: sa.Connection, world_id: str) -> Labels:
    query = sa.select(worlds.c.labels).where(worlds.c.id == world_id)
    return Labels(*orjson.loads(connection.execute(query).scalar_one()))


def load_acting(connection: sa.Connection, world_id: str) -> Flags:
    query = sa.select(worlds.c.acting).where(worlds.c.id == world_id)
    return np.frombuffer(connection.execute(query).scalar_one(), np.bool_)


def describe(connection: sa.Connection, world_id: str) -> Row:
    if row := connection.execute(_DESCRIBED.where(worlds.c.id == world_id)).first():
        return row
    raise _just_deleted(world_id)


def newest(connection: sa.Connection, after: list[Any] | None, limit: int) -> list[Row]:
    query = _DESCRIBED.where(_IS_KEPT).limit(limit)
    query = query.order_by(worlds.c.created.desc(), worlds.c.id.desc())
    if after:
        query = query.where(sa.tuple_(worlds.c.created, worlds.c.id) < tuple(after))
    return list(connection.execute(query).all())


def names(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(world_names.c.name).limit(1000)))


def delete(connection: sa.Connection, world_id: str) -> None:
    """Hide it and free its names. It is dropped with the last of its experiments."""
    connection.execute(worlds.update().where(worlds.c.id == world_id).values(deleting=True))
    connection.execute(world_names.delete().where(world_names.c.world_id == world_id))
    drop_if_due(connection, world_id)


def drop_if_due(connection: sa.Connection, world_id: str) -> None:
    """If it has been deleted, and has no experiment left."""
    connection.execute(_DROP_IF_DUE, {"world": world_id})
