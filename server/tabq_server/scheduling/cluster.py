"""Slices of training on a Dask cluster. TLS is set up in Dask's own configuration."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy, deepcopy

from cachetools import LRUCache, cached
from distributed import Client, Future

from tabq_engine.environments.environment import Environment
from tabq_engine.errors import NotPossible, Unavailable
from tabq_engine.training.batches import Batch, Sliced, train_slice
from tabq_server import VERSION

log = logging.getLogger(__name__)
_WORLDS_KEPT, _CONNECT_SECONDS = 8, 10


class Cluster:
    slice_seconds = 0.5  # a task costs about 10 ms

    def __init__(self, address: str) -> None:
        self._address, self._lock = address, threading.Lock()
        self._worlds: LRUCache[str, Future[Environment]] = LRUCache(_WORLDS_KEPT)
        self._threads: int | None = None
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
        with self._clear_errors():
            arguments = VERSION, world_id, self._shared(world_id, environment), batch
            outcome: Sliced | Exception = self._client.submit(
                _train, *arguments, pure=False
            ).result()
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


def _train(
    version: str, world_id: str, environment: Environment, batch: Batch
) -> Sliced | Exception:
    """On a worker. An error is returned, so that it can be told from one of the cluster's."""
    if version != VERSION:
        return NotPossible(
            f"a Dask worker has tabq {VERSION}; install {version}, as the server has"
        )
    try:
        # A worker may run a task twice on one input, and a slice changes its batch.
        return train_slice(_kept(world_id, environment), deepcopy(batch), Cluster.slice_seconds)
    except Exception as error:
        return error


@cached(LRUCache(_WORLDS_KEPT), key=lambda world_id, _: world_id, lock=threading.Lock())
def _kept(world_id: str, environment: Environment) -> Environment:
    """Kept here, since Dask drops spare copies of its own data, and the optimum with them."""
    return deepcopy(environment)  # arrays may arrive read-only, which numba would compile anew for
