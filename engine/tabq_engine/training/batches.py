"""Training a batch of runs for a slice of time.

Every snapshot, check and stop falls on a count of episodes or steps. The clock only decides
where a slice ends, so it can't change a result.
"""

import time
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from tabq_engine.environments.environment import Environment
from tabq_engine.learning.agents import NO_LIMIT, Agents
from tabq_engine.learning.checkpoints import Checkpoint, position_of
from tabq_engine.learning.pacing import Pace
from tabq_engine.mdp import Flags, Longs
from tabq_engine.settings import Settings
from tabq_engine.training.judge import DIVERGED, Assessment
from tabq_engine.training.judges import judge_for
from tabq_engine.training.reports import Progress, Recorder, Report

CHECKPOINT_SECONDS = 5.0
_CHECKPOINT_BYTES = 16 * 2**20  # larger tables are saved less often, so that saving stays cheap
_REPORT_BYTES = 32 * 2**20


@dataclass
class Batch:
    """Some runs of one setting, with all that carries over from one slice to the next."""

    settings: Settings
    origin: Checkpoint | None
    run_ids: Longs
    seeds: Longs
    checkpoints: dict[int, Checkpoint] = field(default_factory=dict)  # to go on from, by run id
    agents: Agents | None = None  # None until the first slice
    pace: Pace = field(default_factory=Pace)
    unsaved_seconds: float = 0.0
    progress: Progress = field(default_factory=Progress)
    key: int = field(init=False)  # stays the same as runs end and leave the batch

    def __post_init__(self) -> None:
        self.key = int(self.run_ids[0])


Sliced = tuple[Report, Batch | None]


def train_slice(environment: Environment, batch: Batch, seconds: float) -> Sliced:
    """Returns what there is to store, and the rest of the batch unless all its runs have ended."""
    return _Slice(environment.with_settings(batch.settings), batch).train(seconds)


