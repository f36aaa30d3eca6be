"""The defaults that every kind of world has."""

from collections.abc import Mapping, Sequence

from tabq_engine.errors import InvalidInput
from tabq_engine.settings import Choices, Settings, Value

_EXPONENTIAL_FLOOR = 100  # an exponential decay can't reach 0, so it ends this many times lower


class Defaults:
    """A method named after a setting gives its default, from the settings above that one."""

    # The settings that this kind of world has no use for, each with what to tell who asks for it.
    foreign: Mapping[str, str] = {
        "bins": "bins applies only to a simulator whose observations have real numbers",
        "until_settled": "until_settled applies only to a simulator; use until_optimal instead",
    }

    def __init__(self, chosen: Choices) -> None:
        for name in chosen.keys() & self.foreign.keys():
            if chosen[name]:
                raise InvalidInput(self.foreign[name])
        if {"decay_episodes", "decay_steps"} <= chosen.keys():
            raise InvalidInput("give decay_episodes or decay_steps, not both")
        self.chosen = chosen
        self.among_learners = False  # whether other learners are to be compared on these settings
        self.has_budget = "episodes" in chosen or "steps" in chosen

    def alternatives(self) -> Mapping[str, Sequence[Value]]:
        """Values to sweep unasked, where no one default suits every world."""
        return {}

    def fitted(self, suggested: Choices) -> Choices:
        """A world's suggestions, fitted to the budget that was chosen."""
        return suggested

    def for_long_returns(self) -> Choices:
        """Defaults for a whole experiment in which some learner's targets span several steps."""
        return {}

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
        return None if "decay_steps" in self.chosen else settings.episodes

    def decay_steps(self, settings: Settings) -> int | None:
        """Recorded, so that a run that continues with another budget keeps its decay."""
        return None if settings.decay_episodes else settings.steps
