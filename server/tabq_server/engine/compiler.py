"""How the engine's functions are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from tabq_server.engine import compilations

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_FINGERPRINT = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:8]


class _Watcher(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        compilations.append(None)

    def on_end(self, _: object) -> None:
        compilations.pop()


event.register("numba:compile", _Watcher())


def compiled(function: Function) -> Function:
    """A loop that Python calls. It releases the GIL, and is cached on disk."""
    return _cached(function)


def compiled_for(variant: tuple[object, ...]) -> Callable[[Function], Function]:
    """One build of a loop that allocates nothing, and so needs no reference counts."""
    return lambda function: _cached(function, *variant, _nrt=False)


def kernel(function: Function) -> Function:
    """A piece that is inlined into compiled loops. From Python it runs as it is written."""
    options = {"forceinline": True, "_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, register_jitable(**options)(function))


def _cached(function: Function, *variant: object, **options: bool) -> Function:
    # numba names cache files after the function and watches only the function's own file. A name
    # for each build keeps an edited piece from going unnoticed, and two processes from
    # writing different builds to one file.
    function.__qualname__ = "_".join(map(str, (function.__name__, *variant, _FINGERPRINT)))
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, jit(function))
