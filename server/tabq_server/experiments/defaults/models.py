"""The defaults for a finite model."""

import math

from tabq_engine.environments.finite_model import FiniteModel
from tabq_engine.scoring.optimum import Optimum
from tabq_engine.settings import Choices, Settings
from tabq_server.experiments.defaults.common import Defaults

_LONGEST_LOOK_AHEAD = 1000
_VALUE_ERROR = 0.01
_FAR_SIGHTED_VISITS = 300.0
_FEWEST_VISITS = 10.0
_MANY_UPDATES = 100
_FEW_ACTIONS, _FEW_PLANS = 8, 10_000
_WAGER_LEARNING_RATE, _WAGER_VISITS = 0.01, 1000.0
_STEP_SIZES = {"initial_q", "learning_rate", "learning_rate_decay", "decay_visits"}
_EXPLORATION = {"epsilon", "epsilon_decay", "exploration"}


class ModelDefaults(Defaults):
    def __init__(self, model: FiniteModel, chosen: Choices) -> None:
        super().__init__(chosen)
        self._model = model

    def for_long_returns(self) -> Choices:
        """Such targets are noisy, so their steps have to shrink early.

        They also lose the optimism at a pair's first update, so exploration must not fade.
        """
        return {"epsilon": 0.1, "decay_visits": 10.0}

    def discount(self, _: Settings) -> float:
        return self._model.best_discount

    def initial_q(self, settings: Settings) -> float:
        """As much as any policy could earn, so that every action gets tried.

        With the user's own step size and budget, such optimism may never wear off: then it is 0.
        A far-sighted run can't afford more optimism than the highest value that any state has.
        """
        if ("learning_rate" in self.chosen and self.has_budget) or self._is_wager(settings):
            return 0.0
        optimum = self._is_far_sighted(settings) and self._model.optimum(settings.discount)
        if optimum:
            return float(f"{optimum.values[optimum.states].max():.4g}")
        rewards, discount = self._model.reward_range, settings.discount
        each_step, at_the_end = max(0.0, rewards.best_step), max(0.0, rewards.best_ending)
        steps = 1 / (1 - discount) if discount < 1 else self._look_ahead_steps(settings)
        return float(f"{each_step * steps + at_the_end:.12g}")

    def until_optimal(self, _: Settings) -> bool:
        return not self.has_budget or "max_value_error" in self.chosen

    def max_value_error(self, settings: Settings) -> float | None:
        """People read values as money, so they have to be right too, where they can come to be.

        The user's own step size leaves noise in them, and the user's own exploration leaves its
        cost in those of an on-policy learner. With `until_optimal` the user has said when to stop.
        """
        stops_by_default = settings.until_optimal and "until_optimal" not in self.chosen
        if not (stops_by_default and settings.learner.discounts):
            return None
        stays_noisy = "learning_rate" in self.chosen and not self._is_noiseless(settings)
        if stays_noisy or (settings.learner.on_policy and self.chosen.keys() & _EXPLORATION):
            return None
        return _VALUE_ERROR

    def steps(self, settings: Settings) -> int | None:
        """With no budget: a cap if the run stops when optimal, or else a modest fixed number."""
        if settings.episodes is not None:
            return None
        pairs = self._model.n_states * self._model.n_actions
        if not settings.until_optimal:
            return min(max(1_000 * pairs, 100_000), 100_000_000)
        updates = min(max(100_000 * pairs, 100_000_000), 1_000_000_000)
        return updates // settings.updates_per_step

    def learning_rate_decay(self, settings: Settings) -> str:
        """A step size of 1 is right where targets hold no noise; otherwise they are averaged."""
        is_constant = self._is_noiseless(settings) or "learning_rate" in self.chosen
        return "constant" if is_constant else "visits"

    def learning_rate(self, settings: Settings) -> float:
        return _WAGER_LEARNING_RATE if self._is_wager(settings) else 1.0

    def exploring_starts(self, _: Settings) -> bool:
        """Where nothing ends, a random action may keep undoing slow changes, such as wear."""
        is_left_to_us = not self.chosen.keys() & _EXPLORATION
        return is_left_to_us and self._model.open_ended and not self._model.deterministic

    def epsilon(self, settings: Settings) -> float:
        """Where no slip does it, wandering is what carries values back along a long path."""
        if self._model.deterministic:
            return 0.5
        if self._is_far_sighted(settings):
            return 0.1
        return 0.15 if (self._updates_needed(settings) or 0) > _MANY_UPDATES else 0.3

    def decay_visits(self, settings: Settings) -> float:
        """Steps must stay large until the first values are forgotten, and then shrink at once."""
        if self._is_far_sighted(settings) and "initial_q" not in self.chosen:
            return _FAR_SIGHTED_VISITS
        if self._is_wager(settings):
            return _WAGER_VISITS
        visits = self._look_ahead_steps(settings)
        if updates := self._updates_needed(settings):
            visits = min(visits, max(updates / 3, _FEWEST_VISITS))
        return float(round(visits))

    def _updates_needed(self, settings: Settings) -> float | None:
        """Where moves are random and each has a cost: how many updates a value needs.

        That is the optimal episode's steps, or more if wearing off the first values takes more.
        """
        cost, first = -self._model.reward_range.best_step, settings.initial_q
        if not (0 < cost < math.inf and isinstance(first, float) and self._model.is_known_to_end):
            return None
        if not (optimum := self._optimum_for_q_learning(settings)):
            return None
        lowest = float(optimum.values[optimum.states].min())
        return max(optimum.score.mean_steps, abs(first - lowest) / cost)

    def _is_wager(self, settings: Settings) -> bool:
        """Whether a few moves, each one of many and free of cost, decide a payout by chance.

        The best of many noisy values is too high, and free moves pass that around without wearing
        it off. So steps must be small from the start. Random play finds the payout unaided.
        """
        rewards, actions = self._model.reward_range, self._model.n_actions
        are_free = rewards.worst_step >= 0 >= rewards.best_step
        if not are_free or actions <= _FEW_ACTIONS or self.chosen.keys() & _STEP_SIZES:
            return False
        optimum = self._optimum_for_q_learning(settings)
        return optimum is not None and optimum.score.mean_steps <= math.log(_FEW_PLANS, actions)

    def _optimum_for_q_learning(self, settings: Settings) -> Optimum | None:
        """The optimum of a true model with random moves, if Q-learning alone is to learn it.

        Other learners have more to unlearn, such as their own exploration, and need large steps.
        """
        learner, model = settings.learner, self._model
        is_q_learning = not (learner.memory or learner.noisy_targets or self.among_learners)
        is_random = model.kind == "model" and not model.deterministic
        return model.optimum(settings.discount) if is_q_learning and is_random else None

    def _is_far_sighted(self, settings: Settings) -> bool:
        """Where nothing ends and the discount is near 1, all values share one large level.

        Learning hardly moves that level, and large steps bias it upward. So it has to start near
        the truth, and the steps have to shrink early.
        """
        return self._model.open_ended and 0.99 < settings.discount < 1

    def _is_noiseless(self, settings: Settings) -> bool:
        return self._model.deterministic and not settings.learner.noisy_targets

    def _look_ahead_steps(self, settings: Settings) -> float:
        """About how many steps ahead a value looks."""
        if settings.discount == 1 and self._model.horizon:
            return min(self._model.horizon, _LONGEST_LOOK_AHEAD)
        if settings.discount == 1:
            return min(max(2 * self._model.route_length, 100), _LONGEST_LOOK_AHEAD)
        return min(1 / (1 - settings.discount), _LONGEST_LOOK_AHEAD)
