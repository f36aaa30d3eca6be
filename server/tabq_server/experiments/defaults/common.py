"""The defaults that every kind of world has."""

from tabq_engine.settings import Choices, Settings

_EXPONENTIAL_FLOOR = 100  # an exponential decay can't reach 0, so it ends this many times lower


class Defaults:
    """A method named after a setting gives its default, from the settings above that one."""

    def __init__(self, chosen: Choices) -> None:
        self.chosen = chosen
        self.has_budget = "episodes" in chosen or "steps" in chosen

    def epsilon_decay(self, settings: Settings) -> str:
        """A learner that values its own exploration finds the optimum only as that fades."""
        fades = settings.learner.on_policy and "epsilon" not in self.chosen
        return "visits" if fades else "constant"

    def final_learning_rate(self, settings: Settings) -> float:
        is_exponential = settings.learning_rate_decay == "exponential"
        return settings.learning_rate / _EXPONENTIAL_FLOOR if is_exponential else 0.0

    def final_epsilon(self, settings: Settings) -> float:
        is_exponential = settings.epsilon_decay == "exponential"
        return settings.epsilon / _EXPONENTIAL_FLOOR if is_exponential else 0.0

    def final_temperature(self, settings: Settings) -> float:
        return settings.temperature / _EXPONENTIAL_FLOOR

    def decay_episodes(self, settings: Settings) -> int | None:
        return settings.episodes
