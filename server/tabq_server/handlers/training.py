"""Train: check a request whole, then queue it in one transaction."""

import logging
from typing import Any

from tabq_engine.errors import InvalidInput
from tabq_engine.records import Origin, Saved
from tabq_proto.dicts import scalar_of, to_dict
from tabq_proto.v1.runs_pb2 import Experiment
from tabq_proto.v1.service_pb2 import TrainRequest
from tabq_server import limits
from tabq_server.experiments import sweeps
from tabq_server.handlers.backend import (
    Backend,
    checked_text,
    find_run,
    find_snapshot,
    find_world,
    optional,
    spec_of,
    within,
)
from tabq_server.handlers.inputs import table_to_start_from
from tabq_server.handlers.messages import experiment_message
from tabq_server.handlers.worlds import name_for, store_world
from tabq_server.store import experiments, queue, runs
from tabq_server.store.experiments import Plan
from tabq_server.store.world_cache import Loaded

log = logging.getLogger(__name__)
_LARGEST_SEED = 10**15  # which JSON holds exactly
_MOST_LABELS = 64


def train(backend: Backend, request: TrainRequest) -> Experiment:
    loaded, origin, suggested = _starting_point(backend, request)
    plan, spec = _plan(request, loaded, origin, suggested), spec_of(request)
    name = spec and name_for(spec, loaded.world)
    with backend.database.write() as connection:
        notes = loaded.world.notes
        experiment_id = plan.request_id and experiments.requested_as(connection, plan.request_id)
        if is_new := not experiment_id:
            waiting = queue.waiting_runs(connection) + plan.run_count
            limits.QUEUED_RUNS.check(waiting, "wait for some to end, or cancel them")
            if name:
                notes = store_world(connection, loaded.world, name)
            else:
                find_world(connection, plan.world_id)  # it may have been deleted since
            experiment_id = experiments.add(connection, plan, backend.scheduler.owner)
        row = experiments.get(connection, int(experiment_id or 0))
        assert row is not None
        message = experiment_message(connection, row)
    if is_new:
        log.info("experiment %d: queued %d runs on world %s", row.id, row.run_count, row.world_id)
        backend.scheduler.submit(row.id)
    message.notes.extend(notes)
    return message


def _starting_point(
    backend: Backend, request: TrainRequest
) -> tuple[Loaded, Origin | None, dict[str, Any]]:
    """The world, what the runs start from, and the settings that hold unless others are given."""
    origins = [field.name for field, _ in request.ListFields() if field.name.startswith("from_")]
    if len(origins) > 1:
        raise InvalidInput("start from a run or from a table, not both")
    if origins != ["from_run"]:
        loaded = backend.load(request)
        origin = (
            Origin(Saved(table_to_start_from(loaded.world, request).tobytes())) if origins else None
        )
        return loaded, origin, loaded.world.suggested
    with backend.database.read() as connection:
        run = find_run(connection, request.from_run)
        q, state = find_snapshot(connection, run, None).q, runs.state(connection, run.id)
        settings = runs.context(connection, run.setting_id).resolved
    if (request.world or request.HasField("spec")) and backend.load(
        request
    ).world.id != run.world_id:
        raise InvalidInput(f"run {run.id} was trained on another world; leave the world out")
    assert state is not None
    origin = Origin(Saved(q, state.curve, state.learner), settings["algorithm"], run.seed)
    loaded = backend.catalog.load(run.world_id)
    return loaded, origin, sweeps.inheritance(loaded.problem, settings)


def _plan(
    request: TrainRequest, loaded: Loaded, origin: Origin | None, suggested: dict[str, Any]
) -> Plan:
    count = within("runs", optional(request, "runs", 1), 1, 2**31)
    seed = within(
        "seed", optional(request, "seed", (origin and origin.seed) or 0), 0, _LARGEST_SEED
    )
    given = to_dict(request.settings)
    sweep = {name: list(map(scalar_of, values.values)) for name, values in request.sweep.items()}
    if origin and ("initial_q" in given or "initial_q" in sweep):
        raise InvalidInput(
            "initial_q doesn't apply when starting from a run or a table; leave it out"
        )
    rows = sweeps.expand(loaded.problem, given, sweep, suggested)
    if origin:
        sweeps.check_still_learning(rows, origin)
        rows = [{name: row[name] for name in row if name != "initial_q"} for row in rows]
    sweeps.check_size(loaded.problem, rows, count)

    if checked_text("name", request.name).isdecimal():
        raise InvalidInput("name can't be a number, which would be taken for an id")
    within("the number of labels", len(request.labels), 0, _MOST_LABELS)
    return Plan(
        world_id=loaded.world.id,
        settings=rows,
        swept=sweeps.swept_names(rows, sweep),
        seeds=range(seed, seed + count),
        name=request.name,
        labels={
            checked_text("a label", k): checked_text("a label", v)
            for k, v in request.labels.items()
        },
        request_id=checked_text("request_id", request.request_id) or None,
        from_run=optional(request, "from_run"),
        origin=origin,
    )
