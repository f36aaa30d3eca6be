"""Training one experiment beside the user, and reporting to the server under a lease."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from tabq.connection import Connection
from tabq.simulators import workers
from tabq.simulators.workers import Parcel
from tabq_engine.errors import Error, NotPossible
from tabq_engine.training.batches import Batch, Sliced
from tabq_engine.training.reports import Progress, Report
from tabq_proto import VERSION, work
from tabq_proto.v1 import work_pb2

SLICE_SECONDS = 2.0
_HEARTBEAT_SECONDS = 1.0
_MOST_TRIES = 3  # of a task whose worker dies
_RACE = -1  # in place of a batch's key


class Crew(NamedTuple):
    """The workers of a lease."""

    executor: Executor
    slots: int  # how many tasks it runs at once
    dismiss: Callable[[Sequence[Future[Any]]], None]  # takes the tasks that are left unfinished


class Lease(threading.Thread):
    """Keeps each worker busy with a slice of one run, and stores what comes back."""

    def __init__(
        self,
        connection: Connection,
        experiment_id: int,
        lease_id: int,
        pickle: bytes,
        crew: Crew,
    ) -> None:
        super().__init__(name=f"tabq-lease-{experiment_id}", daemon=True)
        self.failure: BaseException | None = None
        self._connection, self._pickle, self._crew = connection, pickle, crew
        self._tasks: list[Future[Any]] = []  # the latest, with all that are unfinished
        self._key = {"experiment": str(experiment_id), "lease": lease_id}
        self._stopping = threading.Event()
        self._waiting: deque[Batch] = deque()
        self._running: dict[Future[Sliced], Batch] = {}
        self._last_run, self._has_all_runs, self._sequence = 0, False, 0
        self._parcel = Parcel(pickle, b"")
        self._deaths: Counter[int] = Counter()  # by a batch's key, since its latest whole slice

    def take_over(self) -> None:
        """Take the experiment from whoever had it."""
        try:
            self._fetch(take_over=True)
        except BaseException:
            self._crew.dismiss([])
            raise

    def ask_to_stop(self) -> None:
        """It stops after its next report, which is due within a heartbeat."""
        self._stopping.set()

    def run(self) -> None:
        try:
            is_finished = self._train() and self._race()
        except BaseException as error:
            self.failure = self._explained(error) if isinstance(error, BrokenExecutor) else error
            is_finished = False
        self._crew.dismiss(self._unfinished_tasks())
        if not is_finished:
            self._give_up()

    def _explained(self, death: BrokenExecutor) -> NotPossible:
        failure = NotPossible(
            "the workers keep dying, as they do if the simulator crashes or memory runs out; "
            f"experiment {self._key['experiment']} keeps what it has, and resume goes on from there"
        )
        failure.__cause__ = death
        return failure

    def _give_up(self) -> None:
        """Release the lease, so that the experiment shows as interrupted at once."""
        with suppress(Error):
            self._report(Report(), release=True)

    def _train(self) -> bool:
        """False if it was stopped, or isn't wanted any more."""
        self._fill_slots()
        while self._running:
            done, _ = wait(self._running, _HEARTBEAT_SECONDS, FIRST_COMPLETED)
            report = Report()
            if done:
                future = done.pop()  # one at a time, which bounds a report's size
                batch = self._running.pop(future)
                is_lost = self._needs_another_try(future, batch.key)
                report, rest = (Report(), batch) if is_lost else future.result()
                if rest:
                    self._waiting.appendleft(rest)
            self._fill_slots()  # first, so that storing overlaps with training
            if not self._report(report) or self._stopping.is_set():
                return False
        return True

    def _race(self) -> bool:
        contenders = [work.contender_of(one) for one in self._fetch().contenders]
        if not contenders:  # it was cancelled or taken over, or no run succeeded
            return False
        while True:
            future = self._submit(workers.run_race, contenders)
            while not wait([future], _HEARTBEAT_SECONDS).done:
                if not self._report(Report()) or self._stopping.is_set():
                    return False
            if not self._needs_another_try(future, _RACE):
                self._report(Report(raced=future.result()))
                return True

    def _submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        task = self._crew.executor.submit(function, self._parcel, *arguments)
        self._tasks = [*self._unfinished_tasks(), task]
        return task

    def _unfinished_tasks(self) -> list[Future[Any]]:
        return [task for task in self._tasks if not task.done()]

    def _needs_another_try(self, task: Future[Any], key: int) -> bool:
        """Whether its worker died. The same input gives the same bits, so nothing is lost."""
        has_died = isinstance(task.exception(), BrokenExecutor)
        self._deaths[key] = self._deaths[key] + 1 if has_died else 0
        return 0 < self._deaths[key] < _MOST_TRIES

    def _fill_slots(self) -> None:
        while len(self._running) < self._crew.slots:
            if not (self._waiting or self._has_all_runs):
                self._fetch()
            if not self._waiting:
                return
            batch = self._waiting.popleft()
            future = self._submit(workers.train, batch, SLICE_SECONDS)
            self._running[future] = batch

    def _fetch(self, take_over: bool = False) -> work_pb2.Work:
        asked = {"after_run": self._last_run, "take_over": take_over, "version": VERSION}
        answer: work_pb2.Work = self._connection.call("GetWork", **self._key, **asked)
        self._parcel = Parcel(self._pickle, answer.simulator.SerializeToString())
        self._has_all_runs = not answer.runs
        for run in answer.runs:
            checkpoint = work.checkpoint_of(run.checkpoint)
            self._last_run = run.run_id
            self._waiting.append(
                Batch(
                    work.settings_of(run.settings),
                    work.checkpoint_of(answer.origin),
                    run_ids=np.array([run.run_id]),
                    seeds=np.array([run.seed]),
                    checkpoints={run.run_id: checkpoint} if checkpoint else {},
                )
            )
        return answer

    def _report(self, report: Report, release: bool = False) -> bool:
        self._sequence += 1
        live = Progress.total(batch.progress for batch in self._running.values())
        fields: dict[str, Any] = {
            field.name: value for field, value in work.report_message(report).ListFields()
        }
        fields |= {"live_steps": live.steps, "live_shares": live.shares, "release": release}
        call = self._connection.call_briefly if release else self._connection.call
        return bool(call("ReportWork", **self._key, sequence=self._sequence, **fields).wanted)
