"""The threads that train this process's experiments, and those that take up what others left.

An experiment has one owner, a process that holds a lock for as long as it lives. Others take
over only once that lock is free, and the store accepts results from the present owner alone.
"""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tabq_engine.errors import Error, NotPossible
from tabq_engine.training.batches import Batch, Sliced
from tabq_engine.training.judge import ERROR
from tabq_engine.training.reports import Report, RunReport
from tabq_engine.turns import Activity, Stopped, holding, hurrying, resting
from tabq_server.scheduling.executors import Executor
from tabq_server.scheduling.job import Job
from tabq_server.scheduling.journal import log_endings
from tabq_server.scheduling.round_robin import Attempt, RoundRobin
from tabq_server.store import queue
from tabq_server.store.chores import Chores
from tabq_server.store.database import Database
from tabq_server.store.world_cache import WorldCache

log = logging.getLogger(__name__)
_WATCH_SECONDS, _PROGRESS_SECONDS, _STOP_SECONDS = 1.0, 0.5, 1.0


class Scheduler:
    def __init__(self, database: Database, worlds: WorldCache, executor: Executor) -> None:
        self.owner = secrets.randbits(62)
        self.stalled: dict[int, Error] = {}  # experiments that wait for a disk or a cluster
        self.chores = Chores(database)
        self._database, self._worlds, self._executor = database, worlds, executor
        self._on_change: Callable[[int], object] = lambda _: None
        self._round_robin, self._stopping = RoundRobin(executor.cores), threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self, on_change: Callable[[int], object]) -> None:
        self._on_change = on_change
        self._database.hold(self.owner)
        self._match_slots()
        self._threads += [
            _spawn(self._begin_slices),
            _spawn(self._watch, self._match_store, self._match_slots),
            _spawn(self._watch_chores),
        ]

    def stop(self) -> None:
        """Unfinished runs stay in the store, for the next process to take over."""
        self._stopping.set()
        deadline = time.monotonic() + _STOP_SECONDS
        self._round_robin.close(_STOP_SECONDS)
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def submit(self, experiment_id: int) -> None:
        self._round_robin.add(experiment_id)

    def announce(self, experiment_id: int) -> None:
        """Tell those who watch an experiment that it has changed."""
        self._on_change(experiment_id)

    def forget(self, experiment_id: int) -> None:
        self._round_robin.remove(experiment_id)
        self._on_change(experiment_id)

    def why_waiting(self, experiment_id: int) -> Error | None:
        """What keeps an experiment from being trained, or its runs from being queued."""
        return self.stalled.get(experiment_id) or self.chores.stalled.get(experiment_id)

    # The watchdog

    def _watch(self, *duties: Callable[[], None]) -> None:
        while not self._stopping.wait(_WATCH_SECONDS):
            for duty in duties:
                _try(duty)

    def _watch_chores(self) -> None:
        _try(self._finish_chores)  # at once, since a command may end before the first watch
        self._watch(self._finish_chores)

    def _finish_chores(self) -> None:
        until_stopped = Activity(self._executor.cores, lambda: not self._stopping.is_set())
        with suppress(Stopped), until_stopped.running():
            self.chores.finish_abandoned()

    def _match_slots(self) -> None:
        self._round_robin.set_slots(self._executor.slots())

    def _match_store(self) -> None:
        """Let go of what was ended or taken elsewhere, and take on what nobody is training."""
        self._database.hold(self.owner)
        # Noted before the store is read, so that the store has them all.
        training, stalled = self._round_robin.experiment_ids(), set(self.stalled)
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
            idle = experiment_id not in self._round_robin and not self._stopping.is_set()
            taken = idle and queue.take_over(connection, experiment_id, owner, self.owner)
        if taken:
            log.info("experiment %d: resumed", experiment_id)
            self.submit(experiment_id)

    # The slices

    def _begin_slices(self) -> None:
        """Each has a thread of its own, where it can wait for its turns."""
        while attempt := self._round_robin.begin_slice():
            try:
                _spawn(self._run_slice, attempt)
            except RuntimeError as error:  # the system has no thread to give
                self._set_back(attempt.experiment_id, error)
                self._round_robin.end_slice(attempt)

    def _run_slice(self, attempt: Attempt) -> None:
        try:
            with suppress(Stopped), attempt.activity.running():
                self._train_for_a_slice(attempt)
        except Exception as error:
            if attempt.is_current:
                self._set_back(attempt.experiment_id, error)
        finally:
            self._round_robin.end_slice(attempt)

    def _set_back(self, experiment_id: int, error: Exception) -> None:
        """The watchdog will find it idle, and start it again from its checkpoints."""
        if not isinstance(error, Error):
            log.error("experiment %d: interrupted", experiment_id, exc_info=error)
            error = NotPossible(f"the server failed ({type(error).__name__}); see its log")
        log.warning("experiment %d: waiting: %s", experiment_id, error)
        self.stalled[experiment_id] = error
        self.forget(experiment_id)

    def _train_for_a_slice(self, attempt: Attempt) -> None:
        """Train for a slice's time: part of one long batch, or several short ones."""
        job, report, rest = self._job_of(attempt), Report(), None
        deadline = time.monotonic() + self._executor.slice_seconds
        while batch := job.take(self._round_robin.slots):
            self._round_robin.offer(attempt)  # another slice may take the next batch
            produced, rest = self._train(job, batch)
            job.note_progress(batch.key, rest)
            report.extend(produced)
            if rest or time.monotonic() > deadline:
                break
        if not report.runs:
            if raced := job.race_if_due():
                self._store(attempt, job, Report(raced=raced))
            return
        is_only_progress = rest and not (report.snapshots or report.checkpoints)
        if not is_only_progress or time.monotonic() > attempt.stored_at + _PROGRESS_SECONDS:
            self._store(attempt, job, report)
        if rest:
            job.put_back(rest)
        self._round_robin.offer(attempt)

    def _job_of(self, attempt: Attempt) -> Job:
        with holding(attempt.loading):
            attempt.job = attempt.job or Job(self._database, self._worlds, attempt.experiment_id)
        return attempt.job

    def _train(self, job: Job, batch: Batch) -> Sliced:
        try:
            return self._executor.run(job.world_id, job.environment, batch)
        except Error:
            raise
        except Exception:
            log.exception("runs %d to %d: failed", batch.run_ids[0], batch.run_ids[-1])
            failed = [RunReport(run, 0, 0, ERROR) for run in batch.run_ids.tolist()]
            return Report(runs=failed), None

    def _store(self, attempt: Attempt, job: Job, report: Report) -> None:
        experiment_id = attempt.experiment_id
        with resting(), self._database.write() as connection, hurrying():
            if not attempt.is_current:
                return
            wanted = queue.record(
                connection, experiment_id, self.owner, report, job.progress(), job.awaits_race
            )
        attempt.stored_at = time.monotonic()
        self.stalled.pop(experiment_id, None)
        log_endings(experiment_id, report.runs)
        # Only just after a checkpoint, so that every stay gets somewhere. The watchdog will find it
        # idle, and have it wait behind the others.
        makes_room = report.checkpoints and self._round_robin.should_make_room(attempt)
        if wanted and not makes_room:
            self._on_change(experiment_id)
        else:
            self.forget(experiment_id)


def _try(duty: Callable[[], None]) -> None:
    try:
        duty()
    except Exception as error:
        log.warning("%s", error, exc_info=not isinstance(error, Error))


def _spawn(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name=f"tabq{work.__name__}", daemon=True)
    thread.start()
    return thread
