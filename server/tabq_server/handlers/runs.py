"""The calls that read runs and what they left."""

import numpy as np

from tabq_engine.errors import NotFound
from tabq_engine.learning.checkpoints import read_q_table
from tabq_engine.mdp import greedy
from tabq_engine.scoring.exact import FRESH_SEED
from tabq_engine.settings import SETTINGS, checked
from tabq_engine.wording import quoted
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.policies_pb2 import QTable
from tabq_proto.v1.runs_pb2 import Run, Snapshot
from tabq_server.experiments.verdicts import score_verdict
from tabq_server.handlers import simulators
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.chunks import q_table_chunks
from tabq_server.handlers.explanations import explainable_episodes
from tabq_server.handlers.fields import check_choice, optional
from tabq_server.handlers.lookups import (
    as_model,
    find_experiment,
    find_run,
    find_snapshot,
    find_world,
)
from tabq_server.handlers.messages import run_columns, run_message, run_messages
from tabq_server.handlers.paging import Page
from tabq_server.store import experiments, runs, worlds
from tabq_server.store.database import Connection
from tabq_server.store.ranking import RANK_BYTES
from tabq_server.store.schema import STATUSES, SUCCEEDED, Row
from tabq_server.worlds.pictures import picture_of
from tabq_server.worlds.simulator_world import SimulatorWorld


def get_run(backend: Backend, request: calls.GetRunRequest) -> Run:
    """GetRun: one run, by its id."""
    with backend.database.read() as connection:
        return run_message(connection, find_run(connection, request.run))


def get_best_run(backend: Backend, request: calls.GetBestRunRequest) -> Run:
    """GetBestRun: a world's best run, over all its experiments."""
    with backend.database.read() as connection:
        winner = find_best_run(connection, request.world)
        best = run_message(connection, winner)
    best.MergeFrom(scored_afresh(backend, winner))
    return best


def find_best_run(connection: Connection, world: str) -> Row:
    """By the world's id or name."""
    if best := runs.best_on_world(connection, find_world(connection, world)):
        return best
    raise _no_best_run(connection, world)


def _no_best_run(connection: Connection, name: str) -> NotFound:
    """The error for a world with no result, which says where its name's earlier winner is."""
    message = f"no run on {quoted(name)} has succeeded yet; train it first"
    earlier = worlds.earlier_world(connection, name)
    if winner := runs.best_on_world(connection, earlier) if earlier else None:
        message += (
            f". The name has moved: its earlier winner is run {winner.id}, on world {earlier}"
        )
    return NotFound(message)


def scored_afresh(backend: Backend, winner: Row) -> Run:
    """The fields that change once a run has won, which can take long to work out.

    The highest of many sampled scores is partly luck, so a winner that was picked on sampled scores
    is scored again on fresh samples.
    """
    if winner.margin is None or winner.ranking_reward is not None:
        return Run()
    return backend.fresh_scores.get(winner.id, lambda: _scored_again(backend, winner.id))


def _scored_again(backend: Backend, run_id: int) -> Run:
    with backend.database.read() as connection:
        run = find_run(connection, run_id)
        snapshot = find_snapshot(connection, run, None)
        discount = runs.context(connection, run.setting_id).resolved["discount"]
    world = as_model(backend.worlds.load(run.world_id))
    model = world.environment
    q = read_q_table(snapshot.q, model.n_actions)
    [score] = model.score_tables(q[None], discount, FRESH_SEED)
    return Run(
        total_reward=score.total_reward,
        success_rate=score.success_rate,
        mean_steps=score.mean_steps,
        margin=score.margin,
        verdict=score_verdict(score, discount, world.describe_aim()),
    )


