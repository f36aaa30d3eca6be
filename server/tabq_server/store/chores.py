"""Changes to all of an experiment's runs, in short transactions that let other writers between.

A call begins one by giving the experiment a status that says what is due, and from then on it is
sure to be finished: by that call or, if its caller leaves or its process dies, by any scheduler.
"""

import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

import sqlalchemy as sa

from tabq_engine.errors import Error, Unavailable
from tabq_engine.turns import Stopped, holding, hurrying, resting, stop_if_unwanted
from tabq_server.store.database import Database
from tabq_server.store.run_changes import RunChange
from tabq_server.store.schema import CANCELLING, DELETING, QUEUEING, experiments

_TRANSACTION_SECONDS = 0.005  # after which a transaction takes no further piece
_PAUSE_SECONDS = 0.002  # between transactions, since no lock of the databases is fair

_IS_DUE = experiments.c.status.in_([QUEUEING, CANCELLING, DELETING])
_ALL_DUE = sa.select(experiments.c.id).where(_IS_DUE)
_IF_DUE = sa.select(experiments).where(experiments.c.id == sa.bindparam("id"), _IS_DUE)


class Chore:
    """What is due for some experiments. Most are done within the transaction that begins them."""

    def __init__(self, experiment_ids: Iterable[int]) -> None:
        self.left = deque(experiment_ids)
        self._change: RunChange | None = None

    def advance(self, connection: sa.Connection) -> None:
        """Do one piece, and more while there is time."""
        deadline = time.monotonic() + _TRANSACTION_SECONDS
        while self.left:
            change = self._next_change(connection)
            if change is None or change.do_a_piece(connection):
                self.left.popleft()
            if time.monotonic() > deadline:
                break

    def _next_change(self, connection: sa.Connection) -> RunChange | None:
        """Since the last piece, the experiment may have been finished, cancelled or deleted."""
        experiment = connection.execute(_IF_DUE, {"id": self.left[0]}).first()
        if experiment is None:
            return None
        if self._change is None or not self._change.is_for(experiment):
            self._change = RunChange(connection, experiment)
        return self._change


class Chores:
    """Finishes chores, one transaction at a time however many there are."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._writing = threading.Lock()
        self._in_hand: set[int] = set()
        self.stalled: dict[int, Error] = {}  # why a chore last failed, as on a full disk

    def finish_or_leave(self, chore: Chore) -> bool:
        """Do the rest of a call's chore or, if the call is stopped, leave it to a scheduler.

        The call has taken effect either way, so its caller must not be told to ask again.
        Returns whether it was finished.
        """
        with suppress(Stopped, Unavailable):
            self._finish(chore)
            return True
        return False

    def _finish(self, chore: Chore) -> None:
        experiment_ids = set(chore.left)
        self._in_hand |= experiment_ids
        try:
            while chore.left:
                with resting():
                    self._database.catch_up()
                    time.sleep(_PAUSE_SECONDS)
                    stop_if_unwanted()
                    with holding(self._writing), self._database.write() as connection, hurrying():
                        chore.advance(connection)
                for experiment_id in experiment_ids:
                    self.stalled.pop(experiment_id, None)
        except Error as error:
            self.stalled |= dict.fromkeys(experiment_ids, error)
            raise
        finally:
            self._in_hand -= experiment_ids

    def finish_abandoned(self) -> None:
        """Do those that no call in this process is doing."""
        with self._database.read() as connection:
            due = set(connection.scalars(_ALL_DUE))
        for finished_elsewhere in set(self.stalled) - due:
            self.stalled.pop(finished_elsewhere, None)
        if abandoned := due - self._in_hand:
            self._finish(Chore(sorted(abandoned)))
            self._database.release_space()
