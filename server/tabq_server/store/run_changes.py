"""Queueing, cancelling and deleting an experiment's runs, a bounded piece at a time.

Each piece finds out from the store what is left to do. So any process can take the next one, also
after a crash.
"""

from collections import deque
from itertools import islice

import sqlalchemy as sa

from tabq_server.store import worlds
from tabq_server.store.ranking import UNRANKED
from tabq_server.store.schema import (
    CANCELLED,
    CANCELLING,
    DELETING,
    QUEUED,
    QUEUEING,
    RUNNING,
    Row,
    experiments,
    runs,
    settings,
    snapshots,
)

_NEW_RUNS, _RUNS, _SNAPSHOTS, _SNAPSHOT_BYTES = 2_000, 250, 1_000, 2**24  # the most in a piece
_PAST_EVERY_RUN = 2**62


def _queueing_runs() -> sa.Insert:
    """Some settings times some seeds, made by the database: far quicker than sending the rows."""
    first = sa.cast(sa.bindparam("first_seed"), sa.BigInteger).label("seed")
    seeds = sa.select(first).cte("seeds", recursive=True, nesting=True)
    seeds = seeds.union_all(
        sa.select(seeds.c.seed + 1).where(seeds.c.seed < sa.bindparam("last_seed"))
    )
    constants = sa.bindparam("world", type_=sa.Text), sa.literal(QUEUED), sa.literal(UNRANKED)
    rows = (
        sa.select(settings.c.experiment_id, settings.c.id, seeds.c.seed, *constants)
        .join(seeds, sa.true())
        .where(settings.c.experiment_id == sa.bindparam("experiment"))
        .where(settings.c.id.between(sa.bindparam("first_setting"), sa.bindparam("last_setting")))
        .order_by(settings.c.id, seeds.c.seed)
    )
    return runs.insert().from_select(
        ["experiment_id", "setting_id", "seed", "world_id", "status", "rank"], rows
    )


_QUEUE_RUNS = _queueing_runs()
_OF_SETTING = runs.c.setting_id == sa.bindparam("setting")
_SETTING_IDS = (
    sa.select(settings.c.id)
    .where(settings.c.experiment_id == sa.bindparam("id"))
    .order_by(settings.c.id)
)
_LAST_SEED = sa.select(runs.c.seed).where(_OF_SETTING).order_by(runs.c.id.desc()).limit(1)
_LATER_RUNS = _OF_SETTING & (runs.c.id > sa.bindparam("after"))
_LAST_RUN_OF_PIECE = (
    sa.select(runs.c.id)
    .where(_LATER_RUNS)
    .order_by(runs.c.id)
    .offset(sa.bindparam("skip"))
    .limit(1)
)
_THESE_RUNS = _LATER_RUNS & (runs.c.id <= sa.bindparam("last"))
_CANCEL_RUNS = (
    runs.update().where(_THESE_RUNS, runs.c.status.in_([QUEUED, RUNNING])).values(status=CANCELLED)
)
_DROP_RUNS = runs.delete().where(_THESE_RUNS)  # and with them their snapshots and checkpoints
_THEIR_SNAPSHOTS = (
    sa.select(snapshots.c.run_id, snapshots.c.steps, sa.func.length(snapshots.c.q).label("size"))
    .where(snapshots.c.run_id.in_(sa.select(runs.c.id).where(_THESE_RUNS)))
    .order_by(snapshots.c.run_id, snapshots.c.steps)
)
_LARGEST_SNAPSHOT = sa.select(
    sa.func.max(_THEIR_SNAPSHOTS.limit(sa.bindparam("limit")).subquery().c.size)
)
_FIRST_SNAPSHOT_KEPT = _THEIR_SNAPSHOTS.offset(sa.bindparam("skip")).limit(1)
_DROP_EARLIER_SNAPSHOTS = snapshots.delete().where(
    snapshots.c.run_id == sa.bindparam("run"), snapshots.c.steps < sa.bindparam("before")
)
_THE_EXPERIMENT = experiments.c.id == sa.bindparam("experiment")
_SET_STATUS = experiments.update().where(_THE_EXPERIMENT)
_DROP_EXPERIMENT = experiments.delete().where(_THE_EXPERIMENT)
_LATER_STATUS = {QUEUEING: RUNNING, CANCELLING: CANCELLED}


