"""The service as both doors see it: a request in, and one or more messages out."""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from importlib import import_module
from typing import Any, NamedTuple

from google.protobuf.message import Message
from grpc import StatusCode

from tabq_engine import errors
from tabq_proto.v1 import service_pb2
from tabq_server.handlers.backend import Backend
from tabq_server.scheduling.executors import Executor
from tabq_server.scheduling.scheduler import Scheduler
from tabq_server.store.database import Database
from tabq_server.store.schema import RUNNING
from tabq_server.store.world_cache import Catalog

log = logging.getLogger(__name__)
SERVICE = service_pb2.DESCRIPTOR.services_by_name["TrainingService"]
WATCH = "WatchExperiment"
# Each call is the function of its name in one of these modules. They are searched in this order
# and loaded on the way, and only the last three load numba, so a query answers without it.
_MODULES = "runs", "worlds", "experiments", "summaries", "training", "policies", "explanations"
_POLL_SECONDS = 0.5


class Failure(NamedTuple):
    code: StatusCode
    http_status: HTTPStatus
    message: str = ""


_FAILURES = {
    errors.InvalidInput: Failure(StatusCode.INVALID_ARGUMENT, HTTPStatus.BAD_REQUEST),
    errors.NotFound: Failure(StatusCode.NOT_FOUND, HTTPStatus.NOT_FOUND),
    errors.NotPossible: Failure(StatusCode.FAILED_PRECONDITION, HTTPStatus.CONFLICT),
    errors.LimitExceeded: Failure(
        StatusCode.RESOURCE_EXHAUSTED, HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    ),
    errors.Unavailable: Failure(StatusCode.UNAVAILABLE, HTTPStatus.SERVICE_UNAVAILABLE),
    errors.Unauthenticated: Failure(StatusCode.UNAUTHENTICATED, HTTPStatus.UNAUTHORIZED),
    errors.Forbidden: Failure(StatusCode.PERMISSION_DENIED, HTTPStatus.FORBIDDEN),
}


def failure_of(error: Exception) -> Failure:
    """The one place where errors become codes."""
    if isinstance(error, errors.Error):
        return _FAILURES[type(error)]._replace(message=str(error)[:1000])
    log.error("a call failed", exc_info=error)
    message = f"the server failed ({type(error).__name__}); its log has the details"
    return Failure(StatusCode.INTERNAL, HTTPStatus.INTERNAL_SERVER_ERROR, message)


@cache
def handler_of(method: str) -> Any:
    name = re.sub(r"(?<=.)([A-Z])", r"_\1", method).lower()
    modules = (import_module(f"tabq_server.handlers.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


class Service:
    """Calls run on threads, so that neither SQL nor a kernel holds up the event loop."""

    def __init__(self, database: Database, executor: Executor) -> None:
        catalog, loop = Catalog(database), asyncio.get_running_loop()
        self._backend = Backend(database, catalog, Scheduler(database, catalog, executor))
        self._threads = ThreadPoolExecutor(64, "tabq-call")
        self._watchers: defaultdict[int, set[asyncio.Event]] = defaultdict(set)
        self._is_stopping = False
        self._backend.scheduler.start(
            lambda changed: loop.call_soon_threadsafe(self._wake, changed)
        )

    def end_watches(self) -> None:
        """They would never end by themselves, and so hold up a server that is stopping."""
        self._is_stopping = True
        for experiment_id in self._watchers:
            self._wake(experiment_id)

    def close(self) -> None:
        self._backend.scheduler.stop()
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def call(self, method: str, request: Any) -> Any:
        """The answer; for a call that streams a large one, the list of its parts."""
        return await asyncio.get_running_loop().run_in_executor(
            self._threads, lambda: handler_of(method)(self._backend, request)
        )

    async def watch(self, request: Any) -> AsyncGenerator[Message, None]:
        """It also polls, since another process may be the one that is training."""
        experiment, changed = await self.call("GetExperiment", request), asyncio.Event()
        watchers = self._watchers[experiment.id]
        watchers.add(changed)
        request = service_pb2.GetExperimentRequest(experiment=str(experiment.id))
        try:
            yield experiment
            changed.set()  # it may have changed before anyone was listening
            while experiment.status == RUNNING:
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), _POLL_SECONDS)
                changed.clear()
                if self._is_stopping:
                    raise errors.Unavailable("the server is stopping; ask again when it is back")
                experiment = await self.call("GetExperiment", request)
                stall = self._backend.scheduler.stalled.get(experiment.id)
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
