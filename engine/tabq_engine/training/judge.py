"""How runs are scored, and when they may stop early. Each kind of world has its own way."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from tabq_engine.learning.agents import NO_LIMIT, Agents
from tabq_engine.mdp import Flags, Longs
from tabq_engine.scoring.score import Score

BUDGET, DIVERGED, ERROR = "budget", "diverged", "error"  # reasons to stop that every kind has
NO_CHECKS = np.array([NO_LIMIT])


class EarlierTable(NamedTuple):
    """A table that a run had on its way, and that is better than its last."""

    steps: int
    episode: int
    total_reward: float
    q: bytes


class Assessment(NamedTuple):
    """What a judge makes of a run that has paused."""

    total_reward: float | None  # of the table as it is now
    stop_reason: str | None = None  # if the run ends here
    score: Score | None = None  # the run's result, if it ends here and has succeeded
    answer: EarlierTable | None = None  # the table that the score is of, if not the present one
    gap: float | None = None  # of the table as it is now, where the optimum is known


class Judge(ABC):
    """Judges the runs of one setting. It is made from an environment and the settings."""

    @abstractmethod
    def checks(self) -> Longs:
        """The steps at which a run pauses to be assessed, rising to NO_LIMIT."""

    @abstractmethod
    def assess(
        self, agents: Agents, indices: Longs, at_check: Flags, spent: Flags
    ) -> list[Assessment]:
        """Assess some runs whose tables are sound. Those whose budget is `spent` have to stop.

        A run that is neither spent nor `at_check` has paused only for a snapshot. It must not be
        stopped, or taking snapshots would change what is learned.
        """

    @abstractmethod
    def expected_steps(self) -> float:
        """A guess at a run's length, which decides only how the work is shared out."""

    @abstractmethod
    def cost(self) -> float:
        """A guess at what scoring a run costs, in steps of training."""


def growing_checks(first: int, growth: float) -> Longs:
    """Checks that come ever more seldom, so that they stay a small part of the work."""
    count = int(np.log(NO_LIMIT / first) / np.log(growth)) + 2
    return np.minimum(first * growth ** np.arange(count), NO_LIMIT).astype(np.int64)
