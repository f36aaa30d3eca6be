"""What a process may do after it has been forked, as multiprocessing's workers are on Linux.

gRPC's client survives a fork, but its asyncio server doesn't: in the child, any call would wait
for ever on a thread that was left behind in the parent.
"""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from tabq_engine.errors import NotPossible

# The name is private to gRPC, so it serves only to notice what isn't a server of ours.
_ASYNCIO_THREAD = "_poll_wrapper"


class _Process:
    servers: ClassVar[list[object]] = []  # one entry for each that is running inside it
    has_stopped_a_server = False  # since the latest fork
    hazard = ""  # what the latest fork left behind, and the remedy
    inherited_hazard = ""


@contextmanager
def serving() -> Iterator[None]:
    """For as long as a server runs inside this process."""
    _Process.servers.append(object())
    try:
        yield
    finally:
        _Process.servers.pop()
        _Process.has_stopped_a_server = True


def check_usable() -> None:
    """Raise if this process was forked while its parent was using gRPC's asyncio side."""
    if _Process.inherited_hazard:
        raise NotPossible(
            f"this process was forked while {_Process.inherited_hazard} first, "
            'or start the workers with multiprocessing.get_context("spawn")'
        )


def _before_fork() -> None:
    if _Process.has_stopped_a_server:
        _Process.has_stopped_a_server = False
        gc.collect()  # a server that has stopped keeps its thread until it is collected
    if _Process.servers:
        _Process.hazard = "a server was running inside its parent; close that client"
    elif any(_ASYNCIO_THREAD in thread.name for thread in threading.enumerate()):
        _Process.hazard = "its parent was using grpc.aio, which doesn't survive that; fork"
    else:
        _Process.hazard = ""


def _in_child() -> None:
    _Process.inherited_hazard = _Process.inherited_hazard or _Process.hazard


if hasattr(os, "register_at_fork"):  # Windows doesn't fork
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
