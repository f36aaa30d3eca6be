"""Where slices of training run: on this machine's cores, or as in cluster.py."""

import os
import threading
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from tabq_engine.environments.finite_model import Problem
    from tabq_server.scheduling.batches import Batch
    from tabq_server.store.queue import Report

    Sliced = tuple[Report, Batch | None]


class Executor(Protocol):
    slice_seconds: float

    def slots(self) -> int:
        """How many slices can run at once, at present."""

    def run(self, world_id: str, problem: "Problem", batch: "Batch") -> "Sliced":
        """Train a slice, and wait for it. An Error means that it may be tried again later."""

    def close(self) -> None: ...


class Threads:
    """The kernels release the GIL, so the calling threads themselves use every core."""

    slice_seconds = 0.1

    def __init__(self, count: int | None) -> None:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        self._count = count or len(usable) or os.cpu_count() or 1
        self._cores = threading.Semaphore(self._count)

    def slots(self) -> int:
        return self._count

    def run(self, world_id: str, problem: "Problem", batch: "Batch") -> "Sliced":
        from tabq_server.scheduling.batches import train_slice

        with self._cores:
            return train_slice(problem, batch, self.slice_seconds)

    def close(self) -> None:
        """There is nothing to let go of."""
