"""What a request's names and ids stand for, or an error that says there is no such thing."""

from tabq_engine.errors import InvalidInput, NotFound, NotPossible
from tabq_engine.wording import did_you_mean, quoted
from tabq_server.store import experiments, runs, worlds
from tabq_server.store.database import Connection
from tabq_server.store.schema import SUCCEEDED, Row
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.presets import PRESETS, preset_name
from tabq_server.worlds.world import World


def find_world(connection: Connection, id_or_name: str) -> str:
    if not id_or_name:
        raise InvalidInput("world is missing; give a world's name or id, or a preset's name")
    preset = preset_name(id_or_name)
    for key in filter(None, (preset, id_or_name)):
        if world_id := worlds.find(connection, key):
            return world_id
    if preset:
        raise NotFound(f"nothing has been trained on {id_or_name} yet; train it first")
    hint = did_you_mean(id_or_name, [*worlds.names(connection), *PRESETS])
    hint = hint or "; create or train it first, or choose a preset such as tutorial"
    raise NotFound(f"there is no world {quoted(id_or_name)}{hint}")


def find_experiment(connection: Connection, id_or_name: str) -> Row:
    if id_or_name.isdecimal() and len(id_or_name) < 19:
        found = experiments.get(connection, int(id_or_name))
    else:
        wanted = experiments.Filter(name=id_or_name)
        named = experiments.newest(connection, wanted, 1) if id_or_name else []
        found = named[0] if named else None
    if found is None:
        raise NotFound(f"there is no experiment {quoted(id_or_name)}; list them to see which exist")
    return found


def find_run(connection: Connection, run_id: int) -> Row:
    if run := runs.get(connection, run_id):
        return run
    raise NotFound(f"there is no run {run_id}; list the runs to see which exist")


def find_snapshot(
    connection: Connection, run: Row, episode: int | None, steps: int | None = None
) -> Row:
    """A snapshot by its steps, or an episode's last, or else the one that the run answers with."""
    if steps is not None:
        if episode is not None:
            raise InvalidInput("give a snapshot's episode or its steps, not both")
        if snapshot := runs.last_snapshot_with(connection, run.id, "steps", steps):
            return snapshot
        raise NotFound(f"run {run.id} has no snapshot at {steps} steps; list its snapshots")
    if episode is not None:
        if snapshot := runs.last_snapshot_with(connection, run.id, "episode", episode):
            return snapshot
        later = runs.snapshot(connection, run.id, episode)
        hint = f"the next is at {later.episode}" if later else "list its snapshots"
        raise NotFound(f"run {run.id} has no snapshot at episode {episode}; {hint}")
    if run.status == SUCCEEDED and (snapshot := runs.answer(connection, run)):
        return snapshot
    raise NotPossible(
        f"run {run.id} has no final table: its status is {run.status}; "
        "its snapshots so far can be fetched by episode"
    )


def as_model(world: World) -> ModelWorld:
    """For what can be computed only from probabilities."""
    if not isinstance(world, ModelWorld):
        raise NotPossible(
            f"this needs a model, and the world is a {world.kind}; train on it instead"
        )
    return world
