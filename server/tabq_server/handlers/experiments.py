"""The calls that find, cancel and delete experiments."""

import logging

from google.protobuf.empty_pb2 import Empty

from tabq_engine.native.compiler import is_compiling
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.runs_pb2 import Experiment
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.fields import check_choice, check_labels, checked_text
from tabq_server.handlers.lookups import find_experiment, find_world
from tabq_server.handlers.messages import experiment_message, run_message
from tabq_server.handlers.paging import Page
from tabq_server.handlers.runs import scored_afresh
from tabq_server.store import experiments, runs, worlds
from tabq_server.store.chores import Chore
from tabq_server.store.schema import CANCELLED, FAILED, RUNNING, SUCCEEDED, Row
from tabq_server.store.statuses import INTERRUPTED

log = logging.getLogger(__name__)
_STATUSES = RUNNING, SUCCEEDED, FAILED, CANCELLED, INTERRUPTED


def get_experiment(backend: Backend, request: calls.GetExperimentRequest) -> Experiment:
    """GetExperiment: its progress and its best run so far."""
    message, best = _as_stored(backend, request.experiment)
    if best and message.status not in (RUNNING, INTERRUPTED):
        message.best.MergeFrom(scored_afresh(backend, best))
    return message


def _as_stored(backend: Backend, id_or_name: str) -> tuple[Experiment, Row | None]:
    """An experiment with its best run, and that run's row."""
    with backend.database.read() as connection:
        row = find_experiment(connection, id_or_name)
        message = experiment_message(connection, row)
        if best := runs.best_of_experiment(connection, row.id):
            message.best.CopyFrom(run_message(connection, best))
    message.compiling = row.status == RUNNING and is_compiling()
    if message.status == RUNNING and (stall := backend.scheduler.why_waiting(row.id)):
        message.notes.append(f"it is waiting to go on: {stall}")
    return message, best


def list_experiments(
    backend: Backend, request: calls.ListExperimentsRequest
) -> calls.ListExperimentsResponse:
    """ListExperiments: a page of the experiments that match, the newest first."""
    check_choice("status", request.status, _STATUSES)
    search = checked_text("search", request.search)
    check_labels(request.labels)
    page = Page(request, key_format="q")
    after_id = page.after[0] if page.after else None
    with backend.database.read() as connection:
        world_id = find_world(connection, request.world) if request.world else None
        wanted = experiments.Filter(world_id, request.name, request.labels, search, request.status)
        fetched = experiments.newest(connection, wanted, page.limit, after_id)
        rows, token = page.cut(fetched, lambda row: (row.id,))
        found = [experiment_message(connection, row) for row in rows]
        names = worlds.names_of(connection, list({row.world_id for row in rows}))
        response = calls.ListExperimentsResponse(
            experiments=found,
            next_page_token=token,
            world_names={world: known_as[0] for world, known_as in names.items() if known_as},
        )
        if not request.page_token:
            response.total_size = experiments.count(connection, wanted) if token else len(rows)
    return response


def cancel_experiment(backend: Backend, request: calls.CancelExperimentRequest) -> Experiment:
    """CancelExperiment: stop the runs that haven't ended. The answer waits for no scoring."""
    with backend.database.write() as connection:
        experiment_id = find_experiment(connection, request.experiment).id
        experiments.cancel(connection, experiment_id)
        chore = Chore([experiment_id])
        chore.advance(connection)
    backend.scheduler.forget(experiment_id)
    backend.scheduler.chores.finish_or_leave(chore)
    log.info("experiment %d: cancelled", experiment_id)
    message, _ = _as_stored(backend, str(experiment_id))
    return message


def delete_experiment(backend: Backend, request: calls.DeleteExperimentRequest) -> Empty:
    """DeleteExperiment: remove it with its runs and their snapshots."""
    with backend.database.write() as connection:
        experiment_id = find_experiment(connection, request.experiment).id
        experiments.delete(connection, experiment_id)
        chore = Chore([experiment_id])
        chore.advance(connection)
    backend.scheduler.forget(experiment_id)
    backend.scheduler.chores.finish_or_leave(chore)
    backend.database.release_space()
    log.info("experiment %d: deleted", experiment_id)
    return Empty()
