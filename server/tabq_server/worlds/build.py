"""Any source and its options as a world."""

from dataclasses import replace

from tabq_engine.errors import InvalidInput, NotFound
from tabq_engine.turns import give_way
from tabq_engine.wording import did_you_mean, quoted
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits
from tabq_server.worlds.exports import Export, export_world, is_export
from tabq_server.worlds.files import read_file, read_files
from tabq_server.worlds.horizon import with_horizon
from tabq_server.worlds.logs.building import log_world
from tabq_server.worlds.logs.reading import Log, log_in
from tabq_server.worlds.maps.building import map_world
from tabq_server.worlds.maps.legend import legend_of
from tabq_server.worlds.maps.reading import Map, read_map
from tabq_server.worlds.presets import PRESETS, SIZED_PRESETS, ExtraRules, preset_name
from tabq_server.worlds.simulator_world import simulator_world
from tabq_server.worlds.sizes import check_names, shown_file_name
from tabq_server.worlds.starts import check_start_weights
from tabq_server.worlds.tables.building import table_world
from tabq_server.worlds.tables.columns import SourceTable
from tabq_server.worlds.tables.frames import read_frame
from tabq_server.worlds.tables.reading import columns_by_role, read_table, transitions_in
from tabq_server.worlds.tables.transitions import Transitions, read_transitions
from tabq_server.worlds.tables.weights import refuse_possible_weights
from tabq_server.worlds.world import World

_BOM = "\ufeff"  # left in text that was read from a file as plain UTF-8
_MAP_OPTIONS = {
    "slip",
    "wind",
    "legend",
    "legend_text",
    "step_reward",
    "goal_reward",
    "wall_reward",
    "pit_reward",
    "cliff_reward",
}


def build_world(spec: WorldSpec) -> World:
    """Read the spec's source and apply its options. Nothing is stored."""
    if spec.HasField("max_steps"):
        if spec.max_steps < 1:
            raise InvalidInput(f"max_steps must be at least 1, not {spec.max_steps}")
        limits.MAX_STEPS.check(spec.max_steps)
    limits.ENTRIES.check(max(len(spec.legend) + len(spec.legend_text), len(spec.columns)))
    check_start_weights(spec)
    if spec.HasField("size") and spec.preset not in SIZED_PRESETS:
        raise InvalidInput(f"size applies only to the preset {' or '.join(SIZED_PRESETS)}")
    world = _preset_world(spec) if spec.HasField("preset") else _build(spec, ExtraRules())
    check_names(world.labels)
    return with_horizon(world, spec) if spec.HasField("horizon") else world


def _preset_world(spec: WorldSpec) -> World:
    preset = PRESETS[_preset_in(spec)]
    world = _build(with_preset(spec), preset.extra_rules)
    return replace(world, suggested=dict(preset.suggested))


def _preset_in(spec: WorldSpec) -> str:
    if name := preset_name(spec.preset):
        return name
    raise _unknown_preset(spec)


def _unknown_preset(spec: WorldSpec) -> NotFound:
    has_options = len(spec.ListFields()) > 1
    reminder = " (a stored world takes no options)" if has_options else ""
    hint = did_you_mean(spec.preset.lower(), PRESETS) or f"; choose from {', '.join(PRESETS)}"
    return NotFound(f"there is no preset {quoted(spec.preset)}{reminder}{hint}")


def with_preset(spec: WorldSpec) -> WorldSpec:
    """The preset's own spec, with each option that the user gave in place of the preset's."""
    name = _preset_in(spec)
    defaults = SIZED_PRESETS[name](spec.size) if spec.HasField("size") else PRESETS[name].spec()
    fields = [*defaults.ListFields(), *spec.ListFields()]
    options = {field.name: value for field, value in fields}
    del options["preset"]
    return WorldSpec(**options)


def _build(spec: WorldSpec, rules: ExtraRules) -> World:
    if spec.HasField("simulator"):
        return simulator_world(spec)
    _refuse_options(spec, {"bounds"}, "simulators", "this world")
    source = _read(spec)
    give_way()
    if isinstance(source, Export):
        return export_world(source, spec)
    if isinstance(source, Map):
        _refuse_options(spec, {"columns"}, "tables and logs", "a map")
        _refuse_options(spec, {"caution"}, "logs", "a map")
        return map_world(source, spec, rules)
    _refuse_options(spec, _MAP_OPTIONS, "maps", "a table")
    if isinstance(source, SourceTable):
        column, ignored = columns_by_role(source, spec.columns)
        if "probability" not in column:
            refuse_possible_weights(source, column, ignored, spec.columns)
            return log_world(log_in(source, column, ignored), spec)
        source = transitions_in(source, column, ignored)
    else:
        _refuse_options(spec, {"columns"}, "files and DataFrames", "this source")
        if source.probability is None:
            return log_world(Log.of_transitions(source), spec)
    _refuse_options(spec, {"caution"}, "logs", "a table with probabilities")
    return table_world(source, spec)


def _refuse_options(spec: WorldSpec, options: set[str], meant_for: str, source: str) -> None:
    for field, _ in spec.ListFields():
        if field.name in options:
            option = field.name.removesuffix("_text")
            raise InvalidInput(f"{option} applies only to {meant_for}; leave it out for {source}")


def _read(spec: WorldSpec) -> Map | SourceTable | Transitions | Export:
    name = shown_file_name(spec.file_name)
    match spec.WhichOneof("source"):
        case "grid":
            return read_map(spec.grid.removeprefix(_BOM), name or "the map", legend_of(spec))
        case "table" if is_export(spec.table):
            return Export(spec.table.removeprefix(_BOM), name or "the table")
        case "table":
            return read_table(spec.table.removeprefix(_BOM), name or "the table", spec.columns)
        case "file":
            return read_file(spec.file, name or "the file", spec)
        case "files":
            return read_files(spec)
        case "frame":
            return read_frame(spec.frame, name or "the table")
        case "transitions":
            return read_transitions(spec.transitions)
    raise InvalidInput("a world needs a source: a preset, a grid, a table, a file or transitions")
