"""Running the engine on a simulator inside this process, to score a policy or explain a run."""

from tabq.simulators import workers
from tabq.simulators.adapters import global_generators_kept
from tabq.simulators.foreign import table_to_play
from tabq_engine.learning.replay import Replay, replay
from tabq_engine.simulators.built_in import BuiltIn
from tabq_engine.simulators.simulation import Simulation
from tabq_proto import work
from tabq_proto.simulators import played_evaluation, traits_of
from tabq_proto.v1 import policies_pb2, work_pb2
from tabq_proto.v1.simulators_pb2 import SimulatorSpec


def explain(pickle: bytes, stored: work_pb2.Replay) -> policies_pb2.Explanation:
    """Replay a run on the user's simulator."""
    run, shown = stored.run, range(stored.skip, stored.skip + stored.limit)
    settings, origin = work.settings_of(run.settings), work.checkpoint_of(stored.origin)
    later = run.checkpoint.steps, run.checkpoint.q
    wanted = Replay(settings, run.seed, origin, stored.episode, shown, *later)
    with global_generators_kept():
        simulation = workers.opened(pickle, stored.simulator).with_settings(settings)
        updates, count = replay(simulation, wanted)
    actions = stored.simulator.actions
    return work.explanation_message(updates, count, simulation.states.label, actions)


def play(
    spec: SimulatorSpec, pickle: bytes | None, q_table: object, policy: object, seed: int
) -> policies_pb2.Evaluation:
    """Score a Q-table or a policy in the user's simulator or, with no pickle, a built-in one."""
    table = table_to_play(spec, q_table, policy)
    with global_generators_kept():
        if pickle is None:
            simulation: Simulation = BuiltIn(spec.built_in, traits_of(spec))
        else:
            simulation = workers.opened(pickle, spec)
        return played_evaluation(simulation, list(spec.actions), table, seed)