class RunChange:
    """The change that an experiment's status calls for, and how far it has come."""

    def __init__(self, connection: sa.Connection, experiment: Row) -> None:
        self.experiment = experiment
        setting_ids = connection.scalars(_SETTING_IDS, {"id": experiment.id}).all()
        self._seed_count = experiment.run_count // len(setting_ids)
        self._to_queue: deque[int] = deque()  # the settings that may lack runs
        self._to_change: deque[int] = deque()  # those with runs to cancel or delete
        self._last_run = 0  # that is changed, of the first of those settings
        if experiment.status == QUEUEING:
            self._to_queue.extend(setting_ids)
        else:
            self._to_change.extend(setting_ids)
        # One that was cancelled while it was being queued still gets all the runs that it counts.
        if experiment.status == CANCELLING and self._missing_seeds(connection, setting_ids[-1]):
            self._to_queue.extend(setting_ids)

    def is_for(self, experiment: Row) -> bool:
        """Whether it is this experiment's, and its status still calls for it."""
        return (experiment.id, experiment.status) == (self.experiment.id, self.experiment.status)

    def do_a_piece(self, connection: sa.Connection) -> bool:
        """True if that was the last, and the experiment has its new status."""
        status, key = self.experiment.status, {"experiment": self.experiment.id}
        if self._to_queue:
            self._queue(connection)
        elif status == CANCELLING:
            self._cancel(connection)
        else:
            self._delete(connection)
        if self._to_queue or self._to_change:
            return False
        if status == DELETING:
            connection.execute(_DROP_EXPERIMENT, key)
            worlds.drop_if_due(connection, self.experiment.world_id)
        else:
            connection.execute(_SET_STATUS, {**key, "status": _LATER_STATUS[status]})
        return True

    def _missing_seeds(self, connection: sa.Connection, setting_id: int) -> range:
        last_seed = connection.scalar(_LAST_SEED, {"setting": setting_id})
        first_missing = self.experiment.seed if last_seed is None else last_seed + 1
        return range(first_missing, self.experiment.seed + self._seed_count)

    def _queue(self, connection: sa.Connection) -> None:
        """Add some seeds of the first setting or, if they are few, all those of several."""
        missing = self._missing_seeds(connection, self._to_queue[0])
        if not missing:  # they were added before, or by another process
            self._to_queue.popleft()
            return
        seeds = missing[:_NEW_RUNS]
        takes_every_seed = len(seeds) == self._seed_count
        chosen = list(islice(self._to_queue, _NEW_RUNS // len(seeds) if takes_every_seed else 1))
        piece = {"experiment": self.experiment.id, "world": self.experiment.world_id}
        piece |= {"first_setting": chosen[0], "last_setting": chosen[-1]}
        connection.execute(_QUEUE_RUNS, piece | {"first_seed": seeds[0], "last_seed": seeds[-1]})
        if seeds == missing:
            for _ in chosen:
                self._to_queue.popleft()

    def _cancel(self, connection: sa.Connection) -> None:
        these = self._next_runs(connection)
        connection.execute(_CANCEL_RUNS, these)
        self._pass_over(these["last"])

    def _delete(self, connection: sa.Connection) -> None:
        """Some runs or, where their snapshots are too many for a piece, the first of those."""
        these = self._next_runs(connection)
        largest = connection.scalar(_LARGEST_SNAPSHOT, these | {"limit": _SNAPSHOTS}) or 1
        most = min(max(_SNAPSHOT_BYTES // largest, 1), _SNAPSHOTS)
        if kept := connection.execute(_FIRST_SNAPSHOT_KEPT, these | {"skip": most}).first():
            connection.execute(_DROP_RUNS, these | {"last": kept.run_id - 1})
            connection.execute(_DROP_EARLIER_SNAPSHOTS, {"run": kept.run_id, "before": kept.steps})
        else:
            connection.execute(_DROP_RUNS, these)
            self._pass_over(these["last"])

    def _next_runs(self, connection: sa.Connection) -> dict[str, int]:
        """As a range, since fetching each id would wait for Python's lock while others compute."""
        later = {"setting": self._to_change[0], "after": self._last_run}
        last = connection.scalar(_LAST_RUN_OF_PIECE, later | {"skip": _RUNS - 1})
        return later | {"last": last or _PAST_EVERY_RUN}

    def _pass_over(self, last_run: int) -> None:
        self._last_run = last_run
        if last_run == _PAST_EVERY_RUN:
            self._to_change.popleft()
            self._last_run = 0
