"""Worlds and their names."""

import time
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from tabq_engine.mdp import Flags
from tabq_server.store.schema import Row, world_arrays, world_names, worlds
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
_FIND = sa.union_all(
    sa.select(worlds.c.id).where(worlds.c.id == sa.bindparam("key")),
    sa.select(world_names.c.world_id).where(world_names.c.name == sa.bindparam("key")),
)


def find(connection: sa.Connection, id_or_name: str) -> str | None:
    return connection.scalar(_FIND, {"key": id_or_name})


def add(connection: sa.Connection, world: World, name: str) -> str | None:
    """Store the world if it is new, and point the name at it. Returns what the name left."""
    if find(connection, world.id) is None:
        _insert(connection, world)
    earlier = find(connection, name)
    if earlier == world.id:
        return None
    connection.execute(world_names.delete().where(world_names.c.name == name))
    connection.execute(
        world_names.insert(), {"name": name, "world_id": world.id, "named": time.time()}
    )
    return earlier


def _insert(connection: sa.Connection, world: World) -> None:
    row = {
        "id": world.id,
        "created": time.time(),
        "description": world.describe(),
        "labels": orjson.dumps(world.labels.to_lists()),
        "acting": world.acting_states().tobytes(),
    }
    connection.execute(worlds.insert(), row)
    for name, data in world.to_arrays().items():
        connection.execute(
            world_arrays.insert(), {"world_id": world.id, "name": name, "data": data}
        )


def load(connection: sa.Connection, world_id: str) -> World:
    description = describe(connection, world_id).description
    rows = connection.execute(sa.select(world_arrays).where(world_arrays.c.world_id == world_id))
    arrays = {row.name: row.data for row in rows}
    kind = WORLD_KINDS[description["kind"]]
    return kind.from_stored(description, load_labels(connection, world_id), arrays)


def load_labels(connection: sa.Connection, world_id: str) -> Labels:
    query = sa.select(worlds.c.labels).where(worlds.c.id == world_id)
    return Labels(*orjson.loads(connection.execute(query).scalar_one()))


def load_acting(connection: sa.Connection, world_id: str) -> Flags:
    query = sa.select(worlds.c.acting).where(worlds.c.id == world_id)
    return np.frombuffer(connection.execute(query).scalar_one(), np.bool_)


def describe(connection: sa.Connection, world_id: str) -> Row:
    return connection.execute(_DESCRIBED.where(worlds.c.id == world_id)).one()


def newest(connection: sa.Connection, after: list[Any] | None, limit: int) -> list[Row]:
    query = _DESCRIBED.order_by(worlds.c.created.desc(), worlds.c.id.desc()).limit(limit)
    if after:
        query = query.where(sa.tuple_(worlds.c.created, worlds.c.id) < tuple(after))
    return list(connection.execute(query))


def names(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(world_names.c.name).limit(1000)))


def delete(connection: sa.Connection, world_id: str) -> None:
    connection.execute(worlds.delete().where(worlds.c.id == world_id))
