"""What any simulator is to the engine: three kernels, and some facts about it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tabq_engine.mdp import GOAL, Flags, Floats
from tabq_engine.simulators.bins import Axes

# What a step may do to the episode, besides mdp.py's CONTINUES, ENDS and GOAL.
CUT_OFF, FAILED = GOAL + 1, GOAL + 2


class Physics(NamedTuple):
    """`link` is whatever else the kernels need, and `instance` is where one episode has got to."""

    reset: Callable[[Any, Floats, int], int]  # (link, instance, seed) -> status
    step: Callable[
        [Any, Floats, int], tuple[float, int]
    ]  # (link, instance, action) -> reward, status
    observe: Callable[[Floats, Floats], None]  # (instance, observation): fills in the latter


class Traits(NamedTuple):
    """What is known of a simulator before any learning."""

    axes: Axes  # none where states are known by name
    observation_size: int
    n_actions: int
    max_steps: int
    random_reward: float  # the mean total reward of acting at random
    compiled: bool  # whether it steps at the speed of machine code
    lists_states: bool = False  # whether a table gets its rows as states are met
    has_goals: bool = False
    deterministic: bool = False  # whether no chance was seen in it


class Link(NamedTuple):
    """The link of a simulator that needs none: all its actions are always legal."""

    legal: Flags
