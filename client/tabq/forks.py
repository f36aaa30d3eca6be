"""What a process may do after it has been forked, as multiprocessing's workers are on Linux.

gRPC's client survives a fork, but its asyncio server doesn't: in the child, any call would wait
for ever on a thread that was left behind in the parent.
"""

import gc
import os
import threading

from tabq_engine.errors import NotPossible

_SERVER_THREAD = "_poll_wrapper"  # gRPC runs it for as long as it has such a server


class _Process:
    has_stopped_a_server = False  # since the latest fork
    is_serving = False  # as of the latest fork
    has_lost_its_server = False


def note_stopped_server() -> None:
    """A server that has stopped keeps its thread until it is collected, so a fork collects it."""
    _Process.has_stopped_a_server = True


def check_usable() -> None:
    """Raise if this process was forked while a server was running inside its parent."""
    if _Process.has_lost_its_server:
        raise NotPossible(
            "this process was forked while a server was running inside its parent; close that "
            'client first, or start the workers with multiprocessing.get_context("spawn")'
        )


def _before_fork() -> None:
    if _Process.has_stopped_a_server:
        _Process.has_stopped_a_server = False
        gc.collect()
    _Process.is_serving = any(_SERVER_THREAD in thread.name for thread in threading.enumerate())


def _in_child() -> None:
    _Process.has_lost_its_server |= _Process.is_serving


if hasattr(os, "register_at_fork"):  # Windows doesn't fork
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
