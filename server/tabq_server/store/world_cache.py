"""The worlds in use, kept in memory with what has been worked out about them."""

from tabq_server.store import worlds
from tabq_server.store.database import Database
from tabq_server.store.sized_cache import SizedCache
from tabq_server.worlds.world import World

_ROOM = 16_000_000  # transitions, each of which comes to about 80 bytes
_OVERHEAD = 50_000


class WorldCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache = SizedCache[World](_ROOM, _OVERHEAD)

    def remember(self, world: World) -> World:
        """The same world from the cache, if it is there, so that nothing is worked out twice."""
        kept = self._cache.keep(world.id, world)
        # Notes come from how it was written, which may differ for the same content.
        return kept if kept.notes == world.notes else world

    def load(self, world_id: str) -> World:
        return self._cache.get(world_id, lambda: self._read(world_id))

    def _read(self, world_id: str) -> World:
        with self._database.read() as connection:
            return worlds.load(connection, world_id)
