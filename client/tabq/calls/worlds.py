"""Creating, reading and deleting worlds."""

from contextlib import suppress
from pathlib import Path
from typing import Unpack

from tabq.calls.base import Calls
from tabq.results.contents import State, Transition, states_of, transitions_of
from tabq.results.exports import csv_file
from tabq.results.worlds import World
from tabq.simulators.simulator import made_once
from tabq.sources import WorldOptions, to_spec
from tabq.sources.arrays import own_discount
from tabq_engine.errors import NotFound


class WorldCalls(Calls):
    def create_world(self, source: object, **options: Unpack[WorldOptions]) -> World:
        """Store a world, and return what was understood. The same content gives the same world.

            client.create_world(tabq.Grid("S..\\n.#G"), name="room", slip=0.2)

        Args:
            source: A preset's name, the path of a map, a table of transitions or a log, a list
                of paths, a Grid, a Model, Transitions, Arrays, a DataFrame, a Simulator, a
                Gymnasium environment, its id, or a function that makes one.
            **options: Such as name, start, goal, max_steps and horizon; for a grid, also slip,
                wind, legend and the rewards; for a log, columns and caution; for a simulator,
                bounds. docs/worlds.md describes them all.
        """
        source = made_once(source)
        world = self._call("CreateWorld", spec=to_spec(source, **options))
        self._simulators.remember(world, source)
        if (beta := own_discount(source)) is not None:
            world.notes.append(f"a world keeps no discount, so give discount={beta} to use beta")
        return World.from_message(world)

    def get_world(self, world: object, **options: Unpack[WorldOptions]) -> World:
        """Describe a stored world, or a source with its options, without storing anything."""
        fields = self._world_to_use(world, options)
        if "spec" in fields:
            return World.from_message(self._call("CreateWorld", **fields, validate_only=True))
        return World.from_message(self._call("GetWorld", **fields))

    def list_worlds(self, limit: int | None = None) -> list[World]:
        """The stored worlds, the newest first: all of them, or the first `limit`."""
        return [
            World.from_message(world) for world in self._list_all("ListWorlds", "worlds", limit)
        ]

    def list_states(self, world: object, limit: int | None = None) -> list[State]:
        """A stored world's states or a preset's, with their starts, endings and legal actions."""
        key = self._stored_world(world)
        found = self._list_all("ListStates", "states", limit, world=key)
        return states_of(self._call("GetWorld", world=key), found)

    def list_transitions(self, world: object, limit: int | None = None) -> list[Transition]:
        """A stored world's outcomes or a preset's. A log's are those of its cautious model."""
        key = self._stored_world(world)
        found = self._list_all("ListTransitions", "transitions", limit, world=key)
        return transitions_of(self._call("GetWorld", world=key), found)

    def export_world(self, world: object, path: str | Path) -> None:
        """Save a stored model or a preset as a CSV of transitions that makes the same world."""
        chunks = self._call("ExportWorld", world=self._stored_world(world))
        with csv_file(path) as file:
            file.writelines(part for chunk in chunks for part in chunk.parts)

    def list_presets(self) -> dict[str, str]:
        """The built-in worlds, as descriptions by name. Any method takes such a name as a world."""
        return {preset.name: preset.description for preset in self._call("ListPresets").presets}

    def delete_world(self, world: object, *, force: bool = False) -> None:
        """Delete a stored world. One with experiments needs `force`, which deletes them too."""
        found = self._call("GetWorld", world=self._stored_world(world))
        if not found.HasField("create_time"):
            raise NotFound(f"nothing is stored for the preset {found.name}, so nothing is deleted")
        with suppress(NotFound):  # it was there a moment ago, so an earlier try has deleted it
            self._call("DeleteWorld", world=found.id, create_time=found.create_time, force=force)
