"""Training a batch of runs for a slice of time.

Every snapshot, check and stop falls on a count of episodes or steps. The clock only decides
where a slice ends, so it can't change a result.
"""

import time
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from tabq_engine.environments.finite_model import Problem
from tabq_engine.learning.learners import NO_LIMIT, Learners, diverged, position_of
from tabq_engine.mdp import Flags, Longs, greedy
from tabq_engine.records import Origin, Saved, Score, Settings
from tabq_server.scheduling.recorder import Recorder
from tabq_server.store.queue import Report

CHECKPOINT_SECONDS = 5.0
_CHECK_GROWTH = 1.3 ** np.arange(110)
_THOROUGH_STEPS = 1_000_000
_CALL_SECONDS = 0.02
_REPORT_BYTES = 32 * 2**20
_SPECIALISE_STEPS = 50_000_000  # of work, past which a build for the world's shape pays


@dataclass
class Batch:
    settings: Settings
    origin: Origin | None
    run_ids: Longs
    seeds: Longs
    checkpoints: dict[int, Saved]  # of runs that were interrupted, by id
    expected_steps: float  # of the whole setting
    learners: Learners | None = None  # until the first slice
    fuel: int = 20_000
    unsaved_seconds: float = 0.0
    live: tuple[int, float] = (0, 0.0)  # the steps of the runs under way, and their shares done
    key: int = field(init=False)

    def __post_init__(self) -> None:
        self.key = int(self.run_ids[0])


def train_slice(problem: Problem, batch: Batch, seconds: float) -> tuple[Report, Batch | None]:
    """Returns what there is to store, and the rest of the batch unless all its runs have ended."""
    return _Slice(problem, batch).train(seconds)


