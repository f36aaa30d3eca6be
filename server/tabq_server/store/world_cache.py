"""The worlds in use, kept in memory with what has been worked out about them."""

import threading

from cachetools import LRUCache

from tabq_server.store import worlds
from tabq_server.store.database import Database
from tabq_server.worlds.world import World

_ROOM = 16_000_000  # transitions, each of which comes to about 80 bytes
_OVERHEAD = 50_000  # what any world counts for, so that small ones can't pile up


class WorldCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._kept: LRUCache[str, World] = LRUCache(_ROOM, getsizeof=_size)

    def remember(self, world: World) -> World:
        """The same world from the cache, if it is there, so that nothing is worked out twice."""
        world_id = world.id
        with self._lock:
            kept = self._kept.setdefault(world_id, world)
        # Notes come from how it was written, which may differ for the same content.
        return kept if kept.notes == world.notes else world

    def load(self, world_id: str) -> World:
        with self._lock:
            if world := self._kept.get(world_id):
                return world
        with self._database.read() as connection:
            world = worlds.load(connection, world_id)
        with self._lock:
            return self._kept.setdefault(world_id, world)


def _size(world: World) -> int:
    """Even the largest fits, with room to spare for others."""
    return min(world.size + _OVERHEAD, _ROOM * 3 // 4)
