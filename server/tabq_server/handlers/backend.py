"""What every call works with."""

from dataclasses import dataclass, field

from tabq_engine.errors import InvalidInput
from tabq_engine.memo import Memo
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.handlers.actor_cache import Actor, actor_cache
from tabq_server.handlers.lookups import find_world
from tabq_server.scheduling.scheduler import Scheduler
from tabq_server.store import worlds
from tabq_server.store.database import Database
from tabq_server.store.sized_cache import SizedCache
from tabq_server.store.world_cache import WorldCache
from tabq_server.worlds.build import build_world
from tabq_server.worlds.presets import preset_name
from tabq_server.worlds.world import World

_FRESH_SCORES = 1024

# The requests that may describe their world instead of naming it.
RequestWithSpec = (
    calls.TrainRequest | calls.EvaluateRequest | calls.SolveRequest | calls.GetRewardBoundRequest
)


@dataclass(frozen=True)
class Backend:
    database: Database
    worlds: WorldCache
    scheduler: Scheduler
    actors: SizedCache[Actor] = field(default_factory=actor_cache)
    fresh_scores: Memo = field(default_factory=lambda: Memo(_FRESH_SCORES))  # by run

    def build(self, spec: WorldSpec) -> World:
        world = build_world(spec)
        if not spec.HasField("simulator"):
            return self.worlds.remember(world)
        # Random play may see other bounds each time, and only those that were stored count.
        with self.database.read() as connection:
            is_stored = worlds.find(connection, world.id)
        return self.worlds.load(world.id) if is_stored else world

    def load(self, request: RequestWithSpec) -> World:
        """The world that a request names, or describes in `spec`. Nothing is stored."""
        spec = spec_of(request)
        return self.build(spec) if spec else self.load_named(request.world)

    def load_named(self, id_or_name: str) -> World:
        """A preset, or a stored world."""
        if spec := preset_spec(id_or_name):
            return self.build(spec)
        with self.database.read() as connection:
            world_id = find_world(connection, id_or_name)
        return self.worlds.load(world_id)


def spec_of(request: RequestWithSpec) -> WorldSpec | None:
    """The spec that a request holds or, by a preset's name, stands for."""
    if not request.HasField("spec"):
        return preset_spec(request.world)
    if request.world:
        raise InvalidInput("give world or spec, not both")
    return request.spec


def preset_spec(name: str) -> WorldSpec | None:
    """None unless it is a preset's name."""
    return WorldSpec(preset=preset) if (preset := preset_name(name)) else None
