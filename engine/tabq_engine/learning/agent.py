"""What one run knows while it learns, as the kernels of the loop see it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.mdp import Floats
from tabq_engine.native.compiler import Record, Records, kernel, unsigned

DECAYS = ("constant", "linear", "exponential", "visits", "rate", "factor")
CONSTANT, LINEAR, EXPONENTIAL, VISITS, RATE, FACTOR = range(len(DECAYS))
UNDECIDED = unsigned(2**32 - 1)  # in place of an action
AT_ONCE = 0  # as a run's `next_stop`: it has to get ready again before its next step
VECTOR_WIDTHS = (4, 8)

# The part of a run's record that a checkpoint keeps.
SAVED_RUN = np.dtype(
    [
        ("random", "u8"),  # the generator's counter
        ("steps", "i8"),
        ("episodes", "i8"),  # those completed
        ("episode_start", "i8"),  # the steps taken before this episode
        ("episode_reward", "f8"),
        ("state", "u4"),  # the terminal state between episodes
        ("action", "u4"),  # one that the run is committed to, or UNDECIDED
        ("remembered", "u4"),  # how many entries of the learner's memory are in use
        ("merges", "u2"),  # how often the curve's points were merged in pairs
        ("explored", "?"),  # whether the latest action was chosen to explore
        ("saw_reward", "?"),  # whether any episode's total differed from zero
        ("saw_ending", "?"),  # whether any episode ended before it was cut off
        ("started_rows", "i8"),  # those whose part of the learner's memory has been filled in
    ]
)
RUN = np.dtype(
    [
        *SAVED_RUN.descr,
        ("upcoming", "u8"),  # the generator's next number
        ("rows", "i8"),  # of the Q-table that are in use
        ("ready_rows", "i8"),  # those whose maxima have been worked out
        ("truncated", "?"),  # whether the environment has just cut the episode off
        ("learning_rate", "f8"),  # this episode's
        ("exploration", "f8"),  # this episode's epsilon, temperature or UCB weight
        ("exploring_draws", "i8"),  # with that epsilon, how many of all draws explore
        ("pause_steps", "i8"),
        ("pause_episodes", "i8"),
        ("next_stop", "i8"),  # the steps at the step limit or the pause, whichever comes first
        ("log_place", "i8"),  # where the next update goes; below 0 while some are passed over
    ],
    align=True,
)


class Schedule(NamedTuple):
    """How a learning rate or a level of exploration changes."""

    decay: int
    start: float
    final: float
    pace: float  # the rate or the factor for each episode, in decays of those kinds


class Parameters(NamedTuple):
    """Settings, as numbers that kernels can read."""

    discount: float
    learning_rate: Schedule
    exploration: Schedule
    decay_per_episode: float  # the share of a decay that passes; 0 where it follows steps
    decay_per_step: float  # 0 where it follows episodes
    decay_visits: float
    decays_with_time: bool  # whether either of the two schedules follows episodes or steps
    counts_visits: bool
    trace_decay: float
    planning_steps: int
    n_steps: int
    average_rate: float
    random_ties: bool
    exploring_starts: bool
    max_steps: int
    is_known_to_end: bool


class Shape(NamedTuple):
    """How a build of the loop lays out its tables. Tests of these cost nothing at run time."""

    width: int  # of a row of the Q-table
    vector_width: int  # the same if a row is handled as one vector, and otherwise 0
    keeps_maxima: bool  # whether each row's maximum is kept up to date, or found when needed
    lists_states: bool
    logs: bool


class Agent(NamedTuple):
    """One run's state, with all that it shares with the other runs of its batch.

    `q`, `visits` and `memory` are flat, and `index_of` finds a state and action in them.
    """

    run: Record  # a RUN
    q: Floats  # changed through `set_value` alone
    maxima: Records  # of each row: see q_table.py
    visits: NDArray[np.uint32]  # empty where nothing needs them
    memory: Records  # whatever else the learner keeps
    instance: Floats  # whatever the environment keeps
    curve: Records
    weights: Floats  # room for one row, in which a behaviour may weigh up the actions
    log: Records  # empty except in a replay
    environment: Any  # the environment's arrays, in a tuple of its own
    terminal: int  # an extra state that every ending leads to, and that is worth zero
    parameters: Parameters
    shape: Shape


def row_width(n_actions: int) -> int:
    """A short row is padded with illegal actions, so that it can be handled as one vector."""
    return next((width for width in VECTOR_WIDTHS if n_actions <= width), n_actions)


@kernel
def index_of(agent: Agent, state: int, action: int) -> int:
    return unsigned(state * agent.shape.width + action)
