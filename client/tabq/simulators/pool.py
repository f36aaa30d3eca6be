"""The worker processes that train a user's simulator on this machine."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Any, ParamSpec, TypeVar, cast

import loky  # whose workers need no `if __name__ == "__main__"` in the user's script

from tabq.simulators.workers import ignore_ctrl_c

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_IDLE_SECONDS = 60  # after which a worker leaves, also one whose client was killed


class WorkerPool(Executor):
    """When a worker dies, all tasks that are under way fail, and later ones get new workers."""

    def __init__(self, cores: int | None) -> None:
        self.size: int = cores or loky.cpu_count()
        self.started = time.time()
        self._workers, self._lock = self._new_workers(), threading.Lock()

    def submit(
        self,
        function: Callable[Arguments, Result],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Future[Result]:
        """Queue a task."""
        with self._lock:
            try:
                future = self._workers.submit(function, *arguments, **keywords)
            except BrokenExecutor:
                self._workers = self._new_workers()
                future = self._workers.submit(function, *arguments, **keywords)
        return cast(Future[Result], future)

    def close(self) -> None:
        """End the workers, whatever they are doing."""
        self._workers.shutdown(kill_workers=True)

    def _new_workers(self) -> Any:
        return loky.ProcessPoolExecutor(self.size, timeout=_IDLE_SECONDS, initializer=ignore_ctrl_c)
