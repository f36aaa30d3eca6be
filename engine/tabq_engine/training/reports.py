"""What training produces for the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tabq_engine.environments.environment import Environment
from tabq_engine.learning.agents import Agents
from tabq_engine.mdp import Longs
from tabq_engine.scoring.score import Score
from tabq_engine.training.judge import Assessment

# Plain tuples, since there may be millions: they are quicker to make and to collect.
SnapshotRow = tuple[int, int, int, float | None, bytes, float | None]
CheckpointRow = tuple[int, int, int, bytes, bytes, bytes | None]
SNAPSHOT_FIELDS = "run_id", "steps", "episode", "total_reward", "q", "gap"
CHECKPOINT_FIELDS = "run_id", "steps", "episodes", "curve", "arrays", "q"


class RunReport(NamedTuple):
    """How far a run has come. With a stop reason it has ended; with a score too, succeeded."""

    run_id: int
    episodes: int
    steps: int
    stop_reason: str | None = None
    training_reward: float | None = None
    saw_reward: bool | None = None
    score: Score | None = None


class Progress(NamedTuple):
    """Of the runs under way: their steps, and their shares of the budget spent, each summed."""

    steps: int = 0
    shares: float = 0.0

    @classmethod
    def total(cls, parts: Iterable["Progress"]) -> "Progress":
        return cls(*map(sum, zip(*parts, strict=True)))


@dataclass
class Report:
    """What some training produced. It is stored whole or not at all."""

    snapshots: list[SnapshotRow] = field(default_factory=list)
    checkpoints: list[CheckpointRow] = field(default_factory=list)
    runs: list[RunReport] = field(default_factory=list)
    # Snapshots from earlier on that runs answer with. Any may have been stored already.
    answers: list[SnapshotRow] = field(default_factory=list)
    raced: dict[int, Score] = field(default_factory=dict)  # new scores by run: see race.py

    def extend(self, other: "Report") -> None:
        self.snapshots += other.snapshots
        self.checkpoints += other.checkpoints
        self.runs += other.runs
        self.answers += other.answers


class Recorder:
    """Fills in a report. Each method takes runs by their indices in the batch."""

    def __init__(self, environment: Environment, agents: Agents, run_ids: Longs) -> None:
        self._environment, self._agents, self._run_ids = environment, agents, run_ids
        self.report, self.snapshot_bytes = Report(), 0

    def snapshot(self, indices: Longs, assessments: Sequence[Assessment]) -> None:
        tables = self._agents.tables[indices]
        self.snapshot_bytes += tables.nbytes
        run_ids, episodes, steps = self._positions(indices)
        data = [table.tobytes() for table in tables]
        rewards, gaps = [one.total_reward for one in assessments], [one.gap for one in assessments]
        self.report.snapshots += zip(run_ids, steps, episodes, rewards, data, gaps, strict=True)

    def finish(self, indices: Longs, assessments: Sequence[Assessment]) -> None:
        self._save(indices, with_q=False)  # which is in the last snapshot
        for run_id, assessment in zip(self._run_ids[indices].tolist(), assessments, strict=True):
            if assessment.answer:
                self.report.answers.append((run_id, *assessment.answer, None))
        runs = self._agents.runs[indices]
        self.report.runs += map(
            RunReport,
            *self._positions(indices),
            [assessment.stop_reason for assessment in assessments],
            self._training_rewards(indices),
            (runs["saw_reward"] | (runs["episode_reward"] != 0)).tolist(),
            [assessment.score for assessment in assessments],
        )

    def progress(self, indices: Longs) -> None:
        self.report.runs += map(RunReport, *self._positions(indices))

    def checkpoint(self, indices: Longs) -> None:
        self._save(indices, with_q=True)

    def _positions(self, indices: Longs) -> tuple[list[int], list[int], list[int]]:
        """The runs' ids, the episodes that they have begun, and their steps."""
        episodes, steps = self._agents.episodes_begun, self._agents.runs["steps"]
        return self._run_ids[indices].tolist(), episodes[indices].tolist(), steps[indices].tolist()

    def _training_rewards(self, indices: Longs) -> list[float | None]:
        # Summed in order, so that the room left in the curve can't change the last digit.
        totals = self._agents.arrays.curves["reward"][indices].cumsum(axis=1)[:, -1].tolist()
        counts = self._agents.runs["episodes"][indices].tolist()
        return [
            total / count if count else None for total, count in zip(totals, counts, strict=True)
        ]

    def _save(self, indices: Longs, with_q: bool) -> None:
        run_ids, _, steps = self._positions(indices)
        completed = self._agents.runs["episodes"][indices].tolist()
        checkpoints = self._agents.save(self._environment, indices)
        self.report.checkpoints += [
            (run_id, step, episodes, saved.curve, saved.arrays, saved.q if with_q else None)
            for run_id, step, episodes, saved in zip(
                run_ids, steps, completed, checkpoints, strict=True
            )
        ]
