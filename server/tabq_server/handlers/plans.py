"""GetPlan: what an experiment trains, or what a request would, with the defaults filled in."""

from collections.abc import Sequence

from tabq_engine.errors import InvalidInput
from tabq_engine.settings import SETTINGS, Choices, Settings
from tabq_proto.v1.plans_pb2 import Plan
from tabq_proto.v1.service_pb2 import GetPlanRequest, TrainRequest
from tabq_server.experiments.snapshots import interval_for_watching
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.lookups import find_experiment
from tabq_server.handlers.training import checked_experiment
from tabq_server.store import experiments


def get_plan(backend: Backend, request: GetPlanRequest) -> Plan:
    """GetPlan: nothing is stored, and a request is refused just as Train would refuse it."""
    if request.HasField("train") == bool(request.experiment):
        raise InvalidInput("give an experiment, or else a request to train")
    if request.experiment:
        return _of_experiment(backend, request.experiment)
    return _of_request(backend, request.train)


def _of_experiment(backend: Backend, id_or_name: str) -> Plan:
    with backend.database.read() as connection:
        experiment = find_experiment(connection, id_or_name)
        rows = experiments.choices_of(connection, experiment.id)
        has_origin = experiments.has_origin(connection, experiment.id)
    runs = experiment.run_count // len(rows)
    return _plan(rows, runs, experiment.seed, experiment.from_run, has_origin)


def _of_request(backend: Backend, request: TrainRequest) -> Plan:
    request.lease = 1  # any will do, since nothing is trained
    world, checked = checked_experiment(backend, request)
    seeds, has_origin = checked.seeds, checked.origin is not None
    plan = _plan(checked.settings, len(seeds), seeds[0], checked.from_run, has_origin)
    rows = [Settings.from_choices(resolved) for resolved, _ in checked.settings]
    plan.suggested_snapshot_every = interval_for_watching(world.environment, rows, len(seeds))
    return plan


def _plan(
    rows: Sequence[tuple[Choices, Choices]],
    runs: int,
    seed: int,
    from_run: int | None,
    has_origin: bool,
) -> Plan:
    """Each row has what was resolved, and what the user chose."""
    plan = Plan(combination_count=len(rows), runs=runs, seed=seed, from_run=from_run)
    plan.from_table = has_origin and from_run is None
    for name in SETTINGS:
        values = dict.fromkeys(resolved[name] for resolved, _ in rows if name in resolved)
        if values:
            setting = plan.settings.add(name=name, chosen=any(name in chosen for _, chosen in rows))
            setting.values.extend(list(values))
    return plan
