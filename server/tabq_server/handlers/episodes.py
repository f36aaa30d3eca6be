"""PlayEpisode: a snapshot's policy at work in a built-in simulator."""

from tabq_engine.errors import NotPossible
from tabq_engine.simulators.built_in import BuiltIn
from tabq_engine.simulators.recording import record
from tabq_proto.arrays import to_matrix
from tabq_proto.v1.showing_pb2 import Episode, PlayEpisodeRequest
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.contents import ENDING_NAMES
from tabq_server.handlers.fields import optional, within
from tabq_server.handlers.lookups import find_run, find_snapshot
from tabq_server.handlers.simulators import stored_table
from tabq_server.worlds.simulator_world import SimulatorWorld

_MOST_STEPS = 10_000


def play_episode(backend: Backend, request: PlayEpisodeRequest) -> Episode:
    """PlayEpisode: what was observed, done and paid at each step."""
    seed = within("seed", request.seed, 0, 10**15)
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        world = backend.worlds.load(run.world_id)
        if not (isinstance(world, SimulatorWorld) and isinstance(world.environment, BuiltIn)):
            raise NotPossible(
                f"run {run.id} wasn't trained in a built-in simulator; on a model, evaluate gives "
                "its path, and a simulator of your own is stepped with its Q-table's policy"
            )
        snapshot = find_snapshot(connection, run, None, optional(request, "steps"))
        table = stored_table(connection, world, run, snapshot)
    if world.environment.diverged(table.q[None]).any():
        raise NotPossible(f"run {run.id} had diverged by then; play an earlier snapshot")
    played = record(world.environment, table.states, table.q, seed, _MOST_STEPS)
    return Episode(
        observations=to_matrix(played.observations),
        coordinates=to_matrix(played.coordinates),
        state_indices=played.states,
        action_indices=played.actions,
        rewards=played.rewards,
        ending=ENDING_NAMES[played.ending],
    )
