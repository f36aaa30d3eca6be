"""Calls on threads, where long ones take turns and stop once their callers have left."""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from tabq_engine.errors import Unavailable
from tabq_engine.turns import Activity, Cores, Stopped
from tabq_server import limits
from tabq_server.transport.call_threads import CallThreads

Answer = TypeVar("Answer")
_THREADS_FOR_SHORT_CALLS = 64
_GRACE_SECONDS = 0.5  # before a call counts as long: when busy, short ones outlast a turn too


class Answerer:
    """Every call starts at once. There are more threads than long calls may fill."""

    def __init__(self, cores: Cores) -> None:
        self._cores, self._is_closed = cores, False
        self._long_calls = threading.Semaphore(limits.LONG_CALLS.most)
        self._threads = CallThreads(limits.LONG_CALLS.most + _THREADS_FOR_SHORT_CALLS)

    def close(self) -> None:
        """Stop the calls that are under way, and drop those that haven't begun."""
        self._is_closed = True
        self._threads.close()

    async def run(self, work: Callable[[], Answer]) -> Answer:
        """Do some work on a thread. Cancelling this stops it."""
        has_left = threading.Event()
        try:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._threads, self._answer, work, has_left)
        finally:
            has_left.set()

    def _answer(self, work: Callable[[], Answer], has_left: threading.Event) -> Answer:
        is_counted, counts_from = False, time.monotonic() + _GRACE_SECONDS

        def is_wanted() -> bool:
            nonlocal is_counted
            if call.is_long and not is_counted and time.monotonic() > counts_from:
                is_counted = self._long_calls.acquire(blocking=False)
                if not is_counted:
                    return False
            return not (has_left.is_set() or self._is_closed)

        call = Activity(self._cores, is_wanted)
        try:
            with call.running():
                return work()
        except Stopped:
            if self._is_closed:
                raise Unavailable("the server is stopping; ask again when it is back") from None
            raise Unavailable(str(limits.LONG_CALLS.exceeded("ask again shortly"))) from None
        finally:
            if is_counted:
                self._long_calls.release()
