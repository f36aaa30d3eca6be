"""Judging runs on a finite model, where scores are exact and the optimum is known."""

import math

from tabq_engine.environments.finite_model import FiniteModel
from tabq_engine.learning.agents import Agents
from tabq_engine.mdp import Flags, Longs, greedy
from tabq_engine.scoring import aim
from tabq_engine.scoring.exact import score_policies
from tabq_engine.scoring.score import Score
from tabq_engine.settings import Settings
from tabq_engine.training.judge import BUDGET, NO_CHECKS, Assessment, Judge, growing_checks

OPTIMAL = "optimal"
_CHECK_GROWTH = 1.3
_THOROUGH_STEPS = 1_000_000  # until then, a policy has to be right away from its own path too


class ExactJudge(Judge):
    def __init__(self, model: FiniteModel, settings: Settings) -> None:
        self._model, self._settings = model, settings
        self._pairs = model.n_states * model.n_actions

    def checks(self) -> Longs:
        if not self._settings.until_optimal:
            return NO_CHECKS
        visits = 2 if self._model.deterministic else 50
        return growing_checks(max(1_000, visits * self._pairs), _CHECK_GROWTH)

    def assess(
        self, agents: Agents, indices: Longs, at_check: Flags, spent: Flags
    ) -> list[Assessment]:
        tables, discount = agents.tables[indices], self._settings.discount
        if (at_check | spent).any():
            scores = self._model.score_tables(tables, discount)
        else:  # snapshots may be many, and keep only the total reward and the gap
            optimum = self._model.optimum(discount)
            scores = score_policies(self._model.mdp, greedy(tables), discount, optimum)
        steps = agents.runs["steps"][indices].tolist()
        return list(map(self._assessment, scores, steps, at_check.tolist(), spent.tolist()))

    def _assessment(self, score: Score, steps: int, at_check: bool, spent: bool) -> Assessment:
        if (at_check or spent) and self._may_stop(score, steps):
            return Assessment(score.total_reward, OPTIMAL, score, gap=score.gap)
        if spent:
            return Assessment(score.total_reward, BUDGET, score, gap=score.gap)
        return Assessment(score.total_reward, gap=score.gap)

    def _may_stop(self, score: Score, steps: int) -> bool:
        """People also use a policy away from its own path, so that gets a while to be learned."""
        if not (self._settings.until_optimal and score.optimal):
            return False
        if self._settings.max_value_error and not self._is_accurate(score):
            return False
        out_of_time = steps >= _THOROUGH_STEPS and not self._settings.exploring_starts
        return out_of_time or not score.mistake_count

    def _is_accurate(self, score: Score) -> bool:
        """Whether the values are right, and no near tie between them costs much at the aim."""
        model, optimum = self._model, self._model.optimum(self._settings.discount)
        assert optimum and score.value_error is not None and self._settings.max_value_error
        best, own = aim.earned(model, optimum.score), aim.earned(model, score)
        is_short = score.margin is None and aim.exceeds(model, best, own, aim.SHORTFALL / 2)
        return score.value_error <= self._settings.max_value_error and not is_short

    def expected_steps(self) -> float:
        model, settings = self._model, self._settings
        episode = model.max_steps
        if model.route_length:
            episode = min(max(4 * model.route_length, model.n_states // 10), episode)
        by_episodes = (settings.episodes or math.inf) * episode
        until_optimal = 500 * self._pairs if settings.until_optimal else math.inf
        return min(settings.steps or math.inf, by_episodes, until_optimal)

    def cost(self) -> float:
        mdp = self._model.mdp
        return 0 if self._model.deterministic else len(mdp.reward) * min(mdp.max_steps, 1000) / 100
