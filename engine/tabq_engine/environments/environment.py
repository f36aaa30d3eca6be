"""What the loop needs of anything that it learns from."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from tabq_engine.mdp import Flags, Floats
from tabq_engine.native.compiler import Record, Records

if TYPE_CHECKING:
    from tabq_engine.learning.agent import Agent
    from tabq_engine.learning.checkpoints import NamedArrays
    from tabq_engine.settings import Settings


class Outcome(NamedTuple):
    """What an action led to."""

    reward: float
    next_state: int  # after an ending: `agent.terminal`, whose Q-values stay zero
    entered: int  # the state that was really entered, also at an ending; -1 if it has no row
    truncated: bool  # whether the environment cuts the episode off here, before its step limit


class Dynamics(NamedTuple):
    """An environment as two kernels. Each gets one random draw, and may take more from the run.

    They find the environment's `arrays` in `agent.environment`, and what it keeps for the run in
    `agent.instance`.
    """

    reset: "Callable[[Agent, int], int]"  # (agent, draw) -> an episode's first state
    step: "Callable[[Agent, int, int, int], Outcome]"  # (agent, state, action, draw)


class Environment(ABC):
    """Something that a learner steps through, with its states and actions numbered from 0."""

    kind: ClassVar[str]  # decides how runs are judged: see training/judges.py
    n_states: int
    n_actions: int
    max_steps: int
    instance_size = 0  # how many numbers it keeps for each run, such as a position and a speed
    lists_states = False  # whether it adds states as it meets them, by counting up `run.rows`
    is_known_to_end = False  # whether it is known to have endings before any is met
    may_be_interpreted = False  # whether its kernels give the same bits as plain Python
    holds_a_run = False  # whether it has state of its own, and so serves one run at a time

    @property
    @abstractmethod
    def dynamics(self) -> Dynamics: ...

    @property
    @abstractmethod
    def arrays(self) -> tuple[object, ...]:
        """The arrays and numbers that its kernels read."""

    @property
    def shortest_episode(self) -> int:
        """No episode takes fewer steps than this."""
        return 1

    def with_settings(self, settings: "Settings") -> Self:
        """The environment for the runs of one setting."""
        return self

    def masked(self, tables: Floats) -> Floats:
        """Q-values with -inf for each illegal action."""
        return tables

    def diverged(self, tables: Floats) -> Flags:
        """Which of some Q-tables have overflowed."""
        return np.asarray(~np.isfinite(tables).all(axis=(1, 2)))

    # The rest matters only to an environment that holds a run.

    def stepping(self, runs: Records, instances: Floats) -> AbstractContextManager[None]:
        """Wraps each call of the loop."""
        return nullcontext()

    def way_to_rest(self, run: Record) -> tuple[int, int] | None:
        """The episodes and steps at which to pause next, on the way to where the run can be set
        aside at no cost. None once it is there.
        """
        return None

    def make_room(self, rows: int) -> None:
        """Raise `n_states`, where it lists states."""
        self.n_states = rows

    def save(self) -> "NamedArrays":
        """What a checkpoint has to keep of it."""
        return {}

    def restore(self, saved: "NamedArrays") -> None:  # noqa: B027
        """Take back what was saved, from among a checkpoint's arrays."""