def list_runs(backend: Backend, request: calls.ListRunsRequest) -> calls.ListRunsResponse:
    """ListRuns: a page of the runs that match, and on the first page how many do."""
    order = request.order_by or "best"
    check_choice("order_by", order, runs.ORDERS)
    check_choice("status", request.status, STATUSES)
    page = Page(request, key_format=f"{RANK_BYTES + 1}pq")  # a rank's bytes and an id
    with backend.database.read() as connection:
        wanted = runs.Filter(
            find_world(connection, request.world) if request.world else None,
            find_experiment(connection, request.experiment).id if request.experiment else None,
            request.status,
            {name: checked(name, value) for name, value in to_dict(request.settings).items()},
        )
        fetched = runs.page(connection, wanted, order, page.after, page.limit)
        rows, token = page.cut(fetched, lambda row: (row.rank, row.id))
        total = None
        if not request.page_token:
            total = runs.count(connection, wanted, order) if token else len(rows)
        response = calls.ListRunsResponse(next_page_token=token, total_size=total)
        if request.in_columns:
            columns, shared = run_columns(connection, rows)
            response.columns.CopyFrom(columns)
            response.shared.extend(shared)
        else:
            response.runs.extend(run_messages(connection, rows))
            swept = experiments.swept_in(connection, {row.experiment_id for row in rows})
            response.swept.extend(name for name in SETTINGS if name in swept)
    return response


def list_snapshots(
    backend: Backend, request: calls.ListSnapshotsRequest
) -> calls.ListSnapshotsResponse:
    """ListSnapshots: a page of a run's snapshots, without their values."""
    page = Page(request, key_format="q")
    after_steps = page.after[0] if page.after else -1
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        fetched = runs.snapshot_page(connection, run.id, after_steps, page.limit)
        episodes = explainable_episodes(connection, run)
    rows, token = page.cut(fetched, lambda row: (row.steps,))
    found = [Snapshot(**row._asdict(), is_best=row.steps == run.answer_steps) for row in rows]
    response = calls.ListSnapshotsResponse(snapshots=found, next_page_token=token)
    if episodes:
        response.first_to_explain, response.last_to_explain = episodes[0], episodes[-1]
    return response


def get_q_table(backend: Backend, request: calls.GetQTableRequest) -> list[QTable]:
    """GetQTable: a snapshot's values with its greedy policy, in chunks."""
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        snapshot = find_snapshot(
            connection, run, optional(request, "episode"), optional(request, "steps")
        )
        description = worlds.describe(connection, run.world_id).description
        # A model's table needs only the labels, and loading a large model is slow.
        world = None if description["kind"] == "model" else backend.worlds.load(run.world_id)
        if isinstance(world, SimulatorWorld):
            table = simulators.stored_table(connection, world, run, snapshot)
            return _scored(simulators.table_chunks(world, table, request.omit_cells), run, snapshot)
        labels = worlds.load_labels(connection, run.world_id)
        has_actions = worlds.load_acting(connection, run.world_id)
    counts = world.counts() if world else None
    q = read_q_table(snapshot.q, len(labels.actions))
    policy = np.where(has_actions, greedy(q), -1)
    chunks = q_table_chunks(run.world_id, labels, q, policy, request.omit_cells, counts)
    picture = picture_of(
        labels, description, lambda: as_model(backend.worlds.load(run.world_id)).mdp
    )
    chunks[0].picture.CopyFrom(picture)
    if snapshot.steps == run.steps and run.value_error is not None:
        chunks[0].value_error = run.value_error
    return _scored(chunks, run, snapshot)


def _scored(chunks: list[QTable], run: Row, snapshot: Row) -> list[QTable]:
    """With the run's own score if this is the table that it answers with."""
    answer_steps = run.steps if run.answer_steps is None else run.answer_steps
    if run.status == SUCCEEDED and snapshot.steps == answer_steps:
        chunks[0].MergeFrom(QTable(run=run.id, total_reward=run.total_reward, margin=run.margin))
    else:
        chunks[0].MergeFrom(QTable(run=run.id, total_reward=snapshot.total_reward))
    return chunks
