"""What the calls do differently where the world is a simulator."""

import numpy as np

from tabq_engine.errors import InvalidInput, NotPossible
from tabq_engine.learning.checkpoints import Checkpoint, pack, read_q_table, unpack
from tabq_engine.mdp import greedy
from tabq_engine.settings import Settings
from tabq_engine.simulators.hosted import states_to_arrays
from tabq_engine.simulators.simulation import Simulation
from tabq_engine.simulators.states import States
from tabq_proto.simulators import Table, axis_messages, played_evaluation
from tabq_proto.v1.policies_pb2 import Evaluation, QTable
from tabq_proto.v1.service_pb2 import TrainRequest
from tabq_proto.v1.simulators_pb2 import SimulatorSpec
from tabq_server.experiments.simulator_verdicts import played_verdict
from tabq_server.handlers.chunks import q_table_chunks
from tabq_server.handlers.inputs import given_to_train, values_of
from tabq_server.store import runs
from tabq_server.store.database import Connection
from tabq_server.store.schema import Row
from tabq_server.worlds import pictures
from tabq_server.worlds.q_tables.matching import Matched, Matcher
from tabq_server.worlds.simulator_world import SimulatorWorld
from tabq_server.worlds.world import Labels


def stored_table(connection: Connection, world: SimulatorWorld, run: Row, snapshot: Row) -> Table:
    settings = Settings.from_choices(runs.context(connection, run.setting_id).resolved)
    simulation = world.environment.with_settings(settings)
    if simulation.lists_states and (saved := runs.checkpoint(connection, run.id)):
        simulation.restore(unpack(Checkpoint(b"", arrays=saved.arrays)))
    q = read_q_table(snapshot.q, simulation.n_actions)
    return Table(simulation.states.first(len(q)), q, world.labels.actions)


def table_chunks(world: SimulatorWorld, table: Table, omit_cells: bool) -> list[QTable]:
    """With the axes that turn an observation into a row."""
    follow_from_axes = omit_cells and table.states.keys is None
    labels = Labels(world.labels.actions, [] if follow_from_axes else table.states.labels())
    chunks = q_table_chunks(world.id, labels, table.q, greedy(table.q), omit_cells)
    chunks[0].simulator.CopyFrom(spec_with_bins(world, table))
    chunks[0].picture.CopyFrom(pictures.of_simulator(world.spec))
    return chunks


def spec_with_bins(world: SimulatorWorld, table: Table) -> SimulatorSpec:
    spec = SimulatorSpec()
    spec.CopyFrom(world.spec)
    if spec.axes:
        del spec.axes[:]
        spec.axes.extend(axis_messages(table.states.axes, with_edges=True))
    return spec


def play(world: SimulatorWorld, table: Table, seed: int) -> Evaluation:
    return played_evaluation(world.environment, world.labels.actions, table, seed)


def stored_evaluation(run: Row) -> Evaluation:
    """The server can't play a user's simulator, but it has what the user's workers found."""
    scores = {name: getattr(run, name) for name in ("total_reward", "mean_steps", "margin")}
    return Evaluation(**scores, verdict=played_verdict(run))


def origin_from_table(
    simulation: Simulation, actions: list[str], request: TrainRequest
) -> tuple[Checkpoint, list[str]]:
    """A Q-table to start from, and notes on how it was matched."""
    states = simulation.states
    if simulation.lists_states:
        states, (q, notes) = _listed_table(simulation, actions, request)
    else:
        shape = tuple(axis.bins for axis in states.axes)
        matcher = Matcher(Labels(actions, states.labels()), bins=shape)
        q, notes = matcher.matched(given_to_train(request, matcher))
    if simulation.diverged(q[None]).any() or not np.isfinite(q).any(axis=1).all():
        raise InvalidInput("the Q-table must have a finite number for each legal action")
    arrays = states_to_arrays(states)
    return Checkpoint(q.tobytes(), arrays=pack(arrays) if arrays else b""), notes


def _listed_table(
    simulation: Simulation, actions: list[str], request: TrainRequest
) -> tuple[States, Matched]:
    """Where states are listed as they are met, the table's own labels begin the list."""
    matrix = request.from_table
    if not request.HasField("from_table") or (matrix.actions and matrix.actions != actions):
        raise NotPossible("start from a QTable that has this simulator's actions, and its labels")
    try:
        states = States.from_labels(
            matrix.states, simulation.axes if simulation.traits.axes else ()
        )
    except (ValueError, OverflowError):
        raise InvalidInput("the Q-table's states aren't this simulator's") from None
    q = values_of(matrix)
    if q.shape != (len(states), len(actions)):
        raise InvalidInput(
            f"the Q-table must have a label for each row, and {len(actions):,} columns"
        )
    return states, Matched(q, [])
