"""Playing a Q-table's greedy policy in a simulator, from the observations that a user would see."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tabq_engine.mdp import CONTINUES, GOAL, Flags, Floats, Longs
from tabq_engine.native.compiler import Records, compiled_for, kernel
from tabq_engine.native.pieces import may_go_on
from tabq_engine.simulators.bins import grid_state, to_records
from tabq_engine.simulators.listing import NOT_FOUND, Listing, find_row, new_listing
from tabq_engine.simulators.physics import FAILED, Physics
from tabq_engine.simulators.states import States
from tabq_engine.turns import NextPiece

EPISODE = np.dtype([("reward", "f8"), ("steps", "i8"), ("success", "?")], align=True)
_STEP_COST = 20  # in transitions of a model


class Policy(NamedTuple):
    """A Q-table with what it takes to find an observation's row."""

    q: Floats  # flat
    axes: Records
    listing: Listing
    is_listed: bool


def policy_of(states: States, q: Floats) -> Policy:
    keys = np.zeros((0, len(states.axes)), np.int64) if states.keys is None else states.keys
    flat = np.array(q, np.float64, order="C").ravel()
    return Policy(
        flat, to_records(states.axes), new_listing(keys, len(keys)), states.keys is not None
    )


@kernel
def greedy_action(values: Floats, legal: Flags) -> int:
    """The first of the best legal actions. For a state that was never met, give no values."""
    best, highest = NOT_FOUND, -math.inf
    for action in range(len(legal)):
        value = values[action] if len(values) else 0.0
        if legal[action] and (best == NOT_FOUND or value > highest):
            best, highest = action, value
    return best


@kernel
def _act(policy: Policy, observation: Floats, legal: Flags) -> int:
    width = len(legal)
    if policy.is_listed:
        row, _ = find_row(policy.listing, policy.axes, observation, legal, policy.q, width)
    else:
        row = grid_state(policy.axes, observation)
    first, end = (0, 0) if row == NOT_FOUND else (row * width, (row + 1) * width)
    return greedy_action(policy.q[first:end], legal)


@cache
def build_player(physics: Physics) -> Callable[..., int]:
    reset, step, observe = physics

    @compiled_for(step.__module__, step.__qualname__)
    def play(
        policy: Policy,
        link: Any,
        instance: Floats,
        observation: Floats,
        first_seed: int,
        max_steps: int,
        episodes: Records,
        steps_allowed: int,
        piece: Longs,
        next_piece: NextPiece,
    ) -> int:
        """Fill in episodes, until the steps allowed are used up. Returns how many."""
        for number in range(len(episodes)):
            episode, status = episodes[number], reset(link, instance, first_seed + number)
            while status == CONTINUES and episode.steps < max_steps:
                piece[0] -= _STEP_COST
                if not may_go_on(piece, next_piece):
                    return 0
                observe(instance, observation)
                reward, status = step(link, instance, _act(policy, observation, link.legal))
                episode.reward += reward
                episode.steps += 1
            episode.success = status == GOAL
            steps_allowed -= episode.steps
            if status == FAILED or steps_allowed <= 0:
                return number + 1
        return len(episodes)

    return play
