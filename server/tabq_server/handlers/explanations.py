"""Explain: an episode's updates, written out as one would work them by hand."""

from collections.abc import Callable

from tabq_engine.errors import NotPossible
from tabq_engine.learning.checkpoints import Checkpoint, position_of
from tabq_engine.learning.replay import Replay, Update, replay
from tabq_engine.settings import Settings
from tabq_engine.simulators.simulation import Simulation
from tabq_engine.turns import in_pieces
from tabq_proto import work
from tabq_proto.labels import label_type
from tabq_proto.v1 import work_pb2
from tabq_proto.v1.policies_pb2 import Explanation
from tabq_proto.v1.service_pb2 import ExplainRequest, GetReplayRequest
from tabq_server import limits
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.fields import optional, within
from tabq_server.handlers.lookups import find_run
from tabq_server.handlers.work import assignment
from tabq_server.store import experiments, runs
from tabq_server.store.database import Connection
from tabq_server.store.schema import Row
from tabq_server.worlds.simulator_world import SimulatorWorld


def explain(backend: Backend, request: ExplainRequest) -> Explanation:
    """Explain: replay a run on the server."""
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        wanted = _replay_of(connection, run, request)
    updates = wanted.later_steps * wanted.settings.updates_per_step
    limits.REPLAY_STEPS.check(updates, "train a shorter run with the same seed")
    world = backend.worlds.load(run.world_id)
    environment = world.environment.with_settings(wanted.settings)
    shown, count = replay(environment, wanted)
    state = environment.states.label if isinstance(environment, Simulation) else world.labels.state
    limits.ANSWER_NAMES.check(
        _characters_of_names(shown, state, world.labels.actions), "give a lower limit"
    )
    explanation = work.explanation_message(shown, count, state, world.labels.actions)
    explanation.text_states = world.labels.are_text
    explanation.text_actions = label_type(world.labels.actions) is str
    return explanation


def _characters_of_names(
    updates: list[Update], state: Callable[[int], str], actions: list[str]
) -> int:
    """Each update names its states and actions in full, however often they come."""
    count = 0
    for update in in_pieces(updates, 100):
        states = update.state_index, update.from_state_index, update.next_state_index
        count += sum(len(state(index)) for index in states if index >= 0)
        count += len(actions[update.action_index]) + len(actions[update.from_action_index])
    return count


def get_replay(backend: Backend, request: GetReplayRequest) -> work_pb2.Replay:
    """GetReplay: what the client needs to replay a run on the user's own simulator."""
    with backend.database.read() as connection:
        run = find_run(connection, request.explain.run)
        wanted = _replay_of(connection, run, request.explain)
    world = backend.worlds.load(run.world_id)
    if not isinstance(world, SimulatorWorld):
        raise NotPossible(f"run {run.id} wasn't trained in a simulator; use Explain")
    return work_pb2.Replay(
        simulator=world.spec,
        run=assignment(run, wanted.settings, Checkpoint(wanted.later_q), wanted.later_steps),
        origin=work.checkpoint_message(wanted.origin),
        episode=wanted.episode,
        skip=wanted.shown.start,
        limit=len(wanted.shown),
    )


def explainable_episodes(connection: Connection, run: Row) -> range:
    """Those that a replay can reach a snapshot after, within its limit."""
    settings = Settings.from_choices(runs.context(connection, run.setting_id).resolved)
    origin = position_of(experiments.origin_of(connection, run.experiment_id))
    first = origin.episodes + 1
    most_steps = limits.REPLAY_STEPS.most // settings.updates_per_step
    reached = runs.last_moment(connection, run.id, most_steps)
    if reached is None or reached.steps == origin.steps:
        return range(0)
    # The first episode is checked against a snapshot of a later one, if the run has any.
    if reached.episode == first and reached != runs.last_moment(connection, run.id, 2**62):
        return range(0)
    return range(first, reached.episode + 1)


def _replay_of(connection: Connection, run: Row, request: ExplainRequest) -> Replay:
    limit = within("limit", optional(request, "limit", 1_000), 1, 10_000)
    skip = within("skip", request.skip, 0, 10**15)
    settings = Settings.from_choices(runs.context(connection, run.setting_id).resolved)
    origin = experiments.origin_of(connection, run.experiment_id)
    first, last = position_of(origin).episodes + 1, runs.snapshot(connection, run.id)
    if last is None or last.episode < first:
        raise NotPossible(f"run {run.id} has stored no training: its status is {run.status}")
    episode = within("episode", optional(request, "episode", first), first, last.episode)
    # A continued run's first snapshot may be from the middle of its first episode.
    later = runs.snapshot(connection, run.id, max(episode, first + 1)) or last
    return Replay(
        settings, run.seed, origin, episode, range(skip, skip + limit), later.steps, later.q
    )
