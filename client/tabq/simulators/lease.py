"""Training one experiment beside the user, and reporting to the server under a lease."""

import threading
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import numpy as np

from tabq.connection import Connection
from tabq.simulators import workers
from tabq.simulators.workers import Parcel
from tabq_engine.errors import Error
from tabq_engine.training.batches import Batch, Sliced
from tabq_engine.training.reports import Progress, Report
from tabq_proto import work
from tabq_proto.v1 import work_pb2

SLICE_SECONDS = 2.0
_HEARTBEAT_SECONDS = 1.0


class Lease(threading.Thread):
    """Keeps each worker busy with a slice of one run, and stores what comes back."""

    def __init__(
        self,
        connection: Connection,
        experiment_id: int,
        token: int,
        source: bytes,
        executor: Executor,
        slots: int,
    ) -> None:
        super().__init__(name=f"tabq-lease-{experiment_id}", daemon=True)
        self.failure: BaseException | None = None
        self._call, self._source = connection.call, source
        self._executor, self._slots = executor, slots
        self._key = {"experiment": str(experiment_id), "lease": token}
        self._stopping = threading.Event()
        self._waiting: deque[Batch] = deque()
        self._running: dict[Future[Sliced], Batch] = {}
        self._last_run, self._has_all_runs, self._sequence = 0, False, 0
        self._parcel = Parcel(source, b"")

    def take_over(self) -> None:
        """Take the experiment from whoever had it."""
        self._fetch(take_over=True)

    def stop(self) -> None:
        self._stopping.set()
        self.join()

    def run(self) -> None:
        try:
            is_finished = self._train() and self._race()
        except BaseException as error:
            self.failure, is_finished = error, False
        if not is_finished:
            self._give_up()

    def _give_up(self) -> None:
        """Release the lease, so that the experiment shows as interrupted at once."""
        for future in self._running:
            future.cancel()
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
                report, rest = future.result()
                del self._running[future]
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
        future = self._executor.submit(workers.run_race, self._parcel, contenders)
        while not wait([future], _HEARTBEAT_SECONDS).done:
            if not self._report(Report()) or self._stopping.is_set():
                return False
        self._report(Report(raced=future.result()))
        return True

    def _fill_slots(self) -> None:
        while len(self._running) < self._slots:
            if not (self._waiting or self._has_all_runs):
                self._fetch()
            if not self._waiting:
                return
            batch = self._waiting.popleft()
            future = self._executor.submit(workers.train, self._parcel, batch, SLICE_SECONDS)
            self._running[future] = batch

    def _fetch(self, take_over: bool = False) -> work_pb2.Work:
        asked = {"after_run": self._last_run, "take_over": take_over, "version": version("tabq")}
        answer: work_pb2.Work = self._call("GetWork", **self._key, **asked)
        self._parcel = Parcel(self._source, answer.simulator.SerializeToString())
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
        return bool(self._call("ReportWork", **self._key, sequence=self._sequence, **fields).wanted)
