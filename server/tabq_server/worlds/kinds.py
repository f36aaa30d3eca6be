"""The kinds of world, by the name that is stored with each."""

from tabq_server.worlds.logs.world import LogWorld
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.simulator_world import SimulatorWorld
from tabq_server.worlds.world import World

WORLD_KINDS: dict[str, type[World]] = {
    kind.kind: kind for kind in (ModelWorld, SimulatorWorld, LogWorld)
}
