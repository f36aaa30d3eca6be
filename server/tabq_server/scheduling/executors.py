"""Where slices of training run: on this machine's cores, or as in cluster.py."""

import os
from typing import Protocol

from tabq_engine.environments.environment import Environment
from tabq_engine.training import batches
from tabq_engine.training.batches import Batch, Sliced
from tabq_engine.turns import Cores, wait_for_a_core


class Executor(Protocol):
    slice_seconds: float
    cores: Cores  # of this process, which calls take turns on too

    def slots(self) -> int:
        """How many slices can run at once, at present."""

    def run(self, world_id: str, environment: Environment, batch: Batch) -> Sliced:
        """Train a slice, and wait for it. An Error means that it may be tried again later."""

    def close(self) -> None: ...


def usable_cores() -> int:
    """How many cores this process may run on."""
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return len(usable) or os.cpu_count() or 1


class Threads:
    """The kernels release the GIL, so the calling threads themselves use every core."""

    slice_seconds = 0.1

    def __init__(self, count: int | None) -> None:
        self.cores = Cores(count or usable_cores())

    def slots(self) -> int:
        return self.cores.count

    def run(self, world_id: str, environment: Environment, batch: Batch) -> Sliced:
        wait_for_a_core()
        return batches.train_slice(environment, batch, self.slice_seconds)

    def close(self) -> None:
        """There is nothing to let go of."""
