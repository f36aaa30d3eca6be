"""The user's simulators that one client has been given, and which calls need them."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from tabq.connection import Connection
from tabq.references import RunLike, run_id
from tabq.results.q_tables import QTable
from tabq.simulators.simulator import is_steppable, made_once
from tabq_engine.errors import InvalidInput
from tabq_proto.v1.worlds_pb2 import World

if TYPE_CHECKING:
    from tabq.simulators.hosting import Hosting

Fields = Mapping[str, Any]  # a request's `world` or `spec`


class Simulators:
    """The server can't run these simulators, so a call that needs one is carried out here.

    `of_run`, `to_train` and `to_play` decide that. Each gives the simulator's world if the work
    falls to this client, and None if it falls to the server.

    What runs the engine is imported late, so that a client with no simulator never waits for it.
    """

    def __init__(self, connection: Connection, cores: int | None) -> None:
        self._connection, self._call, self._cores = connection, connection.call, cores
        self.pickles: dict[str, bytes] = {}  # by world

    @cached_property
    def hosting(self) -> "Hosting":
        """What trains them."""
        from tabq.simulators.hosting import Hosting

        return Hosting(self._connection, self._cores, self.pickles)

    def close(self) -> None:
        if self.pickles:
            self.hosting.close()

    def remember(self, world: World, source: object) -> None:
        """Keep the source of a world, as it is now, if that is a simulator of the user's own."""
        if world.simulator.digest:
            from tabq.simulators.workers import pickled

            self.pickles[world.id] = pickled(source)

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
        """A run's world, if its simulator is at hand: as `source`, or from an earlier call."""
        if source is None and not self.pickles:
            return None
        world = self._world_of(run)
        if source is not None:
            self.recognise(world, source)
        return world if world.id in self.pickles else None

    def options_to_continue(self, source: object, from_run: RunLike | None) -> dict[str, int]:
        """The step limit of a run's world, without which its simulator might never end."""
        if from_run is None or not is_steppable(source):
            return {}
        world = self._world_of(run_id(from_run))
        return {"max_steps": world.max_steps} if world.simulator.digest else {}

    def to_train(self, source: object, fields: Fields, from_run: RunLike | None) -> World | None:
        """The world to train here. A run goes on only in the simulator that it began in."""
        if from_run is not None and _is_own(fields):
            world, asked = self._world_of(run_id(from_run)), self._describe(fields).simulator
            has_other_bounds = fields["spec"].bounds and asked.axes != world.simulator.axes
            if world.simulator.digest and (asked.max_steps != world.max_steps or has_other_bounds):
                raise InvalidInput(
                    "a run goes on with the max_steps and bounds that it began with; "
                    "leave them out, or train afresh"
                )
            self.recognise(world, source, asked.digest)
            return world
        if from_run is not None and source is None:
            return self.of_run(run_id(from_run))
        return self._of_request(source, fields)

    def check_bounds(self, table: QTable, fields: Fields) -> None:
        """Raise unless a table's bins would stand for the same observations in this world."""
        axes, bounds = self._describe(fields).simulator.axes, list(filter(None, table.bounds))
        if axes and bounds != [(axis.low, axis.high) for axis in axes if not axis.whole]:
            raise InvalidInput(
                "the Q-table's bins lie between other bounds than this world's; "
                f"give the world the option bounds={bounds}"
            )

    def to_play(
        self,
        source: object,
        fields: Fields,
        run: RunLike | None,
        episode: int | None,
        q_table: object,
    ) -> World | None:
        """The world in which `evaluate` has to play here, which may be a built-in simulator."""
        if source is None:  # the server has a run's own score, but can't play its other snapshots
            return None if run is None or episode is None else self.of_run(run_id(run))
        if world := self._of_request(source, fields):
            return world
        if isinstance(q_table, QTable) and q_table.bins:  # a request has no place for its edges
            world = self._describe(fields)
        return world if world and world.simulator.built_in else None

    def _world_of(self, run: int) -> World:
        return self._describe({"world": self._call("GetRun", run=run).world})

    def _of_request(self, source: object, fields: Fields) -> World | None:
        """The world that a request describes or names, if its simulator is at hand."""
        if _is_own(fields):
            world = self._describe(fields)
            self.remember(world, source)
            return world
        if self.pickles and fields.get("world"):
            world = self._describe(fields)
            return world if world.id in self.pickles else None
        return None

    def _describe(self, fields: Fields) -> World:
        if "spec" in fields:
            return cast(World, self._call("CreateWorld", **fields, validate_only=True))
        return cast(World, self._call("GetWorld", **fields))


def _is_own(fields: Fields) -> bool:
    return "spec" in fields and fields["spec"].HasField("simulator")
