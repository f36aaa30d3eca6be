"""Running the engine on a user's simulators: in workers to train, and otherwise here."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from tabq.connection import Connection
from tabq.simulators import workers
from tabq.simulators.adapters import global_generators_kept
from tabq.simulators.foreign import table_to_play
from tabq.simulators.lease import Lease
from tabq.simulators.modules import last_edit
from tabq_engine.errors import InvalidInput, NotPossible
from tabq_engine.learning.replay import Replay, replay
from tabq_engine.simulators.built_in import BuiltIn
from tabq_engine.simulators.simulation import Simulation
from tabq_proto import work
from tabq_proto.simulators import played_evaluation, traits_of
from tabq_proto.v1 import policies_pb2, work_pb2, worlds_pb2

if TYPE_CHECKING:
    from tabq.simulators.pool import WorkerPool


class Hosting:
    def __init__(
        self, connection: Connection, cores: int | None, sources: Mapping[str, bytes]
    ) -> None:
        self.sources = sources  # pickled simulators, by world
        self._connection, self._cores = connection, cores
        self._leases: dict[int, Lease] = {}  # by experiment
        self._pool: WorkerPool | None = None

    def start(
        self,
        experiment_id: int,
        world_id: str,
        executor: object,
        token: int,
        take_over: bool = False,
    ) -> None:
        """Train an experiment in the background. It may be taken over from another lease."""
        if world_id not in self.sources:
            raise NotPossible("give the simulator too, as it was when the experiment began")
        self.stop(experiment_id)
        pool, slots = self._local_pool() if executor is None else checked_executor(executor)
        source = self.sources[world_id]
        lease = Lease(self._connection, experiment_id, token, source, pool, slots)
        if take_over:
            lease.take_over()
        self._leases[experiment_id] = lease
        lease.start()

    def is_training(self, experiment_id: int, patience: float) -> bool:
        """Whether it is still being trained here, after some seconds for winding up."""
        if lease := self._leases.get(experiment_id):
            lease.join(patience)
        return lease is not None and lease.is_alive()

    def finish(self, experiment_id: int) -> None:
        """Wait for its training to wind up, and raise whatever interrupted it."""
        if lease := self._leases.pop(experiment_id, None):
            lease.join()
            if lease.failure:
                raise lease.failure

    def stop(self, experiment_id: int) -> None:
        if lease := self._leases.pop(experiment_id, None):
            lease.stop()

    def close(self) -> None:
        for experiment_id in list(self._leases):
            self.stop(experiment_id)
        self._close_pool_if_idle()

    def _close_pool_if_idle(self) -> None:
        if self._pool and not any(lease.is_alive() for lease in self._leases.values()):
            self._pool.close()
            self._pool = None

    def _local_pool(self) -> tuple[Executor, int]:
        from tabq.simulators.pool import WorkerPool  # slow to import

        # A worker keeps the modules that it has imported, however they are edited afterwards.
        if self._pool is None or last_edit() > self._pool.started:
            self._close_pool_if_idle()
            self._pool = WorkerPool(self._cores)
        return self._pool, self._pool.size

    def explain(self, world_id: str, request: dict[str, Any]) -> policies_pb2.Explanation:
        answer: work_pb2.Replay = self._connection.call("GetReplay", explain=request)
        run, shown = answer.run, range(answer.skip, answer.skip + answer.limit)
        settings, origin = work.settings_of(run.settings), work.checkpoint_of(answer.origin)
        later = run.checkpoint.steps, run.checkpoint.q
        with global_generators_kept():
            simulation = workers.opened(self.sources[world_id], answer.simulator).with_settings(
                settings
            )
            updates, count = replay(
                simulation, Replay(settings, run.seed, origin, answer.episode, shown, *later)
            )
        return work.explanation_message(
            updates, count, simulation.states.label, answer.simulator.actions
        )

    def play(
        self, world: worlds_pb2.World, q_table: object, policy: object, seed: int
    ) -> policies_pb2.Evaluation:
        """Score a Q-table or a policy in a simulator, inside this process."""
        spec, table = world.simulator, table_to_play(world.simulator, q_table, policy)
        with global_generators_kept():
            if spec.built_in:
                simulation: Simulation = BuiltIn(spec.built_in, traits_of(spec))
            else:
                simulation = workers.opened(self.sources[world.id], spec)
            return played_evaluation(simulation, list(spec.actions), table, seed)


def checked_executor(executor: Any) -> tuple[Executor, int]:
    """A Dask client or a concurrent.futures executor, and how many tasks it runs at once."""
    if hasattr(executor, "get_executor"):
        return executor.get_executor(pure=False), max(sum(executor.nthreads().values()), 1)
    if not isinstance(executor, Executor):
        raise InvalidInput(f"executor must be a Dask Client or an Executor, not {executor!r:.80}")
    return executor, getattr(executor, "_max_workers", 1)
