"""The Q-tables that GetAction has been asked about. A finished run's never changes."""

from typing import Protocol

from tabq_proto.v1.policies_pb2 import Action
from tabq_proto.v1.service_pb2 import GetActionRequest
from tabq_server.store.sized_cache import SizedCache

_ROOM = 2**29  # bytes
_OVERHEAD = 2**16


class Actor(Protocol):
    """A run's Q-table with what it takes to find a state's row."""

    @property
    def size(self) -> int:
        """About how many bytes it takes."""

    def act(self, request: GetActionRequest) -> Action: ...


def actor_cache() -> SizedCache[Actor]:
    """An empty one, whose keys are the runs' ids."""
    return SizedCache(_ROOM, _OVERHEAD)
