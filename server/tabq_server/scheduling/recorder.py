"""What a batch's runs have to store, gathered into a report."""

from collections.abc import Sequence

from tabq_engine.learning.learners import Learners
from tabq_engine.mdp import Longs
from tabq_engine.records import Score
from tabq_server.store.queue import Report, Standing


class Recorder:
    """Each method takes runs by their indices in the batch."""

    def __init__(self, learners: Learners, run_ids: Longs) -> None:
        self._learners, self._run_ids = learners, run_ids
        self.report, self.table_bytes = Report(), 0

    def snapshot(self, indices: Longs, scores: Sequence[Score | None]) -> None:
        tables = self._learners.tables[indices]
        self.table_bytes += tables.nbytes
        run_ids, episodes, steps = self._positions(indices)
        rewards = [None if score is None else score.total_reward for score in scores]
        data = [table.tobytes() for table in tables]
        self.report.snapshots += zip(run_ids, steps, episodes, rewards, data, strict=True)

    def finish(
        self, indices: Longs, reasons: Sequence[str], scores: Sequence[Score | None]
    ) -> None:
        self._save(indices, with_q=False)  # which is in the last snapshot
        runs = self._learners.runs[indices]
        # Summed in order, so that the room left in the curve can't change the last digit.
        earned = self._learners.agents.curves["reward"][indices].cumsum(axis=1)[:, -1]
        counted = zip(earned.tolist(), runs["episodes"].tolist(), strict=True)
        means = [total / episodes if episodes else None for total, episodes in counted]
        saw_reward = runs["saw_reward"] | (runs["episode_reward"] != 0)
        outcomes = reasons, means, saw_reward.tolist(), scores
        self.report.standings += map(Standing, *self._positions(indices), *outcomes)

    def progress(self, indices: Longs) -> None:
        self.report.standings += map(Standing, *self._positions(indices))

    def checkpoint(self, indices: Longs) -> None:
        self._save(indices, with_q=True)

    def _positions(self, indices: Longs) -> tuple[list[int], list[int], list[int]]:
        """The runs' ids, the episodes that they have begun, and their steps."""
        episodes, steps = self._learners.episodes_begun, self._learners.runs["steps"]
        return self._run_ids[indices].tolist(), episodes[indices].tolist(), steps[indices].tolist()

    def _save(self, indices: Longs, with_q: bool) -> None:
        run_ids, _, steps = self._positions(indices)
        completed = self._learners.runs["episodes"][indices].tolist()
        states = zip(run_ids, steps, completed, self._learners.save(indices), strict=True)
        self.report.states += [
            (run_id, step, episodes, saved.curve, saved.learner, saved.q if with_q else None)
            for run_id, step, episodes, saved in states
        ]
