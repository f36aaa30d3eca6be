"""The threads on which calls are answered."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class CallThreads(Executor):
    """A pool that a process doesn't wait for as it ends.

    With a ThreadPoolExecutor, a script would stay for a call that it has long given up on, and its
    embedded server would refuse the calls that a client makes while it closes at exit.
    """

    def __init__(self, most: int) -> None:
        self._most, self._count = most, 0
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._is_shut_down = False

    def submit(
        self,
        function: Callable[Arguments, Result],
        /,
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Future[Result]:
        """Queue a call, and start one more thread if all are busy. Only the event loop submits."""
        future: Future[Result] = Future()
        self._queue.put((future, partial(function, *arguments, **keywords)))
        if not self._idle.acquire(blocking=False) and self._count < self._most:
            self._count += 1
            threading.Thread(target=self._work, name="tabq-call", daemon=True).start()
        return future

    def close(self) -> None:
        """Drop the calls that haven't begun, and let each thread end once it is free."""
        self._is_shut_down = True
        for _ in range(self._count):
            self._queue.put(None)

    def _work(self) -> None:
        while call := self._queue.get():
            self._answer(*call)
            del call  # or an idle thread would keep a large request and its answer
            self._idle.release()

    def _answer(self, future: Future[Result], function: Callable[[], Result]) -> None:
        if self._is_shut_down:
            future.cancel()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)
                del future  # or a cycle would keep all that the call's frames hold
