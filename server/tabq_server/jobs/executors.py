"""Where slices of training run: on this machine's cores, or on a Dask cluster."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any, Protocol

from cachetools import LRUCache

from tabq_server.errors import NotPossible, Unavailable

if TYPE_CHECKING:
    from tabq_server.engine.problem import Problem
    from tabq_server.jobs.batches import Batch
    from tabq_server.store.queue import Report

    Sliced = tuple[Report, Batch | None]


class Executor(Protocol):
    slice_seconds: float

    def slots(self) -> int:
        """How many slices can run at once, at present."""

    def run(self, world_id: str, problem: "Problem", batch: "Batch") -> "Sliced":
        """Train a slice, and wait for it."""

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
        from tabq_server.jobs.batches import train_slice

        with self._cores:
            return train_slice(problem, batch, self.slice_seconds)

    def close(self) -> None:
        """There is nothing to let go of."""


class Dask:
    """TLS is set up as for any Dask client: in Dask's own configuration."""

    slice_seconds = 0.5  # a task costs about 10 ms

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise NotPossible("Dask needs an extra: pip install '.[dask]' in the clone") from error
        self._address, self._lock = address, threading.Lock()
        self._connect: Callable[[], Any] = lambda: Client(address, timeout=10, set_as_default=False)
        self._client: Any = None
        self._problems: LRUCache[str, Any] = LRUCache(16)
        self.slots()

    def slots(self) -> int:
        with self._lock:
            try:
                if self._client is None or self._client.status == "closed":
                    self._client = self._connect()
                    self._problems.clear()
                return max(1, sum(self._client.nthreads().values()))
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise self._unavailable(error) from error

    def run(self, world_id: str, problem: "Problem", batch: "Batch") -> "Sliced":
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        from tabq_server.jobs.batches import train_slice

        try:
            with self._lock:
                # A task, not scattered data, so that the cluster can make it again by itself.
                if world_id not in self._problems:
                    self._problems[world_id] = self._client.submit(
                        type(problem), problem.mdp, pure=False
                    )
                shared = self._problems[world_id]
            task = self._client.submit(_on_a_copy, train_slice, shared, batch, pure=False)
            result: Sliced = task.result()
        except (CancelledError, ClosedClientError, KilledWorker, OSError) as error:
            with self._lock:
                self._problems.clear()
            raise self._unavailable(error) from error
        return result

    def close(self) -> None:
        self._client.close(timeout=2)

    def _unavailable(self, error: BaseException) -> Unavailable:
        cause = str(error).partition("\n")[0] or type(error).__name__
        return Unavailable(f"can't use the Dask scheduler at {self._address}: {cause}")


def _on_a_copy(train_slice: Any, problem: "Problem", batch: "Batch") -> Any:
    """A worker may run a task twice on one input, and a slice changes its batch."""
    from copy import deepcopy

    return train_slice(problem, deepcopy(batch), Dask.slice_seconds)
