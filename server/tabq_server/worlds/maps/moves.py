"""Where a move in each direction leads on a grid, before any slip."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats, Ints
from tabq_engine.turns import give_way
from tabq_engine.wording import counted
from tabq_server.worlds.maps.terrain import WALL, Terrain

HEADINGS = {"UP": (-1, 0), "DOWN": (1, 0), "RIGHT": (0, 1), "LEFT": (0, -1)}  # (down, right)

_Value = TypeVar("_Value", bound=np.generic)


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
    # Any stronger wind would blow a move no farther, and might overflow.
    lift = np.array(wind or [0], np.int64).clip(-height - 1, height + 1).astype(np.int32)

    # With a border of walls, the edge is no special case.
    wall = _bordered(terrain.kind == WALL, True)
    entry_reward = _bordered(terrain.reward, edge_reward)
    top_row, bottom_row = _rows_between_walls(wall)

    row = np.arange(height, dtype=np.int32)[:, None]
    column = np.arange(width, dtype=np.int32)
    here = row * width + column
    targets, rewards = [], []
    for down, right in HEADINGS.values():
        give_way()
        blocked = _shifted(wall, 0, right)
        new_column = np.where(blocked, column, column + right)
        top = np.where(blocked, _shifted(top_row, 0, 0), _shifted(top_row, 0, right))
        bottom = np.where(blocked, _shifted(bottom_row, 0, 0), _shifted(bottom_row, 0, right))
        new_row = (row + down - lift).clip(top, bottom)
        target = np.where(terrain.kind == WALL, here, new_row * width + new_column)

        bumped = (target == here) & _shifted(wall, down, right)
        reward = np.where(bumped, _shifted(entry_reward, down, right), terrain.reward.take(target))
        targets.append(target.astype(np.int32).ravel())
        rewards.append(reward.ravel())
    return Moves(np.stack(targets, axis=1), np.stack(rewards, axis=1))


def stop_at_thin_walls(moves: Moves, walls: Mapping[str, Flags], wall_reward: float) -> None:
    """`walls` has, for each heading, the cells with a wall on that side."""
    cell, heading = np.nonzero(np.stack([walls[name].ravel() for name in HEADINGS], axis=1))
    moves.target[cell, heading] = cell
    moves.reward[cell, heading] = wall_reward


def _rows_between_walls(wall: Flags) -> tuple[Ints, Ints]:
    """For each cell of a bordered grid, the first and last row open to it in its own column."""
    height = len(wall) - 2
    row = np.arange(-1, height + 1, dtype=np.int32)[:, None]
    top = np.maximum.accumulate(np.where(wall, row + 1, 0))
    bottom = np.minimum.accumulate(np.where(wall, row - 1, height)[::-1])[::-1]
    return top, bottom


def _bordered(values: NDArray[_Value], border: float) -> NDArray[_Value]:
    return np.pad(values, 1, constant_values=border)


def _shifted(bordered: NDArray[_Value], down: int, right: int) -> NDArray[_Value]:
    """For each cell inside the border, the value of its neighbour in this direction."""
    height, width = bordered.shape
    return bordered[1 + down : height - 1 + down, 1 + right : width - 1 + right]
