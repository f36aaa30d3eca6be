"""What a learner declares about itself. Nothing else in tabq tests for a learner's name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tabq_engine.learning.agent import Agent
from tabq_engine.learning.exploration import Behaviour
from tabq_engine.learning.updates import Step
from tabq_engine.native.compiler import kernel

if TYPE_CHECKING:
    from tabq_engine.settings import Settings


@kernel
def _do_nothing(agent: Agent) -> None:
    """The default at an episode's end."""


@kernel
def _leave_zeros(agent: Agent, state: int) -> None:
    """The default for starting a memory."""


@dataclass(frozen=True)
class Learner:
    """An algorithm: its kernels and its traits.

    Attributes:
        learn: What it does with one step.
        end_episode: What it does after an episode's last step.
        memory: What it keeps besides Q. It gets one such record for each state and action, as
            `agent.memory`, and checkpoints keep them. `agent.run.remembered` is its own counter.
        memory_length: How many records it gets instead, if not one for each state and action.
        start_memory: Fills in one state's part of the memory, given the first Q-values.
        settings: The names of the settings that apply only with this learner.
        updates_per_step: About how many values one step changes, which is what a step costs.
        keeps_maxima: Whether rows' maxima are kept up to date. That doesn't pay for a learner
            that changes values more often than it chooses actions.
        on_policy: Whether it learns the value of its own behaviour, exploration included.
        noisy_targets: Whether its targets vary by chance even where moves are certain.
        long_returns: Whether its targets sum the rewards of several steps, exploration's too.
        discounts: Whether its values are discounted rewards, and so comparable with the optimum's.
    """

    learn: Callable[[Agent, Step, Behaviour], None]
    end_episode: Callable[[Agent], None] = _do_nothing
    memory: np.dtype[Any] | None = None
    memory_length: "Callable[[Settings], int] | None" = None
    start_memory: Callable[[Agent, int], None] = _leave_zeros
    settings: tuple[str, ...] = ()
    updates_per_step: "Callable[[Settings], int]" = lambda _: 1
    keeps_maxima: bool = True
    on_policy: bool = False
    noisy_targets: bool = False
    long_returns: bool = False
    discounts: bool = True