class _Slice:
    def __init__(self, environment: Environment, batch: Batch) -> None:
        self.environment, self.batch, self.settings = environment, batch, batch.settings
        self.judge = judge_for(environment, self.settings)
        self.first = position_of(batch.origin)
        self.last_episodes = self.first.episodes + (self.settings.episodes or NO_LIMIT)
        self.last_steps = self.first.steps + (self.settings.steps or NO_LIMIT)
        self.agents = batch.agents or Agents.start(
            environment, self.settings, batch.seeds, batch.origin
        )
        self.recorder = Recorder(environment, self.agents, batch.run_ids)
        if batch.agents is None:
            self._begin()

    def train(self, seconds: float) -> Sliced:
        began, ended = time.monotonic(), np.zeros(len(self.batch.run_ids), np.bool_)
        while not ended.all():
            self._set_pauses(ended)
            self.batch.pace.advance(self.agents, self.environment)
            self._attend_to_paused(ended)
            if time.monotonic() - began > seconds or self.recorder.snapshot_bytes > _REPORT_BYTES:
                break
        self._come_to_rest(ended)
        if ended.all():
            return self.recorder.report, None
        self._set_aside(~ended, time.monotonic() - began)
        if self.environment.holds_a_run:
            self._leave_a_checkpoint()
        return self.recorder.report, self.batch

    def _begin(self) -> None:
        """Interrupted runs go on from their checkpoints; the others get their first snapshot."""
        batch = self.batch
        resumed = np.isin(batch.run_ids, list(batch.checkpoints))
        for index in np.flatnonzero(resumed).tolist():
            checkpoint = batch.checkpoints.pop(int(batch.run_ids[index]))
            self.agents.restore(self.environment, slice(index, index + 1), checkpoint)
        batch.pace.expect(self.agents, self.judge.expected_steps())
        fresh = np.flatnonzero(~resumed)
        assessments = [Assessment(None)] * len(fresh)
        if self.settings.snapshot_every:
            no = np.zeros(len(fresh), np.bool_)
            assessments = self._assess(fresh, no, no)
        self.recorder.snapshot(fresh, assessments)

    def _set_pauses(self, ended: Flags) -> None:
        """Have each run pause at its next snapshot, its next check or the end of its budget."""
        runs, checks = self.agents.runs, self.judge.checks()
        episodes: Longs | int = self.last_episodes
        if every := self.settings.snapshot_every:
            done = np.maximum(runs["episodes"], self.first.episodes_begun)
            episodes = np.minimum(episodes, (done // every + 1) * every)
        steps = np.minimum(self.last_steps, checks[np.searchsorted(checks, runs["steps"], "right")])
        self.agents.pause_at(episodes, np.where(ended, 0, steps))

    def _come_to_rest(self, ended: Flags) -> None:
        """Go on to where an environment that holds a run is best left, however long that takes."""
        while not ended.all() and self.recorder.snapshot_bytes <= _REPORT_BYTES:
            if (stop := self.environment.way_to_rest(self.agents.runs[0])) is None:
                return
            self._set_pauses(ended)
            episodes, steps = self.agents.runs[["pause_episodes", "pause_steps"]][0].tolist()
            stop_episodes, stop_steps = stop
            self.agents.pause_at(min(episodes, stop_episodes), min(steps, stop_steps))
            self.batch.pace.advance_to_pause(self.agents, self.environment)
            self.agents.pause_at(episodes, steps)
            self._attend_to_paused(ended)

    def _attend_to_paused(self, ended: Flags) -> None:
        if (paused := self.agents.paused & ~ended).any():
            ended[self._attend_to(np.flatnonzero(paused))] = True

    def _attend_to(self, paused: Longs) -> Longs:
        """Assess the runs that have paused, and record what is due. Returns those that ended."""
        runs = self.agents.runs[paused]
        spent = (runs["episodes"] >= self.last_episodes) | (runs["steps"] >= self.last_steps)
        assessments = self._assess(paused, runs["steps"] >= runs["pause_steps"], spent)
        ended = np.array([one.stop_reason is not None for one in assessments])

        kept = ended | (runs["episodes"] >= runs["pause_episodes"])
        self.recorder.snapshot(paused[kept], list(compress(assessments, kept)))
        if ended.any():
            self.recorder.finish(paused[ended], list(compress(assessments, ended)))
        return paused.compress(ended)

    def _assess(self, indices: Longs, at_check: Flags, spent: Flags) -> list[Assessment]:
        """A table that has overflowed gets no score, and fails its run at the next check."""
        sound = ~self.environment.diverged(self.agents.tables[indices])
        judged = iter(self.judge.assess(self.agents, indices[sound], at_check[sound], spent[sound]))
        return [
            next(judged) if is_sound else Assessment(None, DIVERGED if may_stop else None)
            for is_sound, may_stop in zip(sound.tolist(), (at_check | spent).tolist(), strict=True)
        ]

    def _set_aside(self, unfinished: Flags, seconds: float) -> None:
        """Keep the unfinished runs for the next slice, and report how far they have come."""
        batch, indices = self.batch, np.flatnonzero(unfinished)
        self.recorder.progress(indices)
        batch.unsaved_seconds += seconds
        size = len(indices) * self.agents.tables[0].nbytes
        is_due = batch.unsaved_seconds > CHECKPOINT_SECONDS * max(1, size / _CHECKPOINT_BYTES)
        if is_due or self.environment.holds_a_run:
            batch.unsaved_seconds = 0
            self.recorder.checkpoint(indices)

        batch.agents = self.agents if unfinished.all() else self.agents.only(unfinished)
        batch.run_ids, batch.seeds = batch.run_ids[indices], batch.seeds[indices]
        runs, first = batch.agents.runs, self.first
        shares = np.maximum(
            (runs["episodes"] - first.episodes) / (self.last_episodes - first.episodes),
            (runs["steps"] - first.steps) / (self.last_steps - first.steps),
        )
        batch.progress = Progress(int(runs["steps"].sum()), float(shares.sum()))

    def _leave_a_checkpoint(self) -> None:
        """The environment holds part of the run's state, and won't outlive this slice."""
        run_id, _, _, curve, arrays, q = self.recorder.report.checkpoints[-1]
        checkpoint = Checkpoint(q or b"", curve, arrays, self.settings.algorithm)
        self.batch.agents, self.batch.checkpoints = None, {run_id: checkpoint}
