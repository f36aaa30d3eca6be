"""The worker processes that train a user's simulator on this machine."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Any, ParamSpec, TypeVar, cast

import loky  # whose workers need no `if __name__ == "__main__"` in the user's script

from tabq.simulators.modules import save_times
from tabq.simulators.workers import ignore_ctrl_c

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_IDLE_SECONDS = 60  # after which a worker leaves, also one whose client was killed
# loky replaces a worker that has grown by this much, with a warning. Compiling passes its default.
_LEAK_LIMIT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}


class WorkerPool(Executor):
    """When a worker dies, all tasks that are under way fail, and later ones get new workers.

    Leases borrow it. Once it is retired it is lent no more, and the last to give it back closes it.
    """

    def __init__(self, cores: int | None) -> None:
        self.size: int = cores or loky.cpu_count()
        self._started, self._save_times = time.time(), save_times()
        self._process, self._lock = os.getpid(), threading.RLock()
        self._borrowers, self._is_retired = 1, False  # whoever makes it has borrowed it
        self._workers, self._has_exit_hook = self._new_workers(), False

    def borrow(self) -> bool:
        """Borrow it, unless it is retired."""
        # A worker keeps the modules that it has imported, however they are edited afterwards.
        is_outdated = any(saved > self._started for saved in save_times() - self._save_times)
        with self._lock:
            self._is_retired |= is_outdated
            if not self._is_retired:
                self._borrowers += 1
            self._close_if_unwanted()
            return not self._is_retired

    def give_back(self, unfinished: Sequence[Future[Any]]) -> None:
        """A task that is left unfinished retires it, since the simulator may be stuck."""
        with self._lock:
            self._borrowers -= 1
            self._is_retired |= bool(unfinished)
            self._close_if_unwanted()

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
                self._workers, self._has_exit_hook = self._new_workers(), False
                future = self._workers.submit(function, *arguments, **keywords)
            if not self._has_exit_hook:
                self._add_exit_hook()
        return cast(Future[Result], future)

    def close(self) -> None:
        """End the workers, whatever they are doing. A forked process leaves its parent's alone."""
        if os.getpid() == self._process:
            with self._lock:
                self._is_retired = True
                self._workers.shutdown(kill_workers=True)

    def _close_if_unwanted(self) -> None:
        if self._is_retired and not self._borrowers:
            self.close()

    def _new_workers(self) -> Any:
        return loky.ProcessPoolExecutor(
            self.size, timeout=_IDLE_SECONDS, initializer=ignore_ctrl_c, env=_LEAK_LIMIT
        )

    def _add_exit_hook(self) -> None:
        """With their first task, loky's workers get a hook that waits for every task at exit.

        Such hooks run before those of `atexit`, and the latest first, so this one comes in time.
        """
        threading._register_atexit(_close_if_there, weakref.ref(self))  # type: ignore[attr-defined]
        self._has_exit_hook = True


def _close_if_there(reference: weakref.ref[WorkerPool]) -> None:
    if pool := reference():
        pool.close()
