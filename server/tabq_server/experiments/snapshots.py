"""How many snapshots an experiment keeps, and how often to take one for watching it learn."""

import math
from collections.abc import Sequence

from tabq_engine.environments.environment import Environment
from tabq_engine.settings import Settings
from tabq_server import limits

_OVERHEAD = 64  # bytes in the store, besides the table
_FEWEST_TO_WATCH = 5
# By kind of world: the most snapshots of a run that are worth watching, and the bytes for all.
_ROOM = {"model": (100, 50e6), "log": (100, 50e6), "simulator": (80, 400e6)}
_EPISODES_IN_A_STEP_LIMIT = 4  # a guess, for a simulator whose budget is in steps


def most_bytes(shaped: Environment, settings: Settings) -> float:
    """What one run's snapshots take at worst. `shaped` is the environment with these settings."""
    first_and_last = 2
    every = settings.snapshot_every
    others = _most_episodes(shaped, settings) // every if every else 0
    return (first_and_last + others) * _bytes_of_one(shaped)


def interval_for_watching(environment: Environment, rows: Sequence[Settings], seeds: int) -> int:
    """A round number of episodes between snapshots, or 0 where too few could be kept."""
    most_of_a_run, room = _ROOM[environment.kind]
    longest = likely_bytes = worst_bytes = 0.0  # the last two, with a snapshot of every episode
    for settings in rows:
        shaped = environment.with_settings(settings)
        episodes = _likely_episodes(shaped, settings)
        if episodes == math.inf or shaped.lists_states:
            return 0
        longest = max(longest, episodes)
        likely_bytes += seeds * episodes * _bytes_of_one(shaped)
        worst_bytes += seeds * _most_episodes(shaped, settings) * _bytes_of_one(shaped)
    within_limit = 2 * worst_bytes / limits.SNAPSHOT_BYTES.most
    every = max(longest / most_of_a_run, likely_bytes / room, within_limit)
    return _rounded_up(every) if longest / every >= _FEWEST_TO_WATCH else 0


def _bytes_of_one(shaped: Environment) -> int:
    return 8 * shaped.n_states * shaped.n_actions + _OVERHEAD


def _most_episodes(shaped: Environment, settings: Settings) -> float:
    shortest = 1 if settings.exploring_starts else shaped.shortest_episode
    return min(settings.episodes or math.inf, (settings.steps or math.inf) / shortest)


def _likely_episodes(shaped: Environment, settings: Settings) -> float:
    """Infinite where it can't be told: in a model, an episode may be far below its step limit."""
    if shaped.kind != "simulator" or not settings.steps:
        return settings.episodes or math.inf
    by_steps = _EPISODES_IN_A_STEP_LIMIT * settings.steps / shaped.max_steps
    return min(settings.episodes or math.inf, by_steps)


def _rounded_up(value: float) -> int:
    """The next of 1, 2, 5, 10, 20 and so on."""
    power: int = 10 ** math.floor(math.log10(max(value, 1)))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= value)
