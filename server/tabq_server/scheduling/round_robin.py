"""Which experiment trains next. They take turns a slice at a time, so none waits behind another."""

import threading
from collections import deque
from dataclasses import dataclass, field
from itertools import islice

from tabq_server.scheduling.job import Job

MOST_AT_ONCE = 64  # experiments with batches in memory


@dataclass(eq=False)
class Attempt:
    """One attempt at an experiment. Once it is removed, whatever it still produces is dropped."""

    experiment_id: int
    job: Job | None = None
    loading: threading.Lock = field(default_factory=threading.Lock)
    stored_at: float = 0.0


class RoundRobin:
    def __init__(self) -> None:
        self._attempts: dict[int, Attempt] = {}  # the oldest first
        self._line: deque[Attempt] = deque()  # those that may have a batch to take
        self._changed = threading.Condition()
        self._closed = False

    def __contains__(self, experiment_id: int) -> bool:
        return experiment_id in self._attempts

    def experiment_ids(self) -> set[int]:
        with self._changed:
            return set(self._attempts)

    def is_current(self, attempt: Attempt) -> bool:
        return self._attempts.get(attempt.experiment_id) is attempt and not self._closed

    def add(self, experiment_id: int) -> None:
        with self._changed:
            attempt = self._attempts.setdefault(experiment_id, Attempt(experiment_id))
            if len(self._attempts) <= MOST_AT_ONCE:
                self.offer(attempt)

    def remove(self, experiment_id: int) -> None:
        with self._changed:
            if self._attempts.pop(experiment_id, None):
                for admitted in islice(self._attempts.values(), MOST_AT_ONCE - 1, MOST_AT_ONCE):
                    self.offer(admitted)

    def offer(self, attempt: Attempt) -> None:
        """Put it at the back of the line, unless it is in the line already."""
        with self._changed:
            if self.is_current(attempt) and attempt not in self._line:
                self._line.append(attempt)
                self._changed.notify()

    def next(self) -> Attempt | None:
        """Wait for the next in line. None once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._line or self._closed)
            return None if self._closed else self._line.popleft()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
