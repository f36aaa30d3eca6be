"""Which experiment starts a slice next. None waits for another's slice to end, however long."""

import threading
from collections import deque
from itertools import islice

from tabq_engine.turns import Activity, Cores
from tabq_server.scheduling.job import Job

MOST_AT_ONCE = 64  # experiments with batches in memory


class Attempt:
    """One attempt at an experiment. Once it is removed, its work stops, and nothing is stored."""

    def __init__(self, experiment_id: int, cores: Cores) -> None:
        self.experiment_id, self.is_current = experiment_id, True
        self.activity = Activity(cores, is_wanted=lambda: self.is_current)
        self.job: Job | None = None
        self.loading = threading.Lock()
        self.stored_at = 0.0
        self.slices = 0  # under way


class RoundRobin:
    """Every experiment may have one slice under way, and more while there are slots to spare.

    One slice more than the slots is let in, so that storing a report overlaps with training. A
    slice lasts until its report is stored, which bounds the memory in use.
    """

    def __init__(self, cores: Cores) -> None:
        self._cores, self.slots, self._slices = cores, 1, 0
        self._attempts: dict[int, Attempt] = {}  # the oldest first
        self._line: deque[Attempt] = deque()  # those that may have a batch to take
        self._changed = threading.Condition()
        self._closed = False

    def __contains__(self, experiment_id: int) -> bool:
        return experiment_id in self._attempts

    def experiment_ids(self) -> set[int]:
        with self._changed:
            return set(self._attempts)

    def set_slots(self, slots: int) -> None:
        with self._changed:
            self.slots = slots
            self._changed.notify_all()

    def add(self, experiment_id: int) -> None:
        with self._changed:
            attempt = self._attempts.setdefault(experiment_id, Attempt(experiment_id, self._cores))
            if len(self._attempts) <= MOST_AT_ONCE:
                self.offer(attempt)

    def remove(self, experiment_id: int) -> None:
        with self._changed:
            if removed := self._attempts.pop(experiment_id, None):
                removed.is_current = False
                if removed in self._line:
                    self._line.remove(removed)
                for admitted in islice(self._attempts.values(), MOST_AT_ONCE - 1, MOST_AT_ONCE):
                    self.offer(admitted)

    def offer(self, attempt: Attempt) -> None:
        """Put it at the back of the line, unless it is in the line already."""
        with self._changed:
            if attempt.is_current and attempt not in self._line:
                self._line.append(attempt)
                self._changed.notify_all()

    def begin_slice(self) -> Attempt | None:
        """Wait for the first in line that may start a slice. None once closed."""
        with self._changed:
            while not self._closed:
                has_room = self._slices <= self.slots
                if attempt := next((one for one in self._line if has_room or not one.slices), None):
                    self._line.remove(attempt)
                    attempt.slices += 1
                    self._slices += 1
                    return attempt
                self._changed.wait()
        return None

    def end_slice(self, attempt: Attempt) -> None:
        with self._changed:
            attempt.slices -= 1
            self._slices -= 1
            self._changed.notify_all()

    def close(self, seconds: float) -> None:
        """Stop all the work, and wait a while for it to end."""
        with self._changed:
            self._closed = True
            for attempt in self._attempts.values():
                attempt.is_current = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._slices, seconds)
