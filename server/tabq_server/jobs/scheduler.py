"""Which experiment trains next. They take turns a slice at a time, so none waits behind another.

An experiment has one owner, a process that holds a lock for as long as it lives. Others take
over only once that lock is free, and the store accepts results from the present owner alone.
"""

import logging
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tabq_server.errors import Refusal
from tabq_server.jobs.catalog import Catalog
from tabq_server.jobs.executors import Executor
from tabq_server.store import queue
from tabq_server.store.database import Database
from tabq_server.store.queue import Report, Standing

if TYPE_CHECKING:
    from tabq_server.jobs.batches import Batch
    from tabq_server.jobs.job import Job

log = logging.getLogger(__name__)
_MOST_AT_ONCE = 64  # experiments with batches in memory
_LOOK_SECONDS, _PROGRESS_SECONDS = 1.0, 0.5


@dataclass(eq=False)
class _Entry:
    experiment_id: int
    job: "Job | None" = None
    loading: threading.Lock = field(default_factory=threading.Lock)
    recorded_at: float = 0.0


class Scheduler:
    def __init__(self, database: Database, catalog: Catalog, executor: Executor) -> None:
        self.owner = secrets.randbits(62)
        self._on_change: Callable[[int], object] = lambda _: None
        self.stalled: dict[int, Refusal] = {}  # experiments that wait for a disk or a cluster
        self._database, self._catalog, self._executor = database, catalog, executor
        self._entries: dict[int, _Entry] = {}  # the oldest first
        self._turns: deque[_Entry] = deque()  # those that may have a batch to take
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._drivers: list[threading.Thread] = []
        self._slots = 1

    def start(self, on_change: Callable[[int], object]) -> None:
        self._on_change = on_change
        self._database.hold(self.owner)
        self._match_slots()
        threading.Thread(target=self._look_after, name="tabq-lookout", daemon=True).start()

    def stop(self) -> None:
        """Unfinished runs stay in the store, for the next process to take over."""
        self._stopping.set()
        with self._changed:
            self._changed.notify_all()
        deadline = time.monotonic() + 1
        for driver in self._drivers:
            driver.join(max(0, deadline - time.monotonic()))
        self._executor.close()

    def submit(self, experiment_id: int) -> None:
        with self._changed:
            if experiment_id not in self._entries:
                self._entries[experiment_id] = entry = _Entry(experiment_id)
                if len(self._entries) <= _MOST_AT_ONCE:
                    self._offer(entry)

    def forget(self, experiment_id: int) -> None:
        with self._changed:
            if self._entries.pop(experiment_id, None):
                for entry in list(self._entries.values())[:_MOST_AT_ONCE]:
                    self._offer(entry)
        self._on_change(experiment_id)

    def _offer(self, entry: _Entry) -> None:
        with self._changed:
            if self._is_current(entry) and entry not in self._turns:
                self._turns.append(entry)
                self._changed.notify()

    def _is_current(self, entry: _Entry) -> bool:
        return self._entries.get(entry.experiment_id) is entry and not self._stopping.is_set()

    def _look_after(self) -> None:
        while not self._stopping.wait(_LOOK_SECONDS):
            try:
                self._database.hold(self.owner)
                self._match_slots()
                self._adopt_orphans()
            except Refusal as error:
                log.warning("%s", error)

    def _match_slots(self) -> None:
        """One driver more than the slots, so that storing a report overlaps with training.

        Each driver waits for its own report to be stored, which bounds the memory in use.
        """
        self._slots = self._executor.slots()
        while len(self._drivers) <= self._slots:
            self._drivers.append(
                threading.Thread(target=self._drive, name="tabq-driver", daemon=True)
            )
            self._drivers[-1].start()

    def _adopt_orphans(self) -> None:
        with self._database.read() as connection:
            unfinished = queue.owners(connection)
        for experiment_id, owner in unfinished:
            ours = owner == self.owner
            if experiment_id in self._entries or (not ours and self._database.is_held(owner)):
                continue
            with self._database.write() as connection:
                # One that was stored a moment ago may have been submitted meanwhile.
                idle = experiment_id not in self._entries and not self._stopping.is_set()
                taken = idle and queue.take_over(connection, experiment_id, owner, self.owner)
            if taken:
                log.info("experiment %d: resumed", experiment_id)
                self.submit(experiment_id)

    def _drive(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._turns or self._stopping.is_set())
                if self._stopping.is_set():
                    return
                entry = self._turns.popleft()
            try:
                self._take_turn(entry)
            except Exception as error:
                if self._is_current(entry):
                    self._set_back(entry.experiment_id, error)

    def _set_back(self, experiment_id: int, error: Exception) -> None:
        """The lookout will find it idle, and start it again from its checkpoints."""
        expected = isinstance(error, Refusal)
        log.warning("experiment %d: waiting: %s", experiment_id, error, exc_info=not expected)
        if isinstance(error, Refusal):
            self.stalled[experiment_id] = error
        self.forget(experiment_id)

    def _take_turn(self, entry: _Entry) -> None:
        from tabq_server.jobs.job import Job  # loads numba, which queries don't need

        with entry.loading:
            job = entry.job = entry.job or Job(self._database, self._catalog, entry.experiment_id)
        report, rest = Report(), None
        deadline = time.monotonic() + self._executor.slice_seconds
        while rest is None and time.monotonic() < deadline and self._is_current(entry):
            if (batch := job.take(self._slots)) is None:
                break
            self._offer(entry)
            produced, rest = self._train(job, batch)
            job.progress(batch.key, rest)
            report.extend(produced)
        if (
            report.snapshots
            or report.states
            or not rest
            or time.monotonic() > entry.recorded_at + _PROGRESS_SECONDS
        ):
            self._record(entry, report, job.live())
        if rest:
            job.put_back(rest)
        if report.standings:
            self._offer(entry)

    def _train(self, job: "Job", batch: "Batch") -> tuple[Report, "Batch | None"]:
        try:
            return self._executor.run(job.world_id, job.problem, batch)
        except Refusal:
            raise
        except Exception:
            log.exception("runs %d to %d: failed", batch.run_ids[0], batch.run_ids[-1])
            failed = [Standing(run, 0, 0, "error") for run in batch.run_ids.tolist()]
            return Report(standings=failed), None

    def _record(self, entry: _Entry, report: Report, live: tuple[int, float]) -> None:
        if not report.standings:
            return
        with self._database.write() as connection:
            if not self._is_current(entry):
                return
            wanted = queue.record(connection, entry.experiment_id, self.owner, report, live)
        entry.recorded_at = time.monotonic()
        self.stalled.pop(entry.experiment_id, None)
        _log_endings(entry.experiment_id, report)
        if wanted:
            self._on_change(entry.experiment_id)
        else:
            self.forget(entry.experiment_id)


def _log_endings(experiment_id: int, report: Report) -> None:
    if log.isEnabledFor(logging.INFO):
        by_reason: dict[str, list[int]] = {}
        for standing in report.standings:
            if standing.stop_reason:
                by_reason.setdefault(standing.stop_reason, []).append(standing.run_id)
        for reason, run_ids in by_reason.items():
            log.info("experiment %d: runs %s ended: %s", experiment_id, _ranges(run_ids), reason)


def _ranges(numbers: list[int]) -> str:
    present = set(numbers)
    firsts = sorted(number for number in present if number - 1 not in present)
    lasts = sorted(number for number in present if number + 1 not in present)
    return ", ".join(f"{a}-{b}" if a < b else f"{a}" for a, b in zip(firsts, lasts, strict=True))
