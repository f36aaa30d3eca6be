"""What carries over from a run to one that continues it."""

import math
from collections.abc import Iterable

from tabq_engine.errors import InvalidInput
from tabq_engine.learning.checkpoints import Position
from tabq_engine.settings import Choices, Settings
from tabq_server.experiments.defaults import resolve
from tabq_server.experiments.sweeps import BUDGET_SETTINGS, Alternatives
from tabq_server.worlds.world import World

# Defaults that are derived together. They may not suit a run that has other settings.
_GROUPS = (
    BUDGET_SETTINGS,
    {"learning_rate", "learning_rate_decay", "final_learning_rate"},
    {"epsilon", "epsilon_decay", "final_epsilon"},
    *({name} for name in ("initial_q", "decay_visits", "exploration", "exploring_starts")),
)


def changes(resolved: Choices, asked: Alternatives) -> set[str]:
    """The settings with which a run would learn otherwise than the one that it continues."""
    differing = {name for name, values in asked.items() if values != [resolved.get(name)]}
    return differing - BUDGET_SETTINGS - {"snapshot_every"}


def inheritance(world: World, resolved: Choices, chosen: Choices, asked: Alternatives) -> Choices:
    """The settings that carry over. With no change but to the budget, that is all of them.

    Otherwise the groups that neither the user nor the world had a say in are left out.
    """
    stated = chosen.keys() | world.suggested.keys()
    if not changes(resolved, asked):
        stated |= resolved.keys() - BUDGET_SETTINGS
        is_sweep = any(len(values) > 1 for values in asked.values())
        if resolved.get("until_optimal") and not (is_sweep or asked.keys() & BUDGET_SETTINGS):
            stated |= BUDGET_SETTINGS
    derived = {name for group in _GROUPS if not group & stated for name in group}
    return {name: value for name, value in resolved.items() if name not in derived}


def guess_chosen(world: World, resolved: Choices) -> Choices:
    """Version 0.1.0 didn't store what was chosen: take it to be what differs from the defaults."""
    chosen = {name: resolved[name] for name in ("algorithm", "discount")}
    usual = resolve(world.environment, chosen).to_choices() | {"exploring_starts": False}  # as then
    return {name: value for name, value in resolved.items() if value != usual.get(name)}


def check_still_learning(rows: Iterable[Settings], position: Position) -> None:
    for settings in rows:
        if settings.decay_episodes is None:
            is_over = position.steps >= (settings.decay_steps or math.inf)
        else:
            is_over = position.episodes >= settings.decay_episodes
        if (
            is_over
            and settings.learning_rate_decay == "linear"
            and not settings.final_learning_rate
        ):
            raise InvalidInput(
                "that run's learning rate has decayed to 0, so it would learn nothing more; "
                "give learning_rate"
            )
