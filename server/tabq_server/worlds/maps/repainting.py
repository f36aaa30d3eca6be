"""The options with which a world's plain grid makes the same model again."""

from tabq_engine.errors import Error
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.worlds.build import build_world, with_preset
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.world import digest

# What the grid itself shows, and where it came from.
_IN_THE_GRID = {"grid", "file_name", "legend", "legend_text", "start", "goal", "endings"}


def options_to_repaint(world: ModelWorld, given: WorldSpec) -> WorldSpec | None:
    """None where no options do it, as with thin walls, jumps or a symbol's own reward."""
    spec = with_preset(given) if given.HasField("preset") else given
    left_out = _IN_THE_GRID - {"start"} if spec.start_weights else _IN_THE_GRID
    kept = {field.name: value for field, value in spec.ListFields() if field.name not in left_out}
    try:
        again = build_world(WorldSpec(grid="\n".join(world.labels.grid), **kept))
    except Error:
        return None
    is_the_same = isinstance(again, ModelWorld) and digest(again.mdp, None) == digest(
        world.mdp, None
    )
    return WorldSpec(**kept) if is_the_same else None
