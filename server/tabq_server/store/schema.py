"""The schema. A change here needs the same change in migrations/versions."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, LargeBinary, Text

from tabq_server.store.column_types import JsonText, Packed

Row = sa.Row[*tuple[Any, ...]]
QUEUED, RUNNING, SUCCEEDED, FAILED, CANCELLED = STATUSES = (
    "queued", "running", "succeeded", "failed", "cancelled",
)  # fmt: skip
# An experiment has one of these while all its runs are being changed: see chores.py.
QUEUEING, CANCELLING, DELETING = "queueing", "cancelling", "deleting"


Id = BigInteger().with_variant(Integer, "sqlite")  # SQLite's 64-bit row id is called INTEGER
metadata = sa.MetaData()
# Conditions on runs. A query must spell one just so, or it won't use the index of those runs.
IS_RUNNING = sa.text("status = 'running'")
IS_UNFINISHED = sa.text("status IN ('queued', 'running')")


def _part_of(table: str, **options: Any) -> Column[Any]:
    owner = ForeignKey(f"{table}s.id", ondelete="CASCADE")
    return Column(f"{table}_id", owner, nullable=False, **options)


def _index_of_some(name: str, condition: sa.TextClause, *columns: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=condition, postgresql_where=condition)


worlds = sa.Table(
    "worlds",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created", Double, nullable=False, index=True),  # seconds since 1970, as all times are
    Column("description", JsonText, nullable=False),
    Column("labels", Packed, nullable=False),
    Column("acting", Packed, nullable=False),  # a byte for each state: whether it has an action
    Column("deleting", Boolean),  # true while it is hidden, until its experiments have gone
)

world_arrays = sa.Table(
    "world_arrays",
    metadata,
    _part_of("world", primary_key=True),
    Column("name", Text, primary_key=True),
    Column("data", Packed, nullable=False),
)

world_names = sa.Table(
    "world_names",
    metadata,
    Column("name", Text, primary_key=True),
    _part_of("world", index=True),
    Column("named", Double, nullable=False),
    Column("earlier_id", Text),  # the last world with experiments that the name has moved from
)

experiments = sa.Table(
    "experiments",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("world", index=True),
    Column("request_id", Text, unique=True),
    Column("name", Text, nullable=False, index=True),
    Column("seed", BigInteger, nullable=False),
    Column("swept", JsonText, nullable=False),
    Column("from_run", BigInteger),
    Column("status", Text, nullable=False, index=True),
    Column("owner", BigInteger),  # the process that trains it, for as long as it holds its lock
    Column("run_count", Integer, nullable=False),
    Column("succeeded_count", Integer, nullable=False, default=0),
    Column("failed_count", Integer, nullable=False, default=0),
    Column("steps", BigInteger, nullable=False, default=0),  # of the runs that have ended
    Column("live_steps", BigInteger, nullable=False, default=0),  # of those under way
    Column("live_runs", Double, nullable=False, default=0),  # their shares done, summed
    Column("created", Double, nullable=False),
    Column("ended", Double),
    Column("lease_end", Double),  # only where a user's own workers train it: see leases.py
    Column("lease_reports", BigInteger),  # how many have been stored under that lease
    sqlite_autoincrement=True,
)

labels = sa.Table(
    "labels",
    metadata,
    _part_of("experiment", primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# A copy of what an experiment started from, so that it outlives the run that it continues.
origins = sa.Table(
    "origins",
    metadata,
    _part_of("experiment", primary_key=True),
    Column("algorithm", Text),
    Column("seed", BigInteger),
    Column("q", Packed, nullable=False),
    Column("curve", Packed, nullable=False),
    Column("arrays", Packed, nullable=False),
)

settings = sa.Table(
    "settings",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("experiment", index=True),
    Column("resolved", JsonText, nullable=False),
    Column("chosen", JsonText),  # those that the user gave; NULL if stored by version 0.1.0
    sqlite_autoincrement=True,
)

runs = sa.Table(
    "runs",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("world"),
    _part_of("experiment"),
    _part_of("setting"),
    Column("seed", BigInteger, nullable=False),
    Column("status", Text, nullable=False),
    Column("rank", LargeBinary, nullable=False),  # see ranking.py
    Column("version", Text),
    Column("episodes", BigInteger),
    Column("steps", BigInteger),
    Column("stop_reason", Text),
    Column("training_reward", Double),
    Column("saw_reward", Boolean),
    Column("total_reward", Double),
    Column("success_rate", Double),
    Column("mean_steps", Double),
    Column("value", Double),
    Column("gap", Double),
    Column("optimal", Boolean),
    Column("loops", Boolean),
    Column("margin", Double),
    Column("mistake_count", Integer),
    Column("hides_goal", Boolean),
    Column("average_reward", Double),
    Column("value_error", Double),
    Column("shortfall", Double),
    Column("better_discount", Double),
    Column("better_reward", Double),
    Column("ranking_reward", Double),
    Column("ranking_margin", Double),
    Column("gain_margin", Double),
    Column("thin_share", Double),
    Column("at_face_value", Boolean),
    Column("answer_steps", BigInteger),
    Column("still_rising", Boolean),
    Column("saw_ending", Boolean),
    sa.Index("runs_by_rank", "rank", "id"),  # or each page of all the runs would sort them all
    sa.Index("runs_by_world", "world_id", "rank", "id"),
    sa.Index("runs_by_experiment", "experiment_id", "rank", "id"),
    sa.Index("runs_by_setting", "setting_id", "id"),
    _index_of_some("running_runs", IS_RUNNING, "experiment_id"),
    _index_of_some("unfinished_runs", IS_UNFINISHED, "experiment_id", "seed", "id"),
    sqlite_autoincrement=True,
)

snapshots = sa.Table(
    "snapshots",
    metadata,
    _part_of("run", primary_key=True),
    Column("steps", BigInteger, primary_key=True),
    Column("episode", BigInteger, nullable=False),
    Column("total_reward", Double),
    Column("q", Packed, nullable=False),
    Column("gap", Double),
)

# Each run's latest. Once the run has ended, its Q is in its last snapshot and not here.
checkpoints = sa.Table(
    "checkpoints",
    metadata,
    _part_of("run", primary_key=True),
    Column("steps", BigInteger, nullable=False),
    Column("episodes", BigInteger, nullable=False),  # those completed, which the curve covers
    Column("curve", Packed, nullable=False),
    Column("arrays", Packed, nullable=False),
    Column("q", Packed),
)
