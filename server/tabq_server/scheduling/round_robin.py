"""Which experiment starts a slice next. None waits for another's slice to end, however long."""

import threading
import time
from collections import deque
from itertools import islice

from tabq_engine.turns import Activity, Cores
from tabq_server.scheduling.job import Job

MOST_AT_ONCE = 64  # experiments with batches in memory
_STAY_SECONDS = 5.0  # among those, after which an experiment makes room for one that waits


class Attempt:
    """One attempt at an experiment. Once it is removed, its work stops, and nothing is stored."""

    def __init__(self, experiment_id: int, cores: Cores) -> None:
        self.experiment_id, self.is_current = experiment_id, True
        self.activity = Activity(cores, is_wanted=lambda: self.is_current)
        self.job: Job | None = None
        self.loading = threading.Lock()
        self.admitted_at = self.stored_at = 0.0
        self.slices = 0  # under way


class RoundRobin:
    """Every experiment may have one slice under way, and more while there are slots to spare.

    One slice more than the slots is let in, so that storing a report overlaps with training. A
    slice lasts until its report is stored, which bounds the memory in use.
    """

    def __init__(self, cores: Cores) -> None:
        self._cores, self.slots, self._slices = cores, 1, 0
        self._attempts: dict[int, Attempt] = {}  # the admitted ones, then those that wait
        self._ready: deque[Attempt] = deque()  # those that may have a batch to take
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
                self._admit(attempt)

    def remove(self, experiment_id: int) -> None:
        with self._changed:
            if removed := self._attempts.pop(experiment_id, None):
                removed.is_current = False
                if removed in self._ready:
                    self._ready.remove(removed)
                if len(self._attempts) >= MOST_AT_ONCE:
                    *_, last_with_room = islice(self._attempts.values(), MOST_AT_ONCE)
                    self._admit(last_with_room)

    def _admit(self, attempt: Attempt) -> None:
        attempt.admitted_at = attempt.admitted_at or time.monotonic()
        self.offer(attempt)

    def should_make_room(self, attempt: Attempt) -> bool:
        """Whether it has had its stay, and another experiment waits to be admitted."""
        has_stayed = time.monotonic() - attempt.admitted_at > _STAY_SECONDS
        return has_stayed and len(self._attempts) > MOST_AT_ONCE

    def offer(self, attempt: Attempt) -> None:
        """Count it as ready for another slice, after those that are ready already."""
        with self._changed:
            if attempt.is_current and attempt not in self._ready:
                self._ready.append(attempt)
                self._changed.notify_all()

    def begin_slice(self) -> Attempt | None:
        """Wait for the first that is ready and may start a slice. None once closed."""
        with self._changed:
            while not self._closed:
                if attempt := self._next_to_start():
                    self._ready.remove(attempt)
                    attempt.slices += 1
                    self._slices += 1
                    return attempt
                self._changed.wait()
        return None

    def _next_to_start(self) -> Attempt | None:
        has_spare_slot = self._slices <= self.slots
        for attempt in self._ready:
            if has_spare_slot or not attempt.slices:
                return attempt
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
