"""The experiments that this client is training on the user's simulators, each under a lease."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from typing import TYPE_CHECKING, Any

from tabq.connection import Connection
from tabq.simulators.lease import Crew, Lease
from tabq_engine.errors import InvalidInput, NotPossible
from tabq_proto.v1.runs_pb2 import Experiment

if TYPE_CHECKING:
    from tabq.simulators.pool import WorkerPool

_WINDING_UP_SECONDS = 1.0
_STOPPING_SECONDS = 5.0  # after which a lease that can't reach the server is left to run out


class Hosting:
    def __init__(
        self, connection: Connection, cores: int | None, pickles: Mapping[str, bytes]
    ) -> None:
        self._connection, self._cores, self._pickles = connection, cores, pickles
        self._leases: dict[int, Lease] = {}  # by experiment
        self._pools: list[WorkerPool] = []  # all but the last are retired

    def start(
        self,
        experiment_id: int,
        world_id: str,
        executor: object,
        lease_id: int,
        take_over: bool = False,
    ) -> None:
        """Train an experiment in the background. It may be taken over from another lease."""
        if world_id not in self._pickles:
            raise NotPossible("give the simulator too, as it was when the experiment began")
        self.stop([experiment_id])
        crew = self._local_crew() if executor is None else crew_of(executor)
        lease = Lease(self._connection, experiment_id, lease_id, self._pickles[world_id], crew)
        if take_over:
            lease.take_over()
        lease.start()
        self._leases[experiment_id] = lease

    def follow(self, experiment: str) -> Iterator[Experiment]:
        """Reports until an experiment ends. Raises what interrupted it, if that was here."""
        latest = Experiment()
        while True:
            for report in self._connection.watch(experiment):
                latest = report
                yield report
            # A lease runs out while the server is away, and is renewed once it is back.
            if latest.status != "interrupted" or not self._is_training(latest.id):
                break
        if lease := self._leases.pop(latest.id, None):
            lease.join()
            if lease.failure:
                raise lease.failure

    def stop(self, experiment_ids: Iterable[int]) -> None:
        """Stop training those of these experiments that are being trained here."""
        leases = [self._leases.pop(one) for one in experiment_ids if one in self._leases]
        for lease in leases:
            lease.ask_to_stop()
        deadline = time.monotonic() + _STOPPING_SECONDS
        for lease in leases:
            lease.join(deadline - time.monotonic())

    def close(self) -> None:
        self.stop(list(self._leases))
        for pool in self._pools:
            pool.close()

    def _is_training(self, experiment_id: int) -> bool:
        if lease := self._leases.get(experiment_id):
            lease.join(_WINDING_UP_SECONDS)
        return lease is not None and lease.is_alive()

    def _local_crew(self) -> Crew:
        from tabq.simulators.pool import WorkerPool  # slow to import

        if self._pools and self._pools[-1].borrow():
            pool = self._pools[-1]
        else:
            pool = WorkerPool(self._cores)
            self._pools.append(pool)
        return Crew(pool, pool.size, pool.give_back)


def crew_of(executor: Any) -> Crew:
    """The workers of a Dask client, or of a concurrent.futures executor."""
    if hasattr(executor, "get_executor"):
        threads = sum(executor.nthreads().values())
        return Crew(executor.get_executor(pure=False), max(threads, 1), _cancel)
    if not isinstance(executor, Executor):
        raise InvalidInput(f"executor must be a Dask Client or an Executor, not {executor!r:.80}")
    return Crew(executor, getattr(executor, "_max_workers", 1), _cancel)


def _cancel(tasks: Sequence[Future[Any]]) -> None:
    for task in tasks:
        task.cancel()
