"""How the engine's functions are compiled and cached.

The decorators only take note of a function. numba, which takes most of a second to import, is
loaded by the first compiled call, so that whoever needs only names or settings never waits for it.
"""

import hashlib
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, update_wrapper
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from tabq_engine.native.interpreting import INTERPRETER, NUMBER_SECONDS, size_of

Function = TypeVar("Function", bound=Callable[..., Any])
# An element of a structured array. Compiled code reads its fields as attributes.
Record: TypeAlias = Any
Records: TypeAlias = NDArray[Any]

# Casts for compiled code. An unsigned index saves numba's check for one counted from the end.
unsigned = cast(Callable[[Any], int], np.uint32)
signed = cast(Callable[[Any], int], np.int64)

_OPTIONS: dict[str, object] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_OPTIONS = _OPTIONS | {"forceinline": True, "_nrt": False}
# Taken now, since an upgrade may replace the files while this process still runs the old code.
_SOURCES = sorted(Path(__file__).parent.parent.rglob("*.py"))
_SOURCE_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).digest()

_lock = threading.RLock()
_unregistered: list[Callable[..., Any]] = []  # kernels that numba doesn't know of yet
_compiling = threading.Event()


def compiled(function: Function) -> Function:
    """Mark a loop that Python calls. It releases the GIL, and is cached on disk."""
    return cast(Function, _Compiled(function, variant=(), options={}))


def compiled_unless_small(function: Function) -> Function:
    """As `compiled`, for a pass or two over its arrays. A pass over small ones is interpreted."""
    return cast(Function, _CompiledUnlessSmall(function, variant=(), options={}))


def quickest(function: Function, seconds: float) -> Function:
    """A compiled function; or its plain Python, if `seconds` of that is the shorter wait."""
    return cast(Function, cast(_Compiled, function).quickest(seconds))


def compiled_for(*variant: object) -> Callable[[Function], Function]:
    """Mark one of several builds of a loop that allocates nothing, and so counts no references."""
    return _marker(variant, {"_nrt": False})


def kernel_for(*variant: object) -> Callable[[Function], Function]:
    """Mark one of several builds of a kernel so large that it is worth caching by itself."""
    return _marker(variant, _KERNEL_OPTIONS | {"no_cpython_wrapper": True})


def _marker(
    variant: tuple[object, ...], options: dict[str, object]
) -> Callable[[Function], Function]:
    def mark(function: Function) -> Function:
        return cast(Function, _Compiled(function, variant, options))

    return mark


def kernel(function: Function) -> Function:
    """Mark a piece that is inlined into compiled loops. From Python it runs as it is written."""
    _unregistered.append(function)
    return function


def is_compiling() -> bool:
    """Whether some thread of this process is waiting for the compiler."""
    return _compiling.is_set()


def load_numba() -> Any:
    """The numba module, once it knows all the kernels that have been defined."""
    with _lock:
        numba = _import_numba()
        register = numba.extending.register_jitable(**_KERNEL_OPTIONS)
        while _unregistered:
            register(_unregistered.pop())
    return numba


class _Compiled:
    """Stands for a compiled function until the first call, from Python or from compiled code."""

    def __init__(
        self, function: Callable[..., Any], variant: tuple[object, ...], options: dict[str, object]
    ) -> None:
        update_wrapper(self, function)
        self._function, self._variant, self._options = function, variant, options
        self._dispatcher: Any = None
        self._has_run = False  # as machine code
        self._is_cached = cache(self._look_in_cache)

    def __call__(self, *arguments: Any) -> Any:
        if INTERPRETER.is_running:
            return self._function(*arguments)
        return self.quickest(self._seconds_interpreted(arguments))(*arguments)

    def quickest(self, seconds: float) -> Callable[..., Any]:
        if not self._has_run and INTERPRETER.is_quicker(seconds, self._is_cached):
            return partial(INTERPRETER.run, self._function)
        self._has_run = True
        return cast(Callable[..., Any], self._dispatcher or self._load())

    def _seconds_interpreted(self, arguments: tuple[object, ...]) -> float:
        return math.inf

    def _look_in_cache(self) -> bool:
        folder = self._load().stats.cache_path
        return bool(folder) and any(Path(folder).glob(f"*{self._function.__qualname__}*"))

    def __reduce__(self) -> tuple[object, ...]:
        """numba's cache knows a function by a pickle of its closure, which may hold this."""
        return str, (self._function.__name__,)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks of an object that compiled code refers to."""
        return self._load()._numba_type_

    def _load(self) -> Any:
        with _lock:
            numba, function = load_numba(), self._function
            if self._dispatcher is None:
                # numba names a cache file after the function, and watches only the function's own
                # source file. This name changes with the variant and with any piece of the engine.
                digest = hashlib.sha256(_SOURCE_DIGEST + repr(self._variant).encode())
                function.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:12]}"
                dispatcher = numba.njit(function, **_OPTIONS | self._options)
                with suppress(RuntimeError):  # no folder can be written to, so it is compiled anew
                    dispatcher.enable_caching()
                    _load_without_the_compiler(dispatcher._cache)
                self._dispatcher = dispatcher
        return self._dispatcher


class _CompiledUnlessSmall(_Compiled):
    def _seconds_interpreted(self, arguments: tuple[object, ...]) -> float:
        return math.inf if self._has_run else NUMBER_SECONDS * size_of(arguments)


def _load_without_the_compiler(disk: Any) -> None:
    """Before numba reads its cache, it imports all that it would need to compile, SciPy too.

    That takes a third of a short command's time, and cached code needs only numba's allocator.
    """
    from numba.core.runtime import rtsys

    def load(signature: object, context: object) -> Any:
        rtsys.initialize(context)
        with disk._guard_against_spurious_io_errors():
            return disk._load_overload(signature, context)

    disk.load_overload = load


@cache
def _import_numba() -> Any:
    import numba
    from numba.core import event

    from tabq_engine.native import intrinsics

    class Watcher(event.Listener):  # type: ignore[misc]
        depth = 0  # compiling one function compiles those that it calls

        def on_start(self, _: object) -> None:
            self.depth += 1
            _compiling.set()

        def on_end(self, _: object) -> None:
            self.depth -= 1
            if not self.depth:
                _compiling.clear()

    event.register("numba:compile", Watcher())
    intrinsics.register()
    return numba
