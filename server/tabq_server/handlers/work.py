"""The calls by which a user's own workers train an experiment on the user's simulator."""

from tabq_engine.errors import InvalidInput, NotPossible, Unavailable
from tabq_engine.learning.checkpoints import Checkpoint
from tabq_engine.settings import Settings
from tabq_engine.training.race import Contender
from tabq_engine.training.reports import Progress
from tabq_proto import work
from tabq_proto.v1 import work_pb2
from tabq_server import VERSION, limits
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.lookups import find_experiment
from tabq_server.handlers.messages import settings_message
from tabq_server.handlers.reports import check_report
from tabq_server.scheduling.contenders import contenders_in
from tabq_server.scheduling.journal import log_endings
from tabq_server.store import experiments, leases, queue
from tabq_server.store.database import Connection
from tabq_server.store.schema import QUEUEING, RUNNING, Row
from tabq_server.worlds.simulator_world import SimulatorWorld

_RUNS_AT_ONCE = 8


def get_work(backend: Backend, request: work_pb2.GetWorkRequest) -> work_pb2.Work:
    """GetWork: the next few unfinished runs or, once all have ended, the contenders."""
    if not request.version:
        raise InvalidInput("version is missing; give the worker's version of tabq")
    if request.version != VERSION:
        raise NotPossible(f"the server has tabq {VERSION}; install that version to train for it")
    if request.take_over:
        _take_over(backend, request)
    with backend.database.read() as connection:
        experiment = _find_leased(connection, request.experiment)
        answer = work_pb2.Work(simulator=_world_of(backend, experiment).spec)
        if experiment.owner != request.lease:
            return answer
        if origin := work.checkpoint_message(experiments.origin_of(connection, experiment.id)):
            answer.origin.CopyFrom(origin)
        answer.runs.extend(_assignments(connection, experiment.id, request.after_run))
        answer.contenders.extend(map(_contender_message, contenders_in(connection, experiment)))
    return answer


def _take_over(backend: Backend, request: work_pb2.GetWorkRequest) -> None:
    with backend.database.write() as connection:
        experiment = _find_leased(connection, request.experiment)
        is_repeat = experiment.owner == request.lease
        if experiment.status == RUNNING and not is_repeat:
            queue.take_over(connection, experiment.id, experiment.owner, request.lease)
            leases.renew(connection, experiment.id, sequence=0)


def report_work(
    backend: Backend, request: work_pb2.ReportWorkRequest
) -> work_pb2.ReportWorkResponse:
    """ReportWork: check a report, store it whole, and renew the lease."""
    limits.REPORTED_RUNS.check(max(len(request.runs), len(request.checkpoints), len(request.raced)))
    report = work.report_of(request)
    if not (request.live_steps >= 0 and 0 <= request.live_shares < 1e9):
        raise InvalidInput("the report is unsound: its progress is out of range")
    while True:
        with backend.database.read() as connection:  # so that no writer waits for the checks
            experiment = _find_leased(connection, request.experiment)
            is_owner = experiment.owner == request.lease
            if not is_owner or request.sequence <= (experiment.lease_reports or 0):
                return work_pb2.ReportWorkResponse(wanted=is_owner)
            check_report(connection, _world_of(backend, experiment), experiment, report)
        with backend.database.write() as connection:
            if experiments.get(connection, experiment.id) != experiment:
                continue  # it has changed since the checks
            leases.renew(connection, experiment.id, request.sequence, request.release)
            progress = Progress(request.live_steps, request.live_shares)
            is_wanted = queue.record(
                connection, experiment.id, request.lease, report, progress, awaits_race=True
            )
        log_endings(experiment.id, report.runs)
        backend.scheduler.announce(experiment.id)
        return work_pb2.ReportWorkResponse(wanted=is_wanted)


def _find_leased(connection: Connection, id_or_name: str) -> Row:
    experiment = find_experiment(connection, id_or_name)
    if experiment.lease_end is None:
        raise NotPossible(f"the server trains experiment {experiment.id} itself; just wait for it")
    if experiment.status == QUEUEING:
        raise Unavailable(f"experiment {experiment.id} is still being queued; ask again shortly")
    return experiment


def _world_of(backend: Backend, experiment: Row) -> SimulatorWorld:
    world = backend.worlds.load(experiment.world_id)
    assert isinstance(world, SimulatorWorld)  # as the experiment is leased
    return world


def _assignments(
    connection: Connection, experiment_id: int, after: int
) -> list[work_pb2.Assignment]:
    resolved, found = experiments.settings_of(connection, experiment_id), []
    for run in queue.unfinished_by_seed(connection, experiment_id, after, _RUNS_AT_ONCE):
        settings = Settings.from_choices(resolved[run.setting_id])
        checkpoints = queue.checkpoints_of(connection, [run.id], settings.algorithm)
        found.append(assignment(run, settings, checkpoints.get(run.id)))
    return found


def assignment(
    run: Row, settings: Settings, checkpoint: Checkpoint | None, steps: int = 0
) -> work_pb2.Assignment:
    return work_pb2.Assignment(
        run_id=run.id,
        seed=run.seed,
        settings=settings_message(settings.to_choices()),
        checkpoint=work.checkpoint_message(checkpoint, steps),
    )


def _contender_message(contender: Contender) -> work_pb2.Assignment:
    return work_pb2.Assignment(
        run_id=contender.run_id,
        seed=contender.seed,
        settings=settings_message(contender.settings.to_choices()),
        checkpoint=work.checkpoint_message(contender.answer, contender.steps),
        score=work.score_message(contender.score),
    )
