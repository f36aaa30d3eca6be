"""A simulator as an environment."""

import math
from abc import abstractmethod
from copy import copy
from typing import Self

import numpy as np

from tabq_engine.environments.environment import Environment
from tabq_engine.errors import InvalidInput
from tabq_engine.learning.agents import NO_LIMIT
from tabq_engine.mdp import Floats
from tabq_engine.memo import cached_property
from tabq_engine.native.compiler import Records
from tabq_engine.settings import Settings, bin_counts
from tabq_engine.simulators.bins import with_bins
from tabq_engine.simulators.physics import Physics, Traits
from tabq_engine.simulators.playing import EPISODE, Policy, build_player, policy_of
from tabq_engine.simulators.states import NAME_AXES, States
from tabq_engine.turns import compiled_pieces
from tabq_engine.wording import counted


class Simulation(Environment):
    """Its table has no shape until `with_settings` has chosen the bins."""

    kind = "simulator"

    def __init__(self, traits: Traits) -> None:
        self.traits, self.axes = traits, traits.axes or NAME_AXES
        self.n_actions, self.max_steps = traits.n_actions, traits.max_steps
        self.n_states = 0

    @property
    @abstractmethod
    def physics(self) -> Physics: ...

    @property
    @abstractmethod
    def link(self) -> tuple[object, ...]:
        """What the physics gets for playing. Its first field says which actions are legal."""

    @cached_property
    def real_axes(self) -> int:
        return sum(not axis.whole for axis in self.axes)

    def with_settings(self, settings: Settings) -> Self:
        counts = bin_counts(settings.bins) if settings.bins else ()
        if len(counts) == 1:
            counts *= self.real_axes
        if len(counts) != self.real_axes:
            raise InvalidInput(
                f"bins has {counted(len(counts), 'number')}, but the world has "
                f"{counted(self.real_axes, 'real dimension')}; give one number, or one for each"
            )
        binned = copy(self)
        binned.axes = with_bins(self.axes, counts)
        binned.n_states = 0 if self.lists_states else math.prod(axis.bins for axis in binned.axes)
        return binned

    @property
    def states(self) -> States:
        """What the rows of its table stand for, so far."""
        return States(self.axes)

    def policy(self, q: Floats) -> Policy:
        """The policy of a table that was learned here, now or earlier."""
        return policy_of(self.states.first(len(q)), q)

    def play(
        self, policy: Policy, first_seed: int, count: int, steps_allowed: int = NO_LIMIT
    ) -> Records:
        """Episodes on consecutive seeds: `count`, or fewer if they use up the steps allowed."""
        episodes = np.zeros(count, EPISODE)
        instance, observation = np.zeros(self.instance_size), np.zeros(self.traits.observation_size)
        with compiled_pieces() as pieces:
            played = build_player(self.physics)(
                policy,
                self.link,
                instance,
                observation,
                first_seed,
                self.max_steps,
                episodes,
                steps_allowed,
                *pieces,
            )
        return episodes[:played]
