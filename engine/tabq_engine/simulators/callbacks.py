"""Stepping a user's simulator from the compiled loop, through C function pointers.

One build of the loop then serves every simulator, whether Python or compiled answers the call.
"""

import ctypes
import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import CONTINUES, ENDS, Flags, Floats
from tabq_engine.native.compiler import kernel
from tabq_engine.native.hardware import call
from tabq_engine.simulators.physics import CUT_OFF, FAILED, Physics

Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
RESET = -1  # in place of an action


class Stepper(ABC):
    """A user's simulator, ready to be called back. It writes what happens into its arrays."""

    def __init__(self, observation_size: int, n_actions: int) -> None:
        self.reward, self.observation = np.zeros(1), np.zeros(observation_size)
        self.legal = np.ones(n_actions, np.bool_)
        self.names: dict[tuple[int, int], str] = {}  # of the states met, by states.digest_of

    @property
    @abstractmethod
    def addresses(self) -> tuple[int, int]:
        """Two Callbacks, which return a status.

        The first takes a seed for the episodes to come. The second takes an action, or RESET.
        """

    @abstractmethod
    def raise_failure(self) -> None:
        """Raise what made a step return FAILED, or else say which of its numbers isn't finite."""


class CallbackLink(NamedTuple):
    """A Stepper, as kernels see it."""

    legal: Flags
    reward: Floats
    observation: Floats
    seed_address: int
    step_address: int
    failed: Flags  # one flag


def link_to(stepper: Stepper) -> CallbackLink:
    failed = np.zeros(1, np.bool_)
    return CallbackLink(
        stepper.legal, stepper.reward, stepper.observation, *stepper.addresses, failed
    )


@kernel
def send_seed(link: CallbackLink, seed: int) -> None:
    call(link.seed_address, seed)


@kernel
def send(link: CallbackLink, instance: Floats, action: int) -> tuple[float, int]:
    """Take an action, or RESET. The instance is the latest observation."""
    status = call(link.step_address, action)
    is_sound = action == RESET or math.isfinite(link.reward[0])
    if status in (CONTINUES, CUT_OFF):
        for place in range(len(instance)):
            instance[place] = link.observation[place]
            is_sound &= math.isfinite(instance[place])
        has_action = False
        for is_legal in link.legal:
            has_action |= is_legal
        if not has_action:
            status = FAILED if action == RESET else ENDS
    if status == FAILED or not is_sound:
        link.failed[0] = True
        return 0.0, FAILED
    return link.reward[0], status


@kernel
def _reset(link: CallbackLink, instance: Floats, seed: int) -> int:
    send_seed(link, seed)
    return send(link, instance, RESET)[1]


@kernel
def _observe(instance: Floats, observation: Floats) -> None:
    for place in range(len(observation)):
        observation[place] = instance[place]


PHYSICS = Physics(_reset, send, _observe)
