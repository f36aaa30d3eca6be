"""What one run knows while it learns, as the pieces of the loop see it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.alias_table import Simulator
from tabq_engine.mdp import Floats
from tabq_engine.native.compiler import kernel

DECAYS = ("constant", "linear", "exponential", "visits")
CONSTANT, LINEAR, EXPONENTIAL, VISITS = range(len(DECAYS))
UNDECIDED = np.uint32(2**32 - 1)

RUN = np.dtype(
    [
        ("random", "u8"),  # the generator's counter
        ("steps", "i8"),
        ("episodes", "i8"),  # those completed
        ("episode_start", "i8"),  # the steps taken before this episode
        ("episode_reward", "f8"),
        ("learning_rate", "f8"),  # this episode's
        ("exploration", "f8"),  # this episode's epsilon, temperature or UCB weight
        ("next_stop", "i8"),  # the step limit or the pause, whichever comes first
        ("pause_steps", "i8"),
        ("pause_episodes", "i8"),
        ("state", "u4"),  # the spare state between episodes
        ("action", "u4"),  # one that the run is committed to, or UNDECIDED
        ("remembered", "u4"),  # the entries in use in its memory
        ("bin_shift", "u2"),  # a point of the curve sums 2**bin_shift episodes
        ("explored", "?"),  # whether the latest action was chosen to explore
        ("tops_ready", "?"),
        ("saw_reward", "?"),  # whether any episode's total differed from zero
    ],
    align=True,
)


class Schedule(NamedTuple):
    decay: int
    start: float
    final: float


class Parameters(NamedTuple):
    discount: float
    learning_rate: Schedule
    exploration: Schedule
    decay_an_episode: float  # the share of a decay that passes; 0 where it follows steps
    decay_a_step: float  # 0 where it follows episodes
    decay_visits: float
    trace_decay: float
    planning_steps: int
    exploring_starts: bool


class Shape(NamedTuple):
    """What the loop tests on every step. A build for one shape has these as constants."""

    width: int
    layout: int
    prefetched_lines: int
    counts_visits: bool
    logs: bool


class Agent(NamedTuple):
    """One run's part of a batch, with all that it shares with the others."""

    run: Any
    q: Floats  # by cell; changed through `table.put` alone
    tops: NDArray[Any]  # by state: see table.py
    visits: NDArray[np.uint32]  # by cell; empty where nothing needs them
    memory: NDArray[Any]  # whatever else the rule keeps
    curve: NDArray[Any]
    log: NDArray[Any]  # empty except in a replay
    world: Simulator
    parameters: Parameters
    shape: Shape


@kernel
def cell_of(agent: Agent, state: Any, action: Any) -> Any:
    # Unsigned, so that numba doesn't check for an index counted from the end.
    return np.uint32(state * agent.shape.width + action)
