"""Settings derived from the world, so that it is learned with no tuning."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tabq_engine.environments.environment import Environment
from tabq_engine.errors import InvalidInput
from tabq_engine.settings import SETTINGS, Choices, Settings
from tabq_server.experiments.defaults.common import Defaults
from tabq_server.experiments.defaults.models import ModelDefaults
from tabq_server.experiments.defaults.simulators import SimulatorDefaults

DEFAULTS: dict[str, Callable[[Any, Choices], Defaults]] = {
    "model": ModelDefaults,
    "simulator": SimulatorDefaults,
    "log": ModelDefaults,
}


def defaults_for(environment: Environment, chosen: Choices) -> Defaults:
    return DEFAULTS[environment.kind](environment, chosen)


def resolve(environment: Environment, chosen: Choices, among_learners: bool = False) -> Settings:
    """Every setting that applies: as it was chosen, or else its default for this environment."""
    defaults, settings = defaults_for(environment, chosen), Settings()
    defaults.among_learners = among_learners
    for name in SETTINGS:
        if name in defaults.foreign or not settings.applies(name):
            continue
        change: dict[str, Any] = {}
        if name in chosen:
            change[name] = chosen[name]
        elif derive := getattr(defaults, name, None):
            change[name] = derive(settings)
        settings = replace(settings, **change) if change else settings
    for name in ("learning_rate", "epsilon"):
        decay, start, final = settings.decay_of(name)
        if decay == "exponential" and not (start and final):
            raise InvalidInput(f"an exponential decay needs {name} and final_{name} above 0")
    return settings
