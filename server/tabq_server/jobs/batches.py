"""Training a batch of runs for a slice of time.

Every snapshot, check and stop falls on a count of episodes or steps. The clock only decides
where a slice ends, so it can't change a result.
"""

import time
from dataclasses import dataclass, field

import numpy as np

from tabq_server.engine.learning.learners import NO_LIMIT, Learners, Settings, diverged, position_of
from tabq_server.engine.mdp import Flags, Longs, greedy
from tabq_server.engine.problem import Problem
from tabq_server.engine.records import Origin, Saved, Score
from tabq_server.store.queue import Report, Standing

CHECKPOINT_SECONDS = 5.0
_CHECK_GROWTH = 1.3 ** np.arange(110)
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
        self.report, self.report_bytes = Report(), 0
        self.first_episodes, self.first_steps, self.first_begun = position_of(batch.origin)
        self.last_episodes = self.first_episodes + self.settings.get("episodes", NO_LIMIT)
        self.last_steps = self.first_steps + self.settings.get("steps", NO_LIMIT)
        self.learners = batch.learners or self._start()

    def train(self, seconds: float) -> tuple[Report, Batch | None]:
        began, ended = time.monotonic(), np.zeros(len(self.batch.run_ids), np.bool_)
        while not ended.all():
            self._advance(ended)
            if (paused := self.learners.paused & ~ended).any():
                ended |= self._attend_to(paused)
            if time.monotonic() - began > seconds or self.report_bytes > _REPORT_BYTES:
                break
        if ended.all():
            return self.report, None
        self._set_aside(~ended, time.monotonic() - began)
        return self.report, self.batch

    def _start(self) -> Learners:
        batch = self.batch
        self.learners = Learners.start(self.problem.mdp, self.settings, batch.seeds, batch.origin)
        resumed = np.isin(batch.run_ids, list(batch.checkpoints))
        for index in np.flatnonzero(resumed).tolist():
            self.learners.restore(index, batch.checkpoints.pop(int(batch.run_ids[index])))
        fresh = np.flatnonzero(~resumed)
        self._snapshot(fresh, self._score(fresh) if self.settings["snapshot_every"] else None)
        return self.learners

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

    def _attend_to(self, paused: Flags) -> Flags:
        """Score the runs that have paused, keep what is due, and say which have ended."""
        runs, every = self.learners.runs, self.settings["snapshot_every"]
        spent = (runs["episodes"] >= self.last_episodes) | (runs["steps"] >= self.last_steps)
        checked = runs["steps"] >= runs["pause_steps"]
        periodic = (runs["episodes"] >= runs["pause_episodes"]) & bool(every)
        indices = np.flatnonzero(paused)
        scores = self._score(indices)
        overflowed = diverged(self.problem.mdp, self.learners.tables[indices])

        reasons = {}
        for index, score, broken in zip(indices.tolist(), scores, overflowed.tolist(), strict=True):
            if checked[index] or spent[index]:
                optimal = self.settings["until_optimal"] and score.optimal
                if (
                    reason := "diverged"
                    if broken
                    else "optimal"
                    if optimal
                    else spent[index] and "budget"
                ):
                    reasons[index] = reason
        ended = np.zeros_like(paused)
        ended[list(reasons)] = True
        due = (periodic | ended)[indices]
        kept = [
            None if broken else s for s, broken in zip(scores, overflowed.tolist(), strict=True)
        ]
        self._snapshot(
            indices[due], [score for score, wanted in zip(kept, due, strict=True) if wanted]
        )
        self._finish(reasons, dict(zip(indices.tolist(), kept, strict=True)))
        return ended

    def _score(self, indices: Longs) -> list[Score]:
        policies = greedy(self.learners.tables[indices])
        return self.problem.score(policies, self.settings["discount"])

    def _snapshot(self, indices: Longs, scores: list[Score] | list[Score | None] | None) -> None:
        tables = self.learners.tables[indices]
        self.report_bytes += tables.nbytes
        self.report.snapshots += zip(
            self.batch.run_ids[indices].tolist(),
            self.learners.runs["steps"][indices].tolist(),
            self.learners.episodes_begun[indices].tolist(),
            [score and score.total_reward for score in scores or [None] * len(indices)],
            [table.tobytes() for table in tables],
            strict=True,
        )

    def _finish(self, reasons: dict[int, str], scores: dict[int, Score | None]) -> None:
        indices = np.array(list(reasons), np.int64)
        self._save(indices, with_q=False)
        runs = self.learners.runs[indices]
        earned = self.learners.agents.curves["reward"][indices].cumsum(axis=1)[:, -1].tolist()
        complete = runs["episodes"].tolist()
        self.report.standings += map(
            Standing,
            self.batch.run_ids[indices].tolist(),
            self.learners.episodes_begun[indices].tolist(),
            runs["steps"].tolist(),
            reasons.values(),
            [
                total / count if count else None
                for total, count in zip(earned, complete, strict=True)
            ],
            (runs["saw_reward"] | (runs["episode_reward"] != 0)).tolist(),
            [scores[index] for index in reasons],
        )

    def _save(self, indices: Longs, with_q: bool) -> None:
        runs = self.learners.runs[indices]
        places = (
            self.batch.run_ids[indices].tolist(),
            runs["steps"].tolist(),
            runs["episodes"].tolist(),
        )
        for run_id, steps, episodes, saved in zip(
            *places, self.learners.save(indices), strict=True
        ):
            q = saved.q if with_q else None
            self.report.states.append((run_id, steps, episodes, saved.curve, saved.learner, q))

    def _set_aside(self, unfinished: Flags, seconds: float) -> None:
        """Keep the unfinished runs for the next slice, and report how far they have come."""
        batch = self.batch
        if not unfinished.all():
            self.learners = self.learners.only(unfinished)
            batch.run_ids, batch.seeds = batch.run_ids[unfinished], batch.seeds[unfinished]
        batch.learners, runs = self.learners, self.learners.runs
        batch.unsaved_seconds += seconds
        # Large tables are saved less often, so that saving stays a small part of the time.
        if batch.unsaved_seconds > CHECKPOINT_SECONDS * max(
            1, self.learners.agents.q.nbytes / 2**24
        ):
            batch.unsaved_seconds = 0
            self._save(np.arange(len(runs)), with_q=True)
        episodes, steps = self.learners.episodes_begun.tolist(), runs["steps"].tolist()
        self.report.standings += map(Standing, batch.run_ids.tolist(), episodes, steps)
        shares = np.maximum(
            (runs["episodes"] - self.first_episodes) / (self.last_episodes - self.first_episodes),
            (runs["steps"] - self.first_steps) / (self.last_steps - self.first_steps),
        )
        batch.live = sum(steps), float(shares.sum())
