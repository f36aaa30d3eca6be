"""The user's simulators that one client has been given, and which calls need them."""

import secrets
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from tabq.connection import Connection
from tabq.references import RunLike, run_id
from tabq.results.q_tables import QTable
from tabq.simulators.simulator import is_steppable, made_once
from tabq_engine.errors import InvalidInput
from tabq_proto.v1.runs_pb2 import Experiment
from tabq_proto.v1.worlds_pb2 import World

if TYPE_CHECKING:
    from tabq.simulators.hosting import Hosting

Fields = Mapping[str, Any]  # a request's `world` or `spec`


class Simulators:
    """Methods give a world only if the call has to be made here, and otherwise None.

    What runs the engine is imported late, so that a client with no simulator never waits for it.
    """

    def __init__(self, connection: Connection, cores: int | None) -> None:
        self._connection, self._call, self._cores = connection, connection.call, cores
        self._sources: dict[str, bytes] = {}  # pickled, by world

    @cached_property
    def hosting(self) -> "Hosting":
        from tabq.simulators.hosting import Hosting

        return Hosting(self._connection, self._cores, self._sources)

    @staticmethod
    def new_token() -> int:
        """For a lease. JSON holds it exactly."""
        return secrets.randbits(52) + 1

    def close(self) -> None:
        if self._sources:
            self.hosting.close()

    def remember(self, world: World, source: object) -> None:
        """Keep the source of a world, as it is now, if that is a simulator of the user's own."""
        if world.simulator.digest:
            from tabq.simulators.workers import pickled

            self._sources[world.id] = pickled(source)

    def recognise(self, world: World, source: object, digest: str = "") -> None:
        """Remember a simulator as that of a stored world, once it has shown that it is.

        `digest` spares describing it, where that has been done at the world's step limit.
        """
        from tabq.simulators.adapters import made
        from tabq.simulators.describing import describe

        if not world.simulator.digest:
            raise InvalidInput("the world is no simulator of your own, so leave the simulator out")
        source = made_once(source)
        if (digest or describe(made(source), world.max_steps).digest) != world.simulator.digest:
            raise InvalidInput(
                "this simulator is another world than the one that was trained; "
                "give it as it was then, or train it afresh"
            )
        self.remember(world, source)

    def of_run(self, run: int, source: object = None) -> World | None:
        if source is None and not self._sources:
            return None
        world = self._world_of(run)
        if source is not None:
            self.recognise(world, source)
        return world if world.id in self._sources else None

    def options_to_continue(self, source: object, from_run: RunLike | None) -> dict[str, int]:
        """The step limit of a run's world, without which its simulator might never end."""
        if from_run is None or not is_steppable(source):
            return {}
        world = self._world_of(run_id(from_run))
        return {"max_steps": world.max_steps} if world.simulator.digest else {}

    def to_train(
        self, source: object, fields: Fields, from_run: RunLike | None, executor: object
    ) -> World | None:
        world: World | None
        if from_run is not None and _is_own(fields):
            world, described = self._world_of(run_id(from_run)), fields["spec"].simulator
            is_comparable = described.max_steps == world.max_steps
            self.recognise(world, source, described.digest if is_comparable else "")
        elif from_run is not None and source is None:
            world = self.of_run(run_id(from_run))
        else:
            world = self._of_request(source, fields)
        if executor is not None:
            from tabq.simulators.hosting import checked_executor

            checked_executor(executor)
            if world is None:
                raise InvalidInput(
                    "executor is for a simulator of your own; the server trains this"
                )
        return world

    def to_play(
        self,
        source: object,
        fields: Fields,
        run: RunLike | None,
        episode: int | None,
        q_table: object,
    ) -> World | None:
        if source is None:  # the server has a run's own score, but can't play its other snapshots
            return None if run is None or episode is None else self.of_run(run_id(run))
        if world := self._of_request(source, fields):
            return world
        if isinstance(q_table, QTable) and q_table.bins:  # a request has no place for its edges
            world = self._describe(fields)
        return world if world and world.simulator.built_in else None

    def follow(self, experiment: str) -> Iterator[Experiment]:
        """Reports until an experiment ends. Raises what interrupted it, if that was here."""
        while True:
            for report in self._connection.watch(experiment):
                yield report
            # A lease runs out while the server is away, and is renewed once it is back.
            is_late = report.status == "interrupted" and bool(self._sources)
            if not (is_late and self.hosting.is_training(report.id, patience=1)):
                break
        if self._sources:
            self.hosting.finish(report.id)

    def _world_of(self, run: int) -> World:
        return self._describe({"world": self._call("GetRun", run=run).world})

    def _of_request(self, source: object, fields: Fields) -> World | None:
        if _is_own(fields):
            world = self._describe(fields)
            self.remember(world, source)
            return world
        if self._sources and fields.get("world"):
            world = self._describe(fields)
            return world if world.id in self._sources else None
        return None

    def _describe(self, fields: Fields) -> World:
        if "spec" in fields:
            return cast(World, self._call("CreateWorld", **fields, validate_only=True))
        return cast(World, self._call("GetWorld", **fields))


def _is_own(fields: Fields) -> bool:
    return "spec" in fields and fields["spec"].HasField("simulator")
