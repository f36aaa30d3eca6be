"""What it takes to draw a world, and to paint another from it."""

from tabq_proto.v1.worlds_pb2 import World
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.lookups import as_model
from tabq_server.worlds import pictures
from tabq_server.worlds.maps.repainting import options_to_repaint
from tabq_server.worlds.world import Description, Labels

_MOST_CELLS_TO_REPAINT = 10_000  # since it takes building the world again


def add_portrait(backend: Backend, world: World, labels: Labels, description: Description) -> None:
    """Fill in the picture and the grid's options. A large model isn't loaded for either."""
    if world.kind == "simulator":
        world.picture.CopyFrom(pictures.of_simulator(world.simulator))
        return
    world.picture.CopyFrom(
        pictures.picture_of(
            labels, description, lambda: as_model(backend.worlds.load(world.id)).mdp
        )
    )
    if labels.grid and world.state_count <= _MOST_CELLS_TO_REPAINT:
        options = options_to_repaint(as_model(backend.worlds.load(world.id)), world.options)
        if options is not None:
            world.grid_options.CopyFrom(options)
            world.grid_options.SetInParent()  # so that it is there even if it is empty
