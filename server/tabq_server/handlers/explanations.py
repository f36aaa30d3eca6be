"""Explain: an episode's updates, written out as one would work them by hand."""

from tabq_engine.errors import NotPossible
from tabq_engine.learning.checkpoints import position_of
from tabq_engine.learning.replay import Replay, replay
from tabq_engine.settings import Settings
from tabq_proto.v1.policies_pb2 import Explanation
from tabq_proto.v1.service_pb2 import ExplainRequest
from tabq_server import limits
from tabq_server.handlers.backend import Backend, find_run, optional, within
from tabq_server.store import experiments, runs
from tabq_server.store.database import Connection
from tabq_server.store.schema import Row


def explain(backend: Backend, request: ExplainRequest) -> Explanation:
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        wanted = _replay_of(connection, run, request)
    work = wanted.later_steps * wanted.settings.updates_per_step
    limits.REPLAY_STEPS.check(work, "train a shorter run with the same seed")
    world = backend.worlds.load(run.world_id)
    updates, count = replay(world.environment, wanted)

    explanation = Explanation(update_count=count)
    for update in updates:
        fields = update._asdict()
        explanation.updates.add(
            state=world.labels.state(update.state_index),
            action=world.labels.actions[fields.pop("action_index")],
            next_state=world.labels.state(update.next_state_index),
            **fields,
        )
    return explanation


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
