"""The calls that read runs and what they left."""

import numpy as np

from tabq_engine.errors import InvalidInput, NotFound, NotPossible
from tabq_engine.mdp import greedy
from tabq_engine.records import read_curve, read_table
from tabq_engine.wording import quoted
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.policies_pb2 import QTable
from tabq_proto.v1.runs_pb2 import Curve, Run, Snapshot
from tabq_server.experiments.verdicts import score_verdict
from tabq_server.handlers.backend import (
    Backend,
    find_experiment,
    find_run,
    find_snapshot,
    find_world,
    optional,
)
from tabq_server.handlers.chunks import q_table_chunks
from tabq_server.handlers.messages import run_messages
from tabq_server.handlers.paging import page_of
from tabq_server.store import runs, worlds
from tabq_server.store.database import Connection
from tabq_server.store.ranking import RANK_BYTES
from tabq_server.store.schema import STATUSES, Row


def get_run(backend: Backend, request: calls.GetRunRequest) -> Run:
    with backend.database.read() as connection:
        return run_messages(connection, [find_run(connection, request.run)])[0]


def get_best_run(backend: Backend, request: calls.GetBestRunRequest) -> Run:
    with backend.database.read() as connection:
        best = best_of(backend, connection, "world_id", find_world(connection, request.world), True)
    if best is None:
        raise NotFound(f"no run on {quoted(request.world)} has succeeded yet; train it first")
    return best


def best_of(
    backend: Backend, connection: Connection, scope: str, scope_id: str | int, final: bool
) -> Run | None:
    """A winner that was picked on sampled scores is scored again, since it was picked for luck."""
    row = runs.best(connection, scope, scope_id)
    if row is None:
        return None
    [best] = run_messages(connection, [row])
    if final and row.margin is not None:
        from tabq_engine.scoring.exact import FRESH_SEED  # loads numba

        problem, discount = backend.catalog.load(row.world_id).problem, best.settings.discount
        q = read_table(find_snapshot(connection, row, None).q, problem.mdp.n_actions)
        [score] = problem.score(greedy(q)[None], discount, FRESH_SEED)
        fields = "total_reward", "success_rate", "mean_steps", "margin"
        best.MergeFrom(Run(**{name: getattr(score, name) for name in fields}))
        best.verdict = score_verdict(score, discount, best.estimated)
    return best


def list_runs(backend: Backend, request: calls.ListRunsRequest) -> calls.ListRunsResponse:
    order = request.order_by or "best"
    for field, value, choices in (
        ("order_by", order, runs.ORDERS),
        ("status", request.status, STATUSES),
    ):
        if value and value not in choices:
            raise InvalidInput(f"{field} must be one of {', '.join(choices)}, not {quoted(value)}")
    with backend.database.read() as connection:
        wanted = runs.Filter(
            find_world(connection, request.world) if request.world else None,
            find_experiment(connection, request.experiment).id if request.experiment else None,
            request.status,
            to_dict(request.settings),
        )
        rows, token = page_of(
            request,
            f"{RANK_BYTES + 1}pq",
            lambda after, limit: runs.page(connection, wanted, order, after, limit),
            lambda row: (row.rank, row.id),
        )
        total = None
        if not request.page_token:
            total = runs.count(connection, wanted, order) if token else len(rows)
        found = run_messages(connection, rows)
    return calls.ListRunsResponse(runs=found, next_page_token=token, total_size=total)


def list_snapshots(
    backend: Backend, request: calls.ListSnapshotsRequest
) -> calls.ListSnapshotsResponse:
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        rows, token = page_of(
            request,
            "q",
            lambda after, limit: runs.snapshot_page(
                connection, run.id, after[0] if after else -1, limit
            ),
            lambda row: (row.steps,),
        )
    found = [Snapshot(**row._asdict()) for row in rows]
    return calls.ListSnapshotsResponse(snapshots=found, next_page_token=token)


def get_q_table(backend: Backend, request: calls.GetQTableRequest) -> list[QTable]:
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        snapshot: Row = find_snapshot(connection, run, optional(request, "episode"))
        labels, acts = (
            worlds.load_labels(connection, run.world_id),
            worlds.load_acting(connection, run.world_id),
        )
    q = read_table(snapshot.q, len(labels.actions))
    return q_table_chunks(
        run.world_id, labels, q, np.where(acts, greedy(q), -1), request.omit_cells
    )


def get_curve(backend: Backend, request: calls.GetCurveRequest) -> Curve:
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        state = runs.state(connection, run.id)
    if state is None:
        raise NotPossible(f"run {run.id} has no curve: its status is {run.status}")
    curve = read_curve(state.curve, state.episodes)
    return Curve(**{name: column.tolist() for name, column in curve._asdict().items()})
