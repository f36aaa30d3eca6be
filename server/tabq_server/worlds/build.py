"""Any source and its options as a world."""

from dataclasses import replace

import numpy as np

from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits
from tabq_server.engine.graph import NEVER, reachable, route_length, steps_to_ending
from tabq_server.engine.mdp import GOAL, Mdp
from tabq_server.errors import InvalidInput, NotFound, did_you_mean
from tabq_server.worlds.grids import grid_world
from tabq_server.worlds.maps import Map, read_map
from tabq_server.worlds.presets import PRESETS, Quirks
from tabq_server.worlds.table import Table, unpack
from tabq_server.worlds.tabular import table_world
from tabq_server.worlds.wording import counted, listed, quoted
from tabq_server.worlds.world import World

_FEWEST_STEPS = 1000
_STEPS_PER_ROUTE = 10
_GRID_OPTIONS = {"slip", "wind", "legend"} | {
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
        raise NotFound(f"there is no preset {quoted(spec.preset)}{hint}")
    preset = PRESETS[spec.preset]
    world = _build(_overridden(preset.spec(), spec), preset.quirks)
    return replace(world, suggested=dict(preset.suggested))


def _overridden(defaults: WorldSpec, spec: WorldSpec) -> WorldSpec:
    options = {field.name: value for field, value in defaults.ListFields() + spec.ListFields()}
    del options["preset"]
    return WorldSpec(**options)


def _build(spec: WorldSpec, quirks: Quirks) -> World:
    source = _read(spec)
    if isinstance(source, Map):
        world = grid_world(source, spec, quirks)
    else:
        for field, _ in spec.ListFields():
            if field.name in _GRID_OPTIONS:
                raise InvalidInput(f"{field.name} applies only to maps; leave it out for a table")
        world = table_world(source, spec)
    mdp = world.mdp._replace(max_steps=spec.max_steps or _default_max_steps(world.mdp))
    world = replace(world, mdp=mdp)
    return replace(world, notes=world.notes + _goal_notes(world, spec))


def _read(spec: WorldSpec) -> Map | Table:
    match spec.WhichOneof("source"):
        case "grid":
            return read_map(spec.grid, spec.file_name or "the map", spec.legend)
        case "transitions":
            return unpack(spec.transitions)
    raise InvalidInput("a world needs a source: a preset, a grid, a table, a file or transitions")


def _default_max_steps(mdp: Mdp) -> int:
    # No route is longer than the number of states, so a small world needs no search.
    if not mdp.has_goals or _STEPS_PER_ROUTE * mdp.n_states <= _FEWEST_STEPS:
        return _FEWEST_STEPS
    return min(max(_FEWEST_STEPS, _STEPS_PER_ROUTE * route_length(mdp)), limits.MAX_STEPS.most)


def _goal_notes(world: World, spec: WorldSpec) -> list[str]:
    """Which goals no episode can reach, and which starts can reach none in time."""
    mdp = world.mdp
    if not mdp.has_goals:
        return []
    steps = steps_to_ending(mdp, GOAL)[mdp.start > 0]
    if steps.min() == NEVER:
        return ["the goal is unreachable: no route leads to one from a start"]
    notes = []
    if stranded := np.count_nonzero(steps == NEVER):
        notes.append(f"the goal is unreachable from {counted(stranded, 'start')} of {len(steps):,}")
    if steps.min() > mdp.max_steps:
        notes.append(
            f"the goal is unreachable within max_steps, {mdp.max_steps:,}: "
            f"the nearest is {steps.min():,} steps away"
        )
    if missed := _missed_goals(world, spec):
        notes.append(f"{counted(len(missed), 'goal')} can't be reached: {listed(missed)}")
    return notes


def _missed_goals(world: World, spec: WorldSpec) -> list[str]:
    return []
