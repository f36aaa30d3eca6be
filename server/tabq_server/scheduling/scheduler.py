"""The threads that train this process's experiments, and the one that looks for orphans.

An experiment has one owner, a process that holds a lock for as long as it lives. Others take
over only once that lock is free, and the store accepts results from the present owner alone.
"""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from tabq_engine.errors import Error, NotPossible
from tabq_server.scheduling.executors import Executor
from tabq_server.scheduling.journal import log_endings
from tabq_server.scheduling.round_robin import Entry, Turns
from tabq_server.store import queue
from tabq_server.store.database import Database
from tabq_server.store.queue import Report, Standing
from tabq_server.store.world_cache import Catalog

if TYPE_CHECKING:
    from tabq_server.scheduling.batches import Batch
    from tabq_server.scheduling.executors import Sliced
    from tabq_server.scheduling.job import Job

log = logging.getLogger(__name__)
_LOOK_SECONDS, _PROGRESS_SECONDS, _STOP_SECONDS = 1.0, 0.5, 1.0


class Scheduler:
    def __init__(self, database: Database, catalog: Catalog, executor: Executor) -> None:
        self.owner = secrets.randbits(62)
        self.stalled: dict[int, Error] = {}  # experiments that wait for a disk or a cluster
        self._database, self._catalog, self._executor = database, catalog, executor
        self._on_change: Callable[[int], object] = lambda _: None
        self._turns, self._stopping = Turns(), threading.Event()
        self._threads: list[threading.Thread] = []  # the lookout, then the drivers
        self._slots = 1

    def start(self, on_change: Callable[[int], object]) -> None:
        self._on_change = on_change
        self._database.hold(self.owner)
        self._spawn(self._look_out)
        self._match_slots()

    def stop(self) -> None:
        """Unfinished runs stay in the store, for the next process to take over."""
        self._stopping.set()
        self._turns.close()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def submit(self, experiment_id: int) -> None:
        self._turns.add(experiment_id)

    def forget(self, experiment_id: int) -> None:
        self._turns.remove(experiment_id)
        self._on_change(experiment_id)

    def _spawn(self, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=work, name=f"tabq{work.__name__}", daemon=True)
        thread.start()
        self._threads.append(thread)

    # The lookout

    def _look_out(self) -> None:
        while not self._stopping.wait(_LOOK_SECONDS):
            for chore in (self._match_store, self._match_slots):
                try:
                    chore()
                except Exception as error:
                    log.warning("%s", error, exc_info=not isinstance(error, Error))

    def _match_slots(self) -> None:
        """One driver more than the slots, so that storing a report overlaps with training.

        Each driver waits for its own report to be stored, which bounds the memory in use.
        """
        self._slots = self._executor.slots()
        while len(self._threads[1:]) <= self._slots:
            self._spawn(self._drive)

    def _match_store(self) -> None:
        """Let go of what was ended or taken elsewhere, and take on what nobody is training."""
        self._database.hold(self.owner)
        # Noted before the store is read, so that the store has them all.
        training, stalled = self._turns.experiment_ids(), set(self.stalled)
        with self._database.read() as connection:
            owners: dict[int, int] = {row.id: row.owner for row in queue.owners(connection)}
        for experiment_id in training | stalled:
            if owners.get(experiment_id) != self.owner:
                self.stalled.pop(experiment_id, None)
                self.forget(experiment_id)
        alive = set(filter(self._database.is_held, set(owners.values()) - {self.owner}))
        for experiment_id, owner in owners.items():
            if experiment_id not in training and owner not in alive:
                self._adopt(experiment_id, owner)

    def _adopt(self, experiment_id: int, owner: int) -> None:
        with self._database.write() as connection:
            # One that was stored a moment ago may have been submitted meanwhile.
            idle = experiment_id not in self._turns and not self._stopping.is_set()
            taken = idle and queue.take_over(connection, experiment_id, owner, self.owner)
        if taken:
            log.info("experiment %d: resumed", experiment_id)
            self.submit(experiment_id)

    # The drivers

    def _drive(self) -> None:
        while entry := self._turns.next():
            try:
                self._take_turn(entry)
            except Exception as error:
                if self._turns.is_current(entry):
                    self._set_back(entry.experiment_id, error)

    def _set_back(self, experiment_id: int, error: Exception) -> None:
        """The lookout will find it idle, and start it again from its checkpoints."""
        if not isinstance(error, Error):
            log.error("experiment %d: interrupted", experiment_id, exc_info=error)
            error = NotPossible(f"the server failed ({type(error).__name__}); see its log")
        log.warning("experiment %d: waiting: %s", experiment_id, error)
        self.stalled[experiment_id] = error
        self.forget(experiment_id)

    def _take_turn(self, entry: Entry) -> None:
        """Train for a slice's time: part of one long batch, or several short ones."""
        job, report, rest = self._job_of(entry), Report(), None
        deadline = time.monotonic() + self._executor.slice_seconds
        while self._turns.is_current(entry) and (batch := job.take(self._slots)):
            self._turns.offer(entry)  # another driver may take the next batch
            produced, rest = self._train(job, batch)
            job.progress(batch.key, rest)
            report.extend(produced)
            if rest or time.monotonic() > deadline:
                break
        if not report.standings:
            return
        is_only_progress = rest and not (report.snapshots or report.states)
        if not is_only_progress or time.monotonic() > entry.stored_at + _PROGRESS_SECONDS:
            self._store(entry, report, job.live())
        if rest:
            job.put_back(rest)
        self._turns.offer(entry)

    def _job_of(self, entry: Entry) -> "Job":
        from tabq_server.scheduling.job import Job  # loads numba, which queries don't need

        with entry.loading:
            entry.job = entry.job or Job(self._database, self._catalog, entry.experiment_id)
        return entry.job

    def _train(self, job: "Job", batch: "Batch") -> "Sliced":
        try:
            return self._executor.run(job.world_id, job.problem, batch)
        except Error:
            raise
        except Exception:
            log.exception("runs %d to %d: failed", batch.run_ids[0], batch.run_ids[-1])
            failed = [Standing(run, 0, 0, "error") for run in batch.run_ids.tolist()]
            return Report(standings=failed), None

    def _store(self, entry: Entry, report: Report, live: tuple[int, float]) -> None:
        experiment_id = entry.experiment_id
        with self._database.write() as connection:
            if not self._turns.is_current(entry):
                return
            wanted = queue.record(connection, experiment_id, self.owner, report, live)
        entry.stored_at = time.monotonic()
        self.stalled.pop(experiment_id, None)
        log_endings(experiment_id, report.standings)
        (self._on_change if wanted else self.forget)(experiment_id)
