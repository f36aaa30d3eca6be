"""The defaults for a finite model."""

from tabq_engine.environments.finite_model import FiniteModel
from tabq_engine.settings import Choices, Settings
from tabq_server.experiments.defaults.common import Defaults

_LONGEST_HORIZON = 1000
_MOST_NINES = 6


def default_discount(model: FiniteModel) -> float:
    """1 for a shortest-path problem, and otherwise high enough that the farthest goal counts.

    Where moves are random, 1 would let the rarest of loops make a policy's value infinite.
    """
    rewards = model.reward_range
    every_step_costs = rewards.best_step < 0
    if every_step_costs and model.deterministic and model.surely_ends:
        return 1.0
    nines = max(2, len(str(model.route_length)))
    # Where some steps cost more than others, idling on a cheap one may beat the walk to the goal.
    while every_step_costs and nines < _MOST_NINES and rewards.worst_step < rewards.best_step:
        optimum = model.optimum(1 - 10.0**-nines)
        if not (optimum and optimum.hides_goal):
            break
        nines += 1
    return 1 - 10.0**-nines


class ModelDefaults(Defaults):
    def __init__(self, model: FiniteModel, chosen: Choices) -> None:
        super().__init__(chosen)
        self._model = model

    def discount(self, _: Settings) -> float:
        return default_discount(self._model)

    def initial_q(self, settings: Settings) -> float:
        """As much as any policy could earn, so that every action gets tried.

        With the user's own step size and budget, such optimism may never wear off: then it is 0.
        """
        if "learning_rate" in self.chosen and self.has_budget:
            return 0.0
        rewards, discount = self._model.reward_range, settings.discount
        each_step, at_the_end = max(0.0, rewards.best_step), max(0.0, rewards.best_ending)
        steps = 1 / (1 - discount) if discount < 1 else self._horizon(settings)
        return float(f"{each_step * steps + at_the_end:.12g}")

    def until_optimal(self, _: Settings) -> bool:
        return not self.has_budget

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
        noiseless = self._model.deterministic and not settings.learner.noisy_targets
        return "constant" if noiseless or "learning_rate" in self.chosen else "visits"

    def epsilon(self, _: Settings) -> float:
        """Where no slip does it, wandering is what carries values back along a long path."""
        return 0.5 if self._model.deterministic else 0.3

    def decay_visits(self, settings: Settings) -> float:
        return float(round(self._horizon(settings)))

    def _horizon(self, settings: Settings) -> float:
        """About how many steps ahead a value looks."""
        if settings.discount == 1:
            return min(max(2 * self._model.route_length, 100), _LONGEST_HORIZON)
        return min(1 / (1 - settings.discount), _LONGEST_HORIZON)
