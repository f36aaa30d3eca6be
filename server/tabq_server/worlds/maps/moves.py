"""Where a move in each direction leads on a grid, before any slip."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats, Ints
from tabq_engine.wording import counted
from tabq_server.worlds.maps.terrain import WALL, Terrain

HEADINGS = {"UP": (-1, 0), "DOWN": (1, 0), "RIGHT": (0, 1), "LEFT": (0, -1)}


class Moves(NamedTuple):
    """Arrays of [cells, headings]."""

    target: Ints
    reward: Floats


def moves_on(terrain: Terrain, wind: Sequence[int], edge_reward: float) -> Moves:
    """A move goes across first, then up or down with the wind, and stops short of any wall."""
    height, width = terrain.kind.shape
    if wind and len(wind) != width:
        raise InvalidInput(
            f"wind has {counted(len(wind), 'number')} but the map has "
            f"{counted(width, 'column')}; give one for each"
        )
    lift = np.array(wind or [0], np.int64).clip(-height - 1, height + 1).astype(np.int32)

    # With a border of walls, the edge is no special case.
    wall = _bordered(terrain.kind == WALL, True)
    pays = _bordered(terrain.reward, edge_reward)
    level = np.arange(-1, height + 1, dtype=np.int32)[:, None]
    ceiling = np.maximum.accumulate(np.where(wall, level + 1, 0))
    floor = np.minimum.accumulate(np.where(wall, level - 1, height)[::-1])[::-1]

    def beside(values: np.ndarray, down: int, right: int) -> np.ndarray:
        return values[1 + down : 1 + down + height, 1 + right : 1 + right + width]

    row, column = level[1:-1], np.arange(width, dtype=np.int32)
    here = row * width + column
    targets, rewards = [], []
    for down, right in HEADINGS.values():
        blocked = beside(wall, 0, right)
        top, bottom = (
            np.where(blocked, beside(bound, 0, 0), beside(bound, 0, right))
            for bound in (ceiling, floor)
        )
        target = (row + down - lift).clip(top, bottom) * width + column + right * ~blocked
        target = np.where(beside(wall, 0, 0), here, target).astype(np.int32)
        bumped = (target == here) & beside(wall, down, right)
        targets.append(target.ravel())
        rewards.append(
            np.where(bumped, beside(pays, down, right), terrain.reward.take(target)).ravel()
        )
    return Moves(np.stack(targets, axis=1), np.stack(rewards, axis=1))


def _bordered(values: np.ndarray, border: float) -> np.ndarray:
    framed = np.full(np.add(values.shape, 2), border, values.dtype)
    framed[1:-1, 1:-1] = values
    return framed
