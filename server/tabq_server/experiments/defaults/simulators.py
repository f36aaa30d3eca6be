"""The defaults for a simulator. One method serves all; a preset may suggest better for its own."""

import math

from tabq_engine.settings import Choices, Settings
from tabq_engine.simulators.built_in import BuiltIn
from tabq_engine.simulators.simulation import Simulation
from tabq_server.experiments.defaults.common import Defaults

_USUAL_STEPS = {True: 30_000_000, False: 2_000_000}  # some seconds' worth, by whether compiled
_STEPS_FOR_A_VALUE = 400  # that a table needs, on average, to be filled in
_RESOLUTIONS = (1 / 8, 1 / 2, 2, 8)  # the sizes that are tried, as multiples of that
_MOST_BINS = 128
_SPARSELY_VISITED = {"cartpole"}  # presets that use so few of their bins that any budget fills them


class SimulatorDefaults(Defaults):
    def __init__(self, simulation: Simulation, chosen: Choices) -> None:
        self._simulation, self._traits = simulation, simulation.traits
        advice = "a simulator has no known optimum; use until_settled"
        self.foreign = {"until_optimal": advice, "max_value_error": advice}
        if not simulation.real_axes:
            self.foreign["bins"] = Defaults.foreign["bins"]
        super().__init__(chosen)

    def alternatives(self) -> dict[str, list[int]]:
        """With no budget, several resolutions are tried, since none suits every simulator."""
        if self.has_budget or "bins" in self.chosen or not self._simulation.real_axes:
            return {}
        steps = _USUAL_STEPS[self._traits.compiled]
        return {"bins": sorted({self._bins_for(size * steps) for size in _RESOLUTIONS})}

    def fitted(self, suggested: Choices) -> Choices:
        """A preset's bins suit its own budget, and a smaller one would leave them empty."""
        simulation, steps = self._simulation, self._steps_in_budget(self._traits.max_steps)
        if not isinstance(simulation, BuiltIn) or simulation.task in _SPARSELY_VISITED:
            return suggested
        own, share = int(suggested["bins"]), min(steps / float(suggested["steps"]), 1)
        in_proportion = _even(own * share ** (1 / simulation.real_axes))
        return {**suggested, "bins": min(own, max(in_proportion, self._bins_for(steps)))}

    def algorithm(self, _: Settings) -> str:
        """A step often stays in its bin, so values spread slowly unless traces carry them back."""
        return "q_lambda" if self._simulation.real_axes else "q_learning"

    def trace_decay(self, _: Settings) -> float:
        return 0.8

    def bins(self, _: Settings) -> int:
        """As many as the budget can fill."""
        steps = self._steps_in_budget(self._traits.max_steps / 2)
        return self._bins_for(steps if self.has_budget else _USUAL_STEPS[self._traits.compiled])

    def _steps_in_budget(self, episode_steps: float) -> float:
        by_episodes = float(self.chosen.get("episodes", math.inf)) * episode_steps
        return min(float(self.chosen.get("steps", math.inf)), by_episodes)

    def _bins_for(self, steps: float) -> int:
        whole = math.prod(axis.bins or 1 for axis in self._simulation.axes if axis.whole)
        states = min(steps, 1e9) / _STEPS_FOR_A_VALUE / self._traits.n_actions / whole
        return min(_even(states ** (1 / self._simulation.real_axes)), _MOST_BINS)

    def initial_q(self, _: Settings) -> float:
        return 0.0

    def until_settled(self, _: Settings) -> bool:
        return not self.has_budget

    def steps(self, settings: Settings) -> int | None:
        """With no budget: a cap if the run stops once it has settled."""
        return None if settings.episodes else _USUAL_STEPS[self._traits.compiled]

    def learning_rate_decay(self, _: Settings) -> str:
        """Targets have to be averaged, since even certain moves are noisy from bin to bin."""
        return "constant" if "learning_rate" in self.chosen else "visits"


def _even(bins: float) -> int:
    """So that the middle of a range, often its zero, is an edge."""
    return max(2 * round(bins / 2), 2)
