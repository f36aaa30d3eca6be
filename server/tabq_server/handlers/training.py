"""Train: check a request whole, then store the experiment and queue its runs."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tabq_engine.errors import Error, InvalidInput, NotPossible
from tabq_engine.learning.agents import without_notes
from tabq_engine.learning.checkpoints import Checkpoint, position_of, read_q_table
from tabq_engine.settings import Choices, checked
from tabq_engine.turns import give_way
from tabq_proto.dicts import scalar_of, to_dict
from tabq_proto.v1.runs_pb2 import Experiment
from tabq_proto.v1.service_pb2 import TrainRequest
from tabq_server import limits
from tabq_server.experiments import continuing, sweeps
from tabq_server.experiments.defaults import resolve
from tabq_server.handlers import simulators
from tabq_server.handlers.backend import Backend, spec_of
from tabq_server.handlers.fields import check_labels, checked_text, optional, within
from tabq_server.handlers.inputs import table_to_start_from
from tabq_server.handlers.logs import refuse_if_only_counted, table_on_log
from tabq_server.handlers.lookups import (
    as_model,
    find_experiment,
    find_run,
    find_snapshot,
)
from tabq_server.handlers.messages import experiment_message
from tabq_server.handlers.worlds import new_world, store_world
from tabq_server.store import experiments, queue, runs, worlds
from tabq_server.store.chores import Chore
from tabq_server.store.experiments import NewExperiment
from tabq_server.worlds.logs.world import LogWorld
from tabq_server.worlds.simulator_world import SimulatorWorld
from tabq_server.worlds.world import World

log = logging.getLogger(__name__)
_LARGEST_SEED = 10**15  # which JSON holds exactly


class _Start(NamedTuple):
    """What an experiment starts from, before the request's own settings."""

    world: World
    origin: Checkpoint | None
    suggested: Choices  # by the world, or by the run that is continued
    chosen: Choices  # for the run that is continued
    notes: Sequence[str] = ()  # on how a Q-table was matched to the world


def train(backend: Backend, request: TrainRequest) -> Experiment:
    """Train: queue an experiment, or answer with the one that this request has queued before."""
    request_id = checked_text("request_id", request.request_id) or None
    try:
        return _queue(backend, request)
    except Error:  # the world or the run that it names may have changed since the first time
        with backend.database.read() as connection:
            earlier = experiments.requested_as(connection, request_id)
            if earlier is None:
                raise
            return experiment_message(connection, find_experiment(connection, str(earlier)))


def _queue(backend: Backend, request: TrainRequest) -> Experiment:
    start = _start(backend, request)
    experiment = _new_experiment(request, start)
    spec, notes = spec_of(request), start.world.notes
    new = new_world(start.world, spec) if spec else None
    give_way()  # so that nothing is queued for a caller who has left
    with new.write(backend.database) if new else backend.database.write() as connection:
        experiment_id = experiments.requested_as(connection, experiment.request_id)
        is_repeat = experiment_id is not None
        if experiment_id is None:
            waiting = queue.waiting_runs(connection) + experiment.run_count
            limits.QUEUED_RUNS.check(waiting, "wait for some to end, or cancel them")
            if spec and new:
                notes = store_world(connection, new, spec)
            else:
                worlds.check_kept(connection, experiment.world_id)
            experiment_id = experiments.add(connection, experiment, backend.scheduler.owner)
        chore = Chore([experiment_id])
        chore.advance(connection)
        message = experiment_message(connection, find_experiment(connection, str(experiment_id)))
    is_queued = backend.scheduler.chores.finish_or_leave(chore)
    if not is_repeat:
        queued = experiment_id, experiment.run_count, experiment.world_id
        log.info("experiment %d: queued %d runs on world %s", *queued)
        if is_queued and not experiment.lease:  # the scheduler takes up one that is left to it
            backend.scheduler.submit(experiment_id)
    message.notes.extend([*notes, *start.notes])
    return message


def checked_experiment(backend: Backend, request: TrainRequest) -> tuple[World, NewExperiment]:
    """What Train would queue."""
    start = _start(backend, request)
    return start.world, _new_experiment(request, start)


def _start(backend: Backend, request: TrainRequest) -> _Start:
    origins = [field.name for field, _ in request.ListFields() if field.name.startswith("from_")]
    if len(origins) > 1:
        raise InvalidInput("start from a run or from a table, not both")
    if request.HasField("from_run"):
        return _start_from_run(backend, request)
    world = backend.load(request)
    refuse_if_only_counted(world)
    if origins and isinstance(world, SimulatorWorld):
        return _start_from_table_in(world, request)
    if not origins:
        return _Start(world, None, world.suggested, chosen={})
    q, notes = table_to_start_from(as_model(world), request)
    return _Start(world, Checkpoint(q.tobytes()), world.suggested, chosen={}, notes=notes)