class _Slice:
    def __init__(self, problem: Problem, batch: Batch) -> None:
        self.problem, self.batch, self.settings = problem, batch, batch.settings
        self.first_episodes, self.first_steps, self.first_begun = position_of(batch.origin)
        self.last_episodes = self.first_episodes + self.settings.get("episodes", NO_LIMIT)
        self.last_steps = self.first_steps + self.settings.get("steps", NO_LIMIT)
        self.learners = batch.learners or Learners.start(
            problem.mdp, self.settings, batch.seeds, batch.origin
        )
        self.recorder = Recorder(self.learners, batch.run_ids)
        if batch.learners is None:
            self._begin()

    def train(self, seconds: float) -> tuple[Report, Batch | None]:
        began, ended = time.monotonic(), np.zeros(len(self.batch.run_ids), np.bool_)
        while not ended.all():
            self._advance(ended)
            if (paused := self.learners.paused & ~ended).any():
                ended[self._attend_to(paused)] = True
            if time.monotonic() - began > seconds or self.recorder.table_bytes > _REPORT_BYTES:
                break
        if ended.all():
            return self.recorder.report, None
        self._set_aside(~ended, time.monotonic() - began)
        return self.recorder.report, self.batch

    def _begin(self) -> None:
        """Interrupted runs go on from their checkpoints; the others get their first snapshot."""
        batch = self.batch
        resumed = np.isin(batch.run_ids, list(batch.checkpoints))
        for index in np.flatnonzero(resumed).tolist():
            self.learners.restore(index, batch.checkpoints.pop(int(batch.run_ids[index])))
        fresh = np.flatnonzero(~resumed)
        scored = self.settings["snapshot_every"]
        self.recorder.snapshot(fresh, self._score(fresh) if scored else [None] * len(fresh))

    def _advance(self, ended: Flags) -> None:
        """Train up to each run's next snapshot, check or end, for about one call's time."""
        runs, batch, every = self.learners.runs, self.batch, self.settings["snapshot_every"]
        episodes: Longs | int = self.last_episodes
        steps: Longs | int = self.last_steps
        if every:
            done = np.maximum(runs["episodes"], self.first_begun)
            episodes = np.minimum(episodes, (done // every + 1) * every)
        if self.settings["until_optimal"]:
            checks = self._check_schedule()
            steps = np.minimum(steps, checks[np.searchsorted(checks, runs["steps"], "right")])
        self.learners.pause_at(episodes, np.where(ended, 0, steps))

        work = max(batch.expected_steps, runs["steps"].sum())
        began = time.monotonic()
        self.learners.advance(self.problem.simulator, batch.fuel, work > _SPECIALISE_STEPS)
        if not self.learners.paused.all():
            pace = _CALL_SECONDS / max(time.monotonic() - began, 1e-6)
            batch.fuel = max(10, int(batch.fuel * min(max(pace, 0.25), 8)))

    def _check_schedule(self) -> Longs:
        """The steps at which to ask whether a run is optimal; spaced so that it costs little."""
        pairs = self.problem.mdp.n_states * self.problem.mdp.n_actions
        first = max(1_000, pairs * (2 if self.problem.deterministic else 50))
        return np.minimum(first * _CHECK_GROWTH, NO_LIMIT).astype(np.int64)

    def _attend_to(self, paused: Flags) -> Longs:
        """Score the runs that have paused, and record what is due. Returns those that ended."""
        indices = np.flatnonzero(paused)
        runs, scores = self.learners.runs[indices], self._score(indices)
        spent = (runs["episodes"] >= self.last_episodes) | (runs["steps"] >= self.last_steps)
        # A pause for a snapshot alone decides nothing, or snapshots would change results.
        deciding = spent | (runs["steps"] >= runs["pause_steps"])
        overflowed = np.array([score is None for score in scores])
        optimal = np.array(list(map(self._may_stop, scores, runs["steps"].tolist())))
        ended = deciding & (overflowed | optimal | spent)
        reasons = np.select([overflowed, optimal], ["diverged", "optimal"], "budget")

        due = ended | (runs["episodes"] >= runs["pause_episodes"])
        self.recorder.snapshot(indices[due], list(compress(scores, due)))
        self.recorder.finish(indices[ended], reasons[ended].tolist(), list(compress(scores, ended)))
        return np.asarray(indices[ended])

    def _score(self, indices: Longs) -> list[Score | None]:
        """None for a table that has overflowed."""
        tables = self.learners.tables[indices]
        scores = self.problem.score(greedy(tables), self.settings["discount"])
        overflowed = diverged(self.problem.mdp, tables).tolist()
        return [None if broken else score for score, broken in zip(scores, overflowed, strict=True)]

    def _may_stop(self, score: Score | None, steps: int) -> bool:
        """People also use a policy away from its own route, so that gets a while to be learned."""
        if not (self.settings["until_optimal"] and score and score.optimal):
            return False
        out_of_time = steps >= _THOROUGH_STEPS and not self.settings["exploring_starts"]
        return out_of_time or not score.mistake_count

    def _set_aside(self, unfinished: Flags, seconds: float) -> None:
        """Keep the unfinished runs for the next slice, and report how far they have come."""
        batch, indices = self.batch, np.flatnonzero(unfinished)
        self.recorder.progress(indices)
        batch.unsaved_seconds += seconds
        # Large tables are saved less often, so that saving stays a small part of the time.
        size = len(indices) * self.learners.agents.q[0].nbytes
        if batch.unsaved_seconds > CHECKPOINT_SECONDS * max(1, size / 2**24):
            batch.unsaved_seconds = 0
            self.recorder.checkpoint(indices)

        batch.learners = self.learners if unfinished.all() else self.learners.only(unfinished)
        batch.run_ids, batch.seeds, runs = (
            batch.run_ids[indices],
            batch.seeds[indices],
            batch.learners.runs,
        )
        shares = np.maximum(
            (runs["episodes"] - self.first_episodes) / (self.last_episodes - self.first_episodes),
            (runs["steps"] - self.first_steps) / (self.last_steps - self.first_steps),
        )
        batch.live = int(runs["steps"].sum()), float(shares.sum())
