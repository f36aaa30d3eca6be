"""Slices of training on a Dask cluster. TLS is set up in Dask's own configuration."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy, deepcopy
from functools import cache

from cachetools import LRUCache, cached
from distributed import Client, Future, get_worker, secede

from tabq_engine.environments.environment import Environment
from tabq_engine.errors import NotPossible, Unavailable
from tabq_engine.training.batches import Batch, Sliced, train_slice
from tabq_engine.turns import Activity, Cores, Stopped, resting, stop_if_unwanted
from tabq_server import VERSION
from tabq_server.scheduling.executors import usable_cores

log = logging.getLogger(__name__)
_WORLDS_KEPT, _CONNECT_SECONDS = 8, 10
_POLL_SECONDS = 0.1
_LONG_SECONDS = 1.0  # past which a slice lets its worker take on other tasks


class Cluster:
    slice_seconds = 0.5  # a task costs about 10 ms

    def __init__(self, address: str) -> None:
        self._address, self._lock = address, threading.Lock()
        self._worlds: LRUCache[str, Future[Environment]] = LRUCache(_WORLDS_KEPT)
        self._threads: int | None = None
        self.cores = Cores(usable_cores())
        with self._clear_errors():
            self._client = self._connect()

    def slots(self) -> int:
        """At least one, since a waiting task is what makes an adaptive cluster grow."""
        with self._clear_errors():
            if self._client.status == "closed":
                self._client = self._connect()
            threads: int = sum(self._client.nthreads().values())
        if threads != self._threads:
            self._threads = threads
            log.info("Dask: %d worker threads", threads)
        return max(1, threads)

    def run(self, world_id: str, environment: Environment, batch: Batch) -> Sliced:
        with resting(), self._clear_errors():
            arguments = VERSION, world_id, self._shared(world_id, environment), batch
            outcome = _outcome_of(self._client.submit(_train, *arguments, pure=False))
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def close(self) -> None:
        with suppress(OSError):  # the scheduler may be gone
            self._client.close(timeout=1)

    def _connect(self) -> Client:
        return Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)

    def _shared(self, world_id: str, environment: Environment) -> "Future[Environment]":
        """A task, not scattered data, so that the cluster can make it again by itself."""
        with self._lock:
            if world_id not in self._worlds:
                self._worlds[world_id] = self._client.submit(copy, environment, pure=False)
            return self._worlds[world_id]

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        """Whatever goes wrong with the cluster delays runs, and never fails them."""
        try:
            yield
        except Exception as error:
            with self._lock:
                self._worlds.clear()
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise Unavailable(f"can't use the Dask cluster at {self._address}: {cause}") from error


def _outcome_of(future: "Future[Sliced | Exception]") -> Sliced | Exception:
    """Wait for a task. If it stops being wanted, letting go of it is what cancels it."""
    is_done = threading.Event()
    future.add_done_callback(lambda _: is_done.set())
    try:
        while not is_done.wait(_POLL_SECONDS):
            stop_if_unwanted()
        return future.result()
    finally:
        future.release()


def _train(
    version: str, world_id: str, environment: Environment, batch: Batch
) -> Sliced | Exception:
    """On a worker. An error is returned, so that it can be told from one of the cluster's."""
    if version != VERSION:
        return NotPossible(
            f"a Dask worker has tabq {VERSION}; install {version}, as the server has"
        )
    try:
        with _worker_activity().running():
            # A worker may run a task twice on one input, and a slice changes its batch.
            return train_slice(_kept(world_id, environment), deepcopy(batch), Cluster.slice_seconds)
    except Stopped:
        return Unavailable("the slice was cancelled")
    except Exception as error:
        return error


def _worker_activity() -> Activity:
    """The Dask task on this thread, which is wanted until Dask hears that it is cancelled."""
    worker, began = get_worker(), time.monotonic()
    state, has_seceded = worker.state.tasks[worker.get_current_task()], False

    def is_wanted() -> bool:
        nonlocal has_seceded
        if not has_seceded and time.monotonic() - began > _LONG_SECONDS:
            has_seceded = True
            secede()
        return state.state != "cancelled"

    return Activity(_worker_cores(worker.state.nthreads), is_wanted)


@cache
def _worker_cores(count: int) -> Cores:
    return Cores(count)


@cached(LRUCache(_WORLDS_KEPT), key=lambda world_id, _: world_id, lock=threading.Lock())
def _kept(world_id: str, environment: Environment) -> Environment:
    """Kept here, since Dask drops spare copies of its own data, and the optimum with them."""
    return deepcopy(environment)  # arrays may arrive read-only, which numba would compile anew for
