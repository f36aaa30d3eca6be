"""Running the engine's functions as plain Python, where that ends before machine code is ready.

Loading numba takes longer than a tutorial's whole run, and compiling takes far longer. So a process
interprets small work, until it has spent as long on that as the machine code would have taken to
get. Both ways give the same bits, which tests/engine/test_interpreting.py checks.
"""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

LOADING_SECONDS, COMPILING_SECONDS = 0.4, 4.0  # about what the machine code takes to get

# About what plain Python takes for one piece of each kind of work.
UPDATE_SECONDS = 1e-4  # a step of learning, on a short row
LINK_SECONDS = 2e-6  # a state or an outcome, in one step of scoring
NUMBER_SECONDS = 1e-4  # a number in an array, over the hundred passes that a solver may make


class Fields(np.void):  # type: ignore[misc]
    """An element of a structured array, with its fields as attributes, as in compiled code."""

    __getattribute__ = np.void.__getitem__
    __setattr__ = np.void.__setitem__


class Interpreter:
    """Keeps count of the time that this process has spent on interpreting."""

    def __init__(self) -> None:
        self.spent = 0.0
        self._thread = threading.local()

    @property
    def is_running(self) -> bool:
        """Whether this thread is inside an interpreted call, whose own calls are interpreted."""
        return getattr(self._thread, "is_running", False)

    def is_quicker(self, seconds: float, is_cached: Callable[[], bool]) -> bool:
        """Whether work that would take it about so long is better interpreted."""
        total = self.spent + seconds
        if total <= LOADING_SECONDS and "numba" not in sys.modules:
            return True
        return total <= COMPILING_SECONDS and not is_cached()

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        began, self._thread.is_running = time.thread_time(), True
        try:
            with np.errstate(all="ignore"):  # machine code overflows in silence
                return function(*map(_with_fields, arguments))
        finally:
            self._thread.is_running = False
            self.spent += time.thread_time() - began


INTERPRETER = Interpreter()


def size_of(argument: object) -> int:
    """How many numbers are in the arrays of an argument."""
    if isinstance(argument, tuple):
        return sum(map(size_of, argument))
    return argument.size if isinstance(argument, np.ndarray) else 0


def _with_fields(argument: Any) -> Any:
    if isinstance(argument, tuple) and hasattr(argument, "_fields"):
        return type(argument)(*map(_with_fields, argument))
    if isinstance(argument, np.ndarray) and argument.dtype.names:
        return argument.view((Fields, argument.dtype))
    return argument
