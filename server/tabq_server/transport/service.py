"""The service, whichever protocol reaches it: a request in, and one or more messages out."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from google.protobuf.message import Message

from tabq_engine import errors
from tabq_proto.v1.runs_pb2 import Experiment
from tabq_proto.v1.service_pb2 import GetExperimentRequest, WatchExperimentRequest
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.experiments import get_experiment
from tabq_server.handlers.sizes import check_options
from tabq_server.scheduling.executors import Executor
from tabq_server.scheduling.scheduler import Scheduler
from tabq_server.store.database import Database
from tabq_server.store.schema import RUNNING
from tabq_server.store.world_cache import WorldCache
from tabq_server.transport.answering import Answerer
from tabq_server.transport.calls import HANDLERS

Request = TypeVar("Request", bound=Message)
Result = TypeVar("Result")
Answer = TypeVar("Answer")
_POLL_SECONDS = 0.5


class Service:
    """Answers calls, and trains what is queued in the database until it is closed.

    Calls run on threads, so that neither SQL nor a kernel holds up the event loop.
    """

    def __init__(self, database: Database, executor: Executor) -> None:
        worlds, loop = WorldCache(database), asyncio.get_running_loop()
        self._backend = Backend(database, worlds, Scheduler(database, worlds, executor))
        self._answerer = Answerer(executor.cores)
        self._watchers: defaultdict[int, set[asyncio.Event]] = defaultdict(set)
        self._is_stopping = False
        self._backend.scheduler.start(
            lambda changed: loop.call_soon_threadsafe(self._wake, changed)
        )

    def end_watches(self) -> None:
        """End every watch, since one that is left open holds up a server that is stopping."""
        self._is_stopping = True
        for experiment_id in self._watchers:
            self._wake(experiment_id)

    def close(self) -> None:
        """Stop answering and training."""
        self._answerer.close()
        self._backend.scheduler.stop()

    async def call(self, method: str, request: Message) -> Sequence[Message]:
        """The answer to a call: one message, or the chunks of a large one."""
        return await self.answer(lambda: request, HANDLERS[method], _as_chunks)

    async def answer(
        self,
        read: Callable[[], Request],
        handler: Callable[[Backend, Request], Result],
        write: Callable[[Result], Answer],
    ) -> Answer:
        """Read a request, check it, handle it and write the answer. Cancelling this stops it.

        All of that is done on a thread, as either may hold millions of numbers.
        """

        def work() -> Answer:
            request = read()
            check_options(request)
            return write(handler(self._backend, request))

        return await self._answerer.run(work)

    async def _get_experiment(self, id_or_name: str) -> Experiment:
        request = GetExperimentRequest(experiment=id_or_name)
        return await self.answer(lambda: request, get_experiment, lambda found: found)

    async def watch(self, request: WatchExperimentRequest) -> AsyncGenerator[Experiment, None]:
        """Report an experiment whenever it changes, until it ends.

        It also polls, since another process may be the one that is training.
        """
        experiment = await self._get_experiment(request.experiment)
        changed = asyncio.Event()
        watchers = self._watchers[experiment.id]
        watchers.add(changed)
        try:
            yield experiment
            changed.set()  # it may have changed before anyone was listening
            while experiment.status == RUNNING:
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _POLL_SECONDS)
                changed.clear()
                if self._is_stopping:
                    raise errors.Unavailable("the server is stopping; ask again when it is back")
                experiment = await self._get_experiment(str(experiment.id))  # a name may move
                stall = self._backend.scheduler.why_waiting(experiment.id)
                if stall and experiment.status == RUNNING:
                    raise type(stall)(f"experiment {experiment.id} is waiting to go on: {stall}")
                yield experiment
        finally:
            watchers.discard(changed)
            if not watchers:
                self._watchers.pop(experiment.id, None)

    def _wake(self, experiment_id: int) -> None:
        for watcher in self._watchers.get(experiment_id, ()):
            watcher.set()


def _as_chunks(answer: Message | Sequence[Message]) -> Sequence[Message]:
    return [answer] if isinstance(answer, Message) else answer
