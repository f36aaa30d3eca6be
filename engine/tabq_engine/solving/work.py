"""Counting a solver's work, so that a caller can bound it without looking at a clock."""

from tabq_engine.errors import Limit
from tabq_engine.turns import give_way

_CALL = 5_000  # what a call from Python costs, however little it does


class Work:
    """A running count of transitions visited."""

    def __init__(self, limit: Limit | None = None, advice: str = "") -> None:
        self._limit, self._advice = limit, advice
        self.done = 0.0

    def add(self, transitions: float) -> None:
        """Count one step of a method, and give way. Raises LimitExceeded once past the limit."""
        self.done += transitions + _CALL
        self.check(0)
        give_way()

    def check(self, transitions: float) -> None:
        """Raise LimitExceeded if so much more would pass the limit."""
        if self._limit and self.done + transitions > self._limit.most:
            raise self._limit.exceeded(self._advice)
