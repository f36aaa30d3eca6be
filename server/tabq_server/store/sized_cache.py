"""Large things that were read from the store, kept in memory while there is room."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, Protocol, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

from tabq_engine.turns import holding


class HasSize(Protocol):
    @property
    def size(self) -> int:
        """How much of a cache's room it takes."""


Value = TypeVar("Value", bound=HasSize)


class SizedCache(Generic[Value]):
    """The values that were last used, by key. One thread loads each while others wait for it.

    Each counts for its size and `overhead`, so that small ones can't pile up.
    """

    def __init__(self, room: int, overhead: int) -> None:
        most = room * 3 // 4  # so that even the largest fits, with room to spare for others
        self._kept: LRUCache[Hashable, Value] = LRUCache(
            room, getsizeof=lambda value: min(value.size + overhead, most)
        )
        self._loading: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Hashable, load: Callable[[], Value]) -> Value:
        """The key's value. If the thread that loads it is stopped, the next takes that on."""
        with self._lock:
            if key in self._kept:
                return self._kept[key]
            loading = self._loading.setdefault(key, threading.Lock())
        with holding(loading):
            with self._lock:
                if key in self._kept:
                    return self._kept[key]
            return self.keep(key, load())

    def keep(self, key: Hashable, value: Value) -> Value:
        """The value that the key has already, or else this one."""
        with self._lock:
            return self._kept.setdefault(key, value)
