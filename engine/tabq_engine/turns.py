"""How long work shares the cores, and stops once nobody wants it.

All long work calls `give_way` between pieces of 20 ms or less. On a thread that is running an
`Activity`, that is where it waits while others have their turn, and where it is stopped. On any
other thread it does nothing. The work keeps its place on its thread's stack, so it needs no way to
be saved and resumed, and the clock can't change what it computes.
"""

import ctypes
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from tabq_engine.mdp import Longs

Item = TypeVar("Item")
NextPiece = Callable[[], int]

PIECE = 2_000_000  # of compiled work, in transitions visited or the like
_ITEMS_IN_A_PIECE = 2_000  # of work in Python
_TURN_SECONDS = 0.02
_OVERDUE_SECONDS = 0.1  # without giving way, after which a thread's core is offered to others
_POLL_SECONDS = 0.05  # between a waiting thread's checks that it is still wanted
# A thread that lets go of Python's lock for microseconds, as between NumPy's calls, takes it back
# before a waiting thread wakes. So while short work runs, long work sleeps between its pieces.
_BURST_SECONDS, _BREATH_SECONDS = 0.0005, 0.002
# An activity lets later arrivals pass for this many times as long as it has run, up to a limit.
# So short work goes first, and long work is never starved.
_DEFERENCE, _MOST_DEFERENCE_SECONDS = 50, 5.0


class Stopped(BaseException):
    """The work is no longer wanted. It is no Exception, so that no handler of errors keeps it."""


class Cores:
    """The right to compute, for so many threads at a time.

    A thread that can't give way, as in a library's long call or the compiler, soon stops counting.
    It then shares the CPU as the system sees fit, and can't hold anyone up.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._lock = threading.Lock()
        self._holders: set[_Turn] = set()
        self._line: dict[_Turn, float] = {}  # each with its place; the lowest is next

    def take(self, turn: "_Turn") -> None:
        """Wait for a core. One that holds a core keeps it, unless another activity is waiting."""
        with self._lock:
            if turn in self._holders and all(
                other.activity is turn.activity for other in self._line
            ):
                return
            self._holders.discard(turn)
            turn.granted.clear()
            deference = min(_DEFERENCE * turn.activity.seconds, _MOST_DEFERENCE_SECONDS)
            self._line[turn] = time.monotonic() + deference
            self._deal()
        while not turn.granted.wait(_POLL_SECONDS):
            turn.activity.check()
            with self._lock:
                self._deal()

    def leave(self, turn: "_Turn") -> None:
        """Give up a core, or a place in the line."""
        with self._lock:
            self._holders.discard(turn)
            self._line.pop(turn, None)
            self._deal()

    def _deal(self) -> None:
        now = time.monotonic()
        self._holders = {turn for turn in self._holders if now - turn.began < _OVERDUE_SECONDS}
        while self._line and len(self._holders) < self.count:
            turn = min(self._line, key=self._line.__getitem__)
            del self._line[turn]
            self._holders.add(turn)
            turn.began = now
            turn.granted.set()


class Activity:
    """Work that somebody wants, such as a call or an experiment. Several threads may run it.

    A thread starts without a core, and asks for one only once it has run for a turn. So short work
    never waits.

    Attributes:
        seconds: How long its threads have run for.
        is_long: Whether it has outlasted a turn, or has had to wait.
    """

    def __init__(self, cores: Cores, is_wanted: Callable[[], bool]) -> None:
        self.cores, self._is_wanted = cores, is_wanted
        self.seconds, self.is_long, self._is_stopped = 0.0, False, False

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within this block, the calling thread works for the activity."""
        _thread.turn = turn = _Turn(self)
        try:
            _hurried.add(turn)
            self.check()
            yield
        finally:
            _thread.turn = None
            _hurried.discard(turn)
            self.cores.leave(turn)

    def check(self) -> None:
        """Raise Stopped if it isn't wanted, and from then on."""
        if self._is_stopped or not self._is_wanted():
            self._is_stopped = True
            raise Stopped


class _Turn:
    """One thread's present stretch of work on an activity."""

    def __init__(self, activity: Activity) -> None:
        self.activity, self.began, self.granted = activity, time.monotonic(), threading.Event()
        self.breathed = self.began

    def breathe(self) -> None:
        if any(other.activity is not self.activity for other in _hurried.copy()):
            time.sleep(_BREATH_SECONDS)
        self.breathed = time.monotonic()

    def become_long(self) -> None:
        self.activity.is_long = True
        _hurried.discard(self)

    def renew(self) -> None:
        self.become_long()
        self.activity.seconds += time.monotonic() - self.began
        self.activity.check()
        self.activity.cores.take(self)
        self.began = time.monotonic()


class _Thread(threading.local):
    turn: _Turn | None = None
    error: BaseException | None = None  # what has stopped a compiled loop


_thread = _Thread()
_hurried: set[_Turn] = set()  # short work, and work that others wait for


def give_way() -> None:
    """Between two pieces of work: let others have their turn, and raise Stopped if unwanted."""
    if turn := _thread.turn:
        turn.activity.check()
        now = time.monotonic()
        if now - turn.began > _TURN_SECONDS:
            turn.renew()
        if now - turn.breathed > _BURST_SECONDS and turn not in _hurried:
            turn.breathe()


def wait_for_a_core() -> None:
    """Before work that is known to need one."""
    if turn := _thread.turn:
        turn.renew()


def stop_if_unwanted() -> None:
    """For a thread that is `resting`, and so has no core to give up."""
    if turn := _thread.turn:
        turn.become_long()
        turn.activity.check()


@contextmanager
def resting() -> Iterator[None]:
    """Leave the core to others, while waiting for a disk, a cluster or another thread."""
    if turn := _thread.turn:
        turn.activity.cores.leave(turn)
    yield
    if turn:
        turn.began = time.monotonic()


@contextmanager
def hurrying() -> Iterator[None]:
    """Count as short work for a moment in which others wait for this thread, as in a write."""
    if turn := _thread.turn:
        _hurried.add(turn)
    try:
        yield
    finally:
        _hurried.discard(turn)


@contextmanager
def holding(lock: threading.Lock) -> Iterator[None]:
    """Hold a lock that others may keep through long work. The wait needs no core, and can stop."""
    if not lock.acquire(blocking=False):
        with resting():
            while not lock.acquire(timeout=_POLL_SECONDS):
                stop_if_unwanted()
    try:
        yield
    finally:
        lock.release()


def in_pieces(items: Iterable[Item], size: int = _ITEMS_IN_A_PIECE) -> Iterator[Item]:
    """The same items, giving way every so many. It adds next to nothing to the cost of each."""
    remaining = iter(items)

    def next_piece() -> list[Item]:
        give_way()
        return list(islice(remaining, size))

    return chain.from_iterable(iter(next_piece, []))


@contextmanager
def compiled_pieces() -> Iterator[tuple[Longs, NextPiece]]:
    """For a compiled loop: the work that is left of its piece, and a way to ask for the next.

    The loop counts its work off `piece[0]`, and asks `native.pieces.may_go_on` between steps. If
    it is told to stop, this block then raises Stopped.
    """
    yield np.array([PIECE if _thread.turn else sys.maxsize]), _NEXT_PIECE
    if error := _thread.error:
        _thread.error = None
        raise error
    give_way()


def _next_piece() -> int:
    try:
        give_way()
    except BaseException as error:  # which can't pass through compiled code
        _thread.error = error
        return 0
    return PIECE


_NEXT_PIECE: NextPiece = ctypes.CFUNCTYPE(ctypes.c_int64)(_next_piece)
