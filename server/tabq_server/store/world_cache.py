"""The worlds in use, kept in memory with what has been worked out about them."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from cachetools import LRUCache

from tabq_server import limits
from tabq_server.store import worlds
from tabq_server.store.database import Database
from tabq_server.worlds.world import World

if TYPE_CHECKING:
    from tabq_engine.environments.finite_model import Problem

_ROOM = 16_000_000  # transitions, each of which comes to about 80 bytes


class Loaded:
    def __init__(self, world: World) -> None:
        self.world = world

    @cached_property
    def problem(self) -> "Problem":
        from tabq_engine.environments.finite_model import (
            Problem,  # loads numba, which queries don't need
        )

        return Problem(self.world.mdp, limits.SOLVER_WORK)


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._kept: LRUCache[str, Loaded] = LRUCache(
            _ROOM,
            getsizeof=lambda loaded: min(len(loaded.world.mdp.reward) + 50_000, _ROOM * 3 // 4),
        )

    def remember(self, world: World) -> Loaded:
        world_id = world.id
        with self._lock:
            loaded = self._kept.setdefault(world_id, Loaded(world))
        # Notes come from how it was written, which may differ for the same content.
        return loaded if loaded.world.notes == world.notes else Loaded(world)

    def load(self, world_id: str) -> Loaded:
        with self._lock:
            if loaded := self._kept.get(world_id):
                return loaded
        with self._database.read() as connection:
            world = worlds.load(connection, world_id)
        with self._lock:
            return self._kept.setdefault(world_id, Loaded(world))
