"""Where slices of training run: on this machine's cores, or as in cluster.py."""

import os
import threading
from typing import Protocol

from tabq_engine.environments.environment import Environment
from tabq_engine.training import batches
from tabq_engine.training.batches import Batch, Sliced


class Executor(Protocol):
    slice_seconds: float

    def slots(self) -> int:
        """How many slices can run at once, at present."""

    def run(self, world_id: str, environment: Environment, batch: Batch) -> Sliced:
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

    def run(self, world_id: str, environment: Environment, batch: Batch) -> Sliced:
        with self._cores:
            return batches.train_slice(environment, batch, self.slice_seconds)

    def close(self) -> None:
        """There is nothing to let go of."""
