"""Any source and its options as a world."""

from dataclasses import replace

from tabq_engine.errors import InvalidInput, NotFound
from tabq_engine.wording import did_you_mean, quoted
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits
from tabq_server.worlds.files import read_file
from tabq_server.worlds.maps.building import grid_world
from tabq_server.worlds.maps.legend import legend_of
from tabq_server.worlds.maps.reading import Map, read_map
from tabq_server.worlds.presets import PRESETS, Quirks
from tabq_server.worlds.tables.building import table_world
from tabq_server.worlds.tables.reading import read_table
from tabq_server.worlds.tables.transitions import Table, unpack
from tabq_server.worlds.world import World

_BOM = "\ufeff"  # left in text that was read from a file as plain UTF-8
_GRID_OPTIONS = {"slip", "wind", "legend", "legend_text"} | {
    f"{kind}_reward" for kind in ("step", "goal", "wall", "pit", "cliff")
}


def build_world(spec: WorldSpec) -> World:
    if spec.HasField("max_steps"):
        if spec.max_steps < 1:
            raise InvalidInput(f"max_steps must be at least 1, not {spec.max_steps}")
        limits.MAX_STEPS.check(spec.max_steps)
    if not spec.HasField("preset"):
        return _build(spec, Quirks())
    if spec.preset not in PRESETS:
        hint = did_you_mean(spec.preset.lower(), PRESETS) or f"; choose from {', '.join(PRESETS)}"
        stored = " (a stored world takes no options)" * (len(spec.ListFields()) > 1)
        raise NotFound(f"there is no preset {quoted(spec.preset)}{stored}{hint}")
    preset = PRESETS[spec.preset]
    world = _build(_overridden(preset.spec(), spec), preset.quirks)
    return replace(world, suggested=dict(preset.suggested))


def _overridden(defaults: WorldSpec, spec: WorldSpec) -> WorldSpec:
    fields = [*defaults.ListFields(), *spec.ListFields()]
    options = {field.name: value for field, value in fields}
    del options["preset"]
    return WorldSpec(**options)


def _build(spec: WorldSpec, quirks: Quirks) -> World:
    source = _read(spec)
    if isinstance(source, Map):
        return grid_world(source, spec, quirks)
    for field, _ in spec.ListFields():
        if field.name in _GRID_OPTIONS:
            option = field.name.removesuffix("_text")
            raise InvalidInput(f"{option} applies only to maps; leave it out for a table")
    return table_world(source, spec)


def _read(spec: WorldSpec) -> Map | Table:
    name = " ".join(spec.file_name.split())
    match spec.WhichOneof("source"):
        case "grid":
            return read_map(spec.grid.removeprefix(_BOM), name or "the map", legend_of(spec))
        case "table":
            return read_table(spec.table.removeprefix(_BOM), name or "the table")
        case "file":
            return read_file(spec, name or "the file")
        case "transitions":
            return unpack(spec.transitions)
    raise InvalidInput("a world needs a source: a preset, a grid, a table, a file or transitions")
