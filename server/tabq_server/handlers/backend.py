"""What every call works with."""

from dataclasses import dataclass, field
from typing import Any

from tabq_engine.errors import InvalidInput
from tabq_engine.memo import Memo
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.handlers.actor_cache import ActorCache
from tabq_server.handlers.lookups import find_world
from tabq_server.scheduling.scheduler import Scheduler
from tabq_server.store import worlds
from tabq_server.store.database import Database
from tabq_server.store.world_cache import WorldCache
from tabq_server.worlds.build import build_world
from tabq_server.worlds.presets import preset_name
from tabq_server.worlds.world import World

_FRESH_SCORES = 1024


@dataclass(frozen=True)
class Backend:
    database: Database
    worlds: WorldCache
    scheduler: Scheduler
    actors: ActorCache = field(default_factory=ActorCache)
    fresh_scores: Memo = field(default_factory=lambda: Memo(_FRESH_SCORES))  # by run: see best_of

    def build(self, spec: WorldSpec) -> World:
        world = build_world(spec)
        if spec.HasField("simulator"):  # random play may have seen other bounds the first time
            with self.database.read() as connection:
                if worlds.find(connection, world.id):
                    return self.worlds.load(world.id)
        return self.worlds.remember(world)

    def load(self, request: Any) -> World:
        """The world that a request names, or describes in `spec`. Nothing is stored."""
        if spec := spec_of(request):
            return self.build(spec)
        with self.database.read() as connection:
            world_id = find_world(connection, request.world)
        return self.worlds.load(world_id)


def spec_of(request: Any) -> WorldSpec | None:
    """The spec that a request holds or, by a preset's name, stands for."""
    if hasattr(request, "spec") and request.HasField("spec"):
        if request.world:
            raise InvalidInput("give world or spec, not both")
        spec: WorldSpec = request.spec
        return spec
    return WorldSpec(preset=name) if (name := preset_name(request.world)) else None
