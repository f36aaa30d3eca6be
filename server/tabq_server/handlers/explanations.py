"""Explain: an episode's updates, written out as one would work them by hand."""

from typing import Any

from tabq_engine.errors import NotPossible
from tabq_engine.learning.learners import position_of
from tabq_engine.learning.updates import KINDS, TRACED
from tabq_proto.v1.policies_pb2 import Explanation, Update
from tabq_proto.v1.service_pb2 import ExplainRequest
from tabq_server.experiments.replay import replay
from tabq_server.handlers.backend import Backend, find_run, optional, within
from tabq_server.store import experiments, runs
from tabq_server.store.world_cache import Loaded


def explain(backend: Backend, request: ExplainRequest) -> Explanation:
    limit = within("limit", optional(request, "limit", 1_000), 1, 10_000)
    skip = within("skip", request.skip, 0, 10**15)
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        settings = runs.context(connection, run.setting_id).resolved
        origin = experiments.origin_of(connection, run.experiment_id)
        first, last = position_of(origin)[0] + 1, runs.snapshot(connection, run.id)
        if last is None or last.episode < first:
            raise NotPossible(f"run {run.id} has stored no training: its status is {run.status}")
        episode = within("episode", optional(request, "episode", first), first, last.episode)
        # A continued run's first snapshot may be from the middle of that very episode.
        later = runs.snapshot(connection, run.id, episode + (episode == first)) or last
    loaded, shown = backend.catalog.load(run.world_id), range(skip, skip + limit)
    log, count = replay(loaded.problem, settings, run.seed, origin, episode, shown, later)
    updates = [_update(loaded, entry, settings["discount"]) for entry in log]
    return Explanation(updates=updates, update_count=count)


def _update(loaded: Loaded, entry: Any, discount: float) -> Update:
    labels, simulator = loaded.world.labels, loaded.problem.simulator
    outcome = simulator.outcomes[entry["outcome"]]
    old, rate, reward = entry["old_q"], entry["learning_rate"], outcome["reward"]
    if entry["kind"] == TRACED:
        change = f"{_factor(entry['error'])} × {_factor(entry['trace'])}"
    else:
        change = f"({reward:g} + {discount:g} × {_factor(entry['next_q'])} − {_factor(old)})"
    return Update(
        **{name: entry[name] for name in ("step", "old_q", "next_q", "learning_rate", "new_q")},
        kind=KINDS[entry["kind"]],
        state=labels.state(entry["state"]),
        action=labels.actions[entry["action"]],
        reward=reward,
        next_state=labels.state(simulator.entered[entry["outcome"]]),
        done=bool(outcome["next_state"] == simulator.spare),
        formula=f"{old:g} + {rate:g} × {change} = {entry['new_q']:g}",
    )


def _factor(number: float) -> str:
    return f"({number:g})" if number < 0 else f"{number:g}"
