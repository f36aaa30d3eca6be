"""Worlds and their names."""

import time
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from tabq_engine.mdp import Flags, Mdp, acting_states
from tabq_server.store.schema import Row, world_arrays, world_names, worlds
from tabq_server.worlds.world import Labels, World

_ARRAYS = {
    "first": "<i4",
    "next_state": "<i4",
    "probability": "<f8",
    "reward": "<f8",
    "ending": "u1",
    "start": "<f8",
}
_AS_DIFFERENCES = ("first", "next_state")  # which repeat in a grid, and so compress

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
        words = [world.labels.actions, world.labels.names, world.labels.grid]
        row = {"id": world.id, "description": world.describe(), "labels": orjson.dumps(words)}
        acting = acting_states(world.mdp)
        connection.execute(
            worlds.insert(), {**row, "acting": acting.tobytes(), "created": time.time()}
        )
        for field, dtype in _ARRAYS.items():
            array = getattr(world.mdp, field)
            if field in _AS_DIFFERENCES:
                array = np.diff(array, prepend=np.int32(0))
            data = array.astype(dtype, copy=False).data.cast("B")
            connection.execute(
                world_arrays.insert(), {"world_id": world.id, "name": field, "data": data}
            )
    earlier = find(connection, name)
    if earlier == world.id:
        return None
    connection.execute(world_names.delete().where(world_names.c.name == name))
    connection.execute(
        world_names.insert(), {"name": name, "world_id": world.id, "named": time.time()}
    )
    return earlier


def load(connection: sa.Connection, world_id: str) -> World:
    about, labels = describe(connection, world_id).description, load_labels(connection, world_id)
    arrays: dict[str, Any] = {}
    for row in connection.execute(
        sa.select(world_arrays).where(world_arrays.c.world_id == world_id)
    ):
        array = np.frombuffer(row.data, _ARRAYS[row.name])
        arrays[row.name] = (
            array.cumsum(dtype=np.int32) if row.name in _AS_DIFFERENCES else array.copy()
        )
    sizes = about["state_count"], len(labels.actions)
    mdp = Mdp(*sizes, **arrays, has_goals=about["has_goals"], max_steps=about["max_steps"])
    return World(mdp, labels, about["estimated"], about["suggested"], about["notes"])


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
