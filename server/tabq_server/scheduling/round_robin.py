"""Which experiment trains next. They take turns a slice at a time, so none waits behind another."""

import threading
from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tabq_server.scheduling.job import Job

MOST_AT_ONCE = 64  # experiments with batches in memory


@dataclass(eq=False)
class Entry:
    """One attempt at an experiment. Once it is removed, whatever it still produces is dropped."""

    experiment_id: int
    job: "Job | None" = None
    loading: threading.Lock = field(default_factory=threading.Lock)
    stored_at: float = 0.0


class Turns:
    def __init__(self) -> None:
        self._entries: dict[int, Entry] = {}  # the oldest first
        self._line: deque[Entry] = deque()  # those that may have a batch to take
        self._changed = threading.Condition()
        self._closed = False

    def __contains__(self, experiment_id: int) -> bool:
        return experiment_id in self._entries

    def experiment_ids(self) -> set[int]:
        with self._changed:
            return set(self._entries)

    def is_current(self, entry: Entry) -> bool:
        return self._entries.get(entry.experiment_id) is entry and not self._closed

    def add(self, experiment_id: int) -> None:
        with self._changed:
            entry = self._entries.setdefault(experiment_id, Entry(experiment_id))
            if len(self._entries) <= MOST_AT_ONCE:
                self.offer(entry)

    def remove(self, experiment_id: int) -> None:
        with self._changed:
            if self._entries.pop(experiment_id, None):
                for admitted in islice(self._entries.values(), MOST_AT_ONCE - 1, MOST_AT_ONCE):
                    self.offer(admitted)

    def offer(self, entry: Entry) -> None:
        """Put it at the back of the line, unless it is in the line already."""
        with self._changed:
            if self.is_current(entry) and entry not in self._line:
                self._line.append(entry)
                self._changed.notify()

    def next(self) -> Entry | None:
        """Wait for the next in line. None once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._line or self._closed)
            return None if self._closed else self._line.popleft()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
