"""What the loop is handed at first: new agents' arrays, and the settings as numbers."""

import math
from functools import lru_cache

import numpy as np

from tabq_engine.environments.environment import Environment
from tabq_engine.learning.agent import (
    CONSTANT,
    DECAYS,
    RUN,
    VISITS,
    Parameters,
    Schedule,
    row_width,
)
from tabq_engine.learning.curves import POINT
from tabq_engine.learning.exploration import EXPLORATIONS
from tabq_engine.learning.loop import AgentArrays
from tabq_engine.learning.q_table import MAXIMUM
from tabq_engine.mdp import Floats, Longs
from tabq_engine.native.hardware import aligned_zeros
from tabq_engine.native.random import INCREMENT, draws_below, first_counters, scramble
from tabq_engine.settings import Settings, kind_of


def first_arrays(
    environment: Environment, settings: Settings, seeds: Longs, curve_points: int
) -> AgentArrays:
    """Agents that have learned nothing, and are between episodes."""
    count, terminal, n_actions = len(seeds), environment.n_states, environment.n_actions
    width, memory = row_width(n_actions), settings.learner.memory
    size = (terminal + 1) * width
    own_length = settings.learner.memory_length
    memory_length = own_length(settings) if own_length else size
    arrays = AgentArrays(
        runs=np.zeros(count, RUN),
        q=aligned_zeros(count * size, np.float64).reshape(count, size),
        maxima=np.zeros((count, terminal + 1), MAXIMUM),
        visits=np.zeros((count, size if settings.counts_visits else 0), np.uint32),
        memory=np.zeros((count, memory_length if memory else 0), memory or np.uint8),
        instances=np.zeros((count, environment.instance_size)),
        curves=np.zeros((count, curve_points), POINT),
    )
    arrays.runs["state"] = terminal
    arrays.runs["learning_rate"] = settings.learning_rate
    level = getattr(settings, EXPLORATIONS[settings.exploration].level)
    arrays.runs["exploration"], arrays.runs["exploring_draws"] = level, draws_below(level)
    arrays.runs["rows"] = 0 if environment.lists_states else terminal
    rows = arrays.q.reshape(count, terminal + 1, width)[:, :terminal]
    rows[..., :n_actions] = environment.masked(_initial_q(environment, settings, seeds))
    rows[..., n_actions:] = -np.inf
    return arrays


def _initial_q(environment: Environment, settings: Settings, seeds: Longs) -> Floats:
    n_states, n_actions = environment.n_states, environment.n_actions
    if not isinstance(settings.initial_q, str):
        return np.broadcast_to(settings.initial_q or 0.0, (1, n_states, n_actions))
    # Training takes the numbers after each counter, so taking those before it repeats none.
    steps_back = np.arange(1, n_states * (n_actions + 1) + 1, dtype=np.uint64)
    random_keys = scramble(first_counters(seeds)[:, None] - steps_back * INCREMENT)
    shuffled = np.argsort(random_keys.reshape(len(seeds), n_states, n_actions + 1))
    return shuffled[..., :n_actions].astype(np.float64)


@lru_cache(64)  # since a run with many snapshots calls the loop for every one
def parameters_of(settings: Settings, max_steps: int, is_known_to_end: bool) -> Parameters:
    def schedule(name: str) -> Schedule:
        decay, start, final = settings.decay_of(name)
        kind = kind_of(decay)
        pace = float(decay if kind == "factor" else settings.decay_rate)
        return Schedule(DECAYS.index(kind), float(start), float(final), pace)

    learning_rate = schedule("learning_rate")
    exploration = schedule(EXPLORATIONS[settings.exploration].level)
    decay_steps = None if settings.decay_episodes else settings.decay_steps or settings.steps
    return Parameters(
        discount=float(settings.discount),
        learning_rate=learning_rate,
        exploration=exploration,
        decay_per_episode=1 / (settings.decay_episodes or math.inf),
        decay_per_step=1 / (decay_steps or math.inf),
        decay_visits=float(settings.decay_visits),
        decays_with_time=not {learning_rate.decay, exploration.decay} <= {CONSTANT, VISITS},
        counts_visits=settings.counts_visits,
        trace_decay=float(settings.trace_decay),
        planning_steps=settings.planning_steps,
        n_steps=settings.n_steps,
        average_rate=float(settings.average_rate),
        random_ties=settings.random_ties,
        exploring_starts=settings.exploring_starts,
        max_steps=max_steps,
        is_known_to_end=is_known_to_end,
    )
