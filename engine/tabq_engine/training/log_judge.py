"""Judging runs on a log: the cautious model says when they stop, and the evidence scores them."""

from tabq_engine.learning.agents import Agents
from tabq_engine.logs.model import LogModel
from tabq_engine.mdp import Flags, Ints, Longs, greedy
from tabq_engine.settings import Settings
from tabq_engine.training.exact_judge import OPTIMAL, ExactJudge
from tabq_engine.training.judge import Assessment

CONVERGED = "converged"  # the best for the cautious model, which is not to say for the world


class LogJudge(ExactJudge):
    def __init__(self, log: LogModel, settings: Settings) -> None:
        super().__init__(log, settings)
        self._log = log

    def assess(
        self, agents: Agents, indices: Longs, at_check: Flags, spent: Flags
    ) -> list[Assessment]:
        on_the_model = super().assess(agents, indices, at_check, spent)
        return list(map(self._on_the_evidence, on_the_model, greedy(agents.tables[indices])))

    def _on_the_evidence(self, assessment: Assessment, policy: Ints) -> Assessment:
        if assessment.score is None:  # the run goes on, and only a snapshot needs its total
            wanted = self._settings.snapshot_every
            return Assessment(self._log.estimate(policy).total_reward if wanted else None)
        # Ranked on the cautious model, so that no choice among runs looks at the held-out steps.
        score = self._log.estimate(policy)._replace(ranking_reward=assessment.total_reward)
        reason = CONVERGED if assessment.stop_reason == OPTIMAL else assessment.stop_reason
        return Assessment(score.total_reward, reason, score)
