"""The Q-tables that GetAction has been asked about. A finished run's never changes."""

import threading
from collections.abc import Callable
from typing import Protocol

from cachetools import LRUCache

from tabq_proto.v1.policies_pb2 import Action
from tabq_proto.v1.service_pb2 import GetActionRequest

_ROOM = 2**29  # bytes
_OVERHEAD = 2**16  # what any table counts for, so that small ones can't pile up


class Actor(Protocol):
    """A run's Q-table with what it takes to find a state's row."""

    @property
    def size(self) -> int:
        """About how many bytes it takes."""

    def act(self, request: GetActionRequest) -> Action: ...


class ActorCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: LRUCache[int, Actor] = LRUCache(_ROOM, getsizeof=_size)

    def get(self, run_id: int, load: Callable[[], Actor]) -> Actor:
        with self._lock:
            if actor := self._kept.get(run_id):
                return actor
        actor = load()
        with self._lock:
            return self._kept.setdefault(run_id, actor)


def _size(actor: Actor) -> int:
    """Even the largest fits, with room to spare for others."""
    return min(actor.size + _OVERHEAD, _ROOM * 3 // 4)