def _start_from_table_in(world: SimulatorWorld, request: TrainRequest) -> _Start:
    """The table has to fit the bins, so those are settled first."""
    given = {name: checked(name, value) for name, value in to_dict(request.settings).items()}
    suggested = sweeps.fitted(world.environment, world.suggested, _asked(request))
    settings = resolve(world.environment, {**suggested, **given})
    simulation = world.environment.with_settings(settings)
    sweeps.check_table_size(simulation)
    origin, notes = simulators.origin_from_table(simulation, world.labels.actions, request)
    bins = {"bins": settings.bins} if settings.bins else {}
    return _Start(world, origin, {**world.suggested, **bins}, chosen={}, notes=notes)


def _start_from_run(backend: Backend, request: TrainRequest) -> _Start:
    with backend.database.read() as connection:
        run = find_run(connection, request.from_run)
        find_snapshot(connection, run, None)  # which refuses a run that hasn't succeeded
        last = runs.snapshot(connection, run.id)
        saved, context = (
            runs.checkpoint(connection, run.id),
            runs.context(connection, run.setting_id),
        )
    assert saved and last
    q = last.q
    other = backend.load(request) if request.world or request.HasField("spec") else None
    if other and other.id != run.world_id:
        if not isinstance(other, LogWorld) or context.description["kind"] == "simulator":
            raise InvalidInput(f"run {run.id} was trained on another world; leave the world out")
        refuse_if_only_counted(other)
        labels = backend.worlds.load(run.world_id).labels
        table = table_on_log(other, read_q_table(q, len(labels.actions)), labels)
        return _Start(other, Checkpoint(table.tobytes()), other.suggested, chosen={})

    world, resolved, chosen = backend.worlds.load(run.world_id), context.resolved, context.chosen
    if chosen is None:
        chosen = continuing.guess_chosen(world, resolved)
    origin = Checkpoint(q, saved.curve, saved.arrays, resolved["algorithm"], run.seed)
    asked = _asked(request)
    if continuing.changes(resolved, asked):
        origin = without_notes(origin)
    return _Start(world, origin, continuing.inheritance(world, resolved, chosen, asked), chosen)


def _asked(request: TrainRequest) -> sweeps.Alternatives:
    lists = {name: list(map(scalar_of, values.values)) for name, values in request.sweep.items()}
    return sweeps.alternatives(to_dict(request.settings), lists)


def _new_experiment(request: TrainRequest, start: _Start) -> NewExperiment:
    count = within("runs", optional(request, "runs", 1), 1, 2**31)
    usual_seed = start.origin.seed if start.origin else None
    seed = within("seed", optional(request, "seed", usual_seed or 0), 0, _LARGEST_SEED)
    rows, swept = _rows(request, start)
    sweeps.check_size(start.world.environment, rows, count)

    if checked_text("name", request.name).isdecimal():
        raise InvalidInput("name can't be a number, which would be taken for an id")
    check_labels(request.labels)
    return NewExperiment(
        world_id=start.world.id,
        settings=[(row.settings.to_choices(), row.chosen) for row in rows],
        swept=swept,
        seeds=range(seed, seed + count),
        name=request.name,
        labels=request.labels,
        request_id=request.request_id or None,
        from_run=optional(request, "from_run"),
        origin=start.origin,
        lease=_lease(request, start.world),
    )


def _lease(request: TrainRequest, world: World) -> int | None:
    if not world.environment.holds_a_run:
        return None
    if request.lease <= 0:
        raise NotPossible(
            "a user's own simulator runs beside the user; give the simulator itself to the Python "
            "client's train"
        )
    return request.lease


def _rows(request: TrainRequest, start: _Start) -> tuple[list[sweeps.SweepRow], list[str]]:
    """The settings to train, and the names of those that are swept."""
    asked = _asked(request)
    if start.origin and "initial_q" in asked:
        raise InvalidInput(
            "initial_q doesn't apply when starting from a run or a table; leave it out"
        )
    earlier_bins = start.suggested.get("bins")
    if start.origin and earlier_bins and asked.get("bins", [earlier_bins]) != [earlier_bins]:
        raise InvalidInput("bins can't change when starting from a run or a table; leave it out")
    environment = start.world.environment
    suggested = (
        start.suggested if start.origin else sweeps.fitted(environment, start.suggested, asked)
    )
    rows = sweeps.expand(environment, asked, suggested)
    swept = sweeps.swept_names(rows)
    if not asked.keys() >= set(swept):  # tabq sweeps some settings unasked
        rows = [
            row._replace(chosen={name: row.chosen[name] for name in row.chosen if name in asked})
            for row in rows
        ]
    if start.origin:
        continuing.check_still_learning((row.settings for row in rows), position_of(start.origin))
        keeps_initial_q = environment.lists_states  # for the states still to be met
        earlier = sweeps.still_suggested(start.chosen, asked)
        rows = [
            sweeps.SweepRow(
                row.settings if keeps_initial_q else replace(row.settings, initial_q=None),
                {**earlier, **row.chosen},
            )
            for row in rows
        ]
    return rows, swept
