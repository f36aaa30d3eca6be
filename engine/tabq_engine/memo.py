"""Keeping what was costly to work out, so that no thread waits for it longer than it must."""

import functools
import threading
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from copy import copy
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from cachetools import LRUCache

from tabq_engine.errors import LimitExceeded
from tabq_engine.turns import holding

Result = TypeVar("Result")
_UNKNOWN = object()


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    result: object = _UNKNOWN


class Memo:
    """The results that were last asked for, by key. One thread works each out while others wait.

    If that thread is stopped, the next takes the work on. Passing a limit of work is remembered
    too, since finding that out takes longest of all.
    """

    def __init__(self, most: int) -> None:
        self._entries: LRUCache[Hashable, _Entry] = LRUCache(most)
        self._lock = threading.Lock()

    def get(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """The key's result, which `work` gives if it isn't known."""
        with self._lock:
            entry = self._entries.get(key) or self._entries.setdefault(key, _Entry())
        if entry.result is _UNKNOWN:
            with holding(entry.lock):
                if entry.result is _UNKNOWN:
                    entry.result = _result_of(work)
        if isinstance(entry.result, LimitExceeded):
            raise copy(entry.result)
        return cast(Result, entry.result)


def _result_of(work: Callable[[], Result]) -> Result | LimitExceeded:
    try:
        return work()
    except LimitExceeded as refusal:
        return copy(refusal)  # without its traceback, which holds the work's arrays


class cached_property(functools.cached_property[Result]):
    """In Python 3.11 the standard one has one lock for all instances, so one could stall all."""

    def __init__(self, function: Callable[[Any], Result]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
