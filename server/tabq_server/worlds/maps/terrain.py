"""What each cell of a map is and what entering it pays, once the options are applied."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats
from tabq_engine.wording import did_you_mean, quoted
from tabq_proto.v1.worlds_pb2 import Symbol, WorldSpec
from tabq_server.worlds.maps.reading import Map
from tabq_server.worlds.outcomes import LARGEST_REWARD, REWARD_RULE

# A kind is the character that draws it.
OPEN, START, GOAL, WALL, PIT, CLIFF = b".SG#HC"
KINDS = {"open": OPEN, "start": START, "goal": GOAL, "wall": WALL, "pit": PIT, "cliff": CLIFF}
STEP_REWARD, GOAL_REWARD, PIT_REWARD, CLIFF_REWARD = -1.0, 10.0, -10.0, -100.0

_NAMES = {kind: name for name, kind in KINDS.items()}
_CELL = re.compile(r"[\s(\[]*(-?\d{1,9})\s*,\s*(-?\d{1,9})[\s)\]]*")


class Terrain(NamedTuple):
    """Arrays of [rows, columns]."""

    kind: NDArray[np.uint8]
    reward: Floats
    unpriced_pits: Flags  # those whose reward the user left to us
    step_reward: float

    def walkable(self) -> Flags:
        return np.isin(self.kind, (OPEN, START))

    def drawing(self) -> list[str]:
        return [row.tobytes().decode() for row in self.kind]


def survey(drawn: Map, spec: WorldSpec) -> Terrain:
    rewards = _rewards_by_kind(spec)
    meanings = [_meaning(*entry, rewards) for entry in drawn.alphabet.items()]
    kinds, pays, unpriced = zip(*meanings, strict=True)

    codes = [ord(symbol) for symbol in drawn.alphabet]
    place = np.zeros(max(codes) + 1, np.intp)
    place[codes] = range(len(codes))
    cells = place[np.array(drawn.rows).view(np.uint32).reshape(len(drawn.rows), -1)]
    terrain = Terrain(
        kind=np.array(kinds, np.uint8)[cells],
        reward=np.array(pays)[cells],
        unpriced_pits=np.array(unpriced)[cells] & (not spec.HasField("pit_reward")),
        step_reward=rewards[OPEN],
    )
    had_start = START in terrain.kind
    _mark(terrain, spec, rewards)
    if START not in terrain.kind:
        fault = "its start on a goal or an ending" if had_start else "no start"
        raise InvalidInput(
            f"{drawn.name} has {fault}; mark one, or give the start option as ROW,COLUMN"
        )
    return terrain


def _rewards_by_kind(spec: WorldSpec) -> dict[int, float]:
    step = _reward(spec, "step_reward", STEP_REWARD)
    return {
        OPEN: step,
        START: step,
        GOAL: _reward(spec, "goal_reward", GOAL_REWARD),
        WALL: _reward(spec, "wall_reward", step),
        PIT: _reward(spec, "pit_reward", PIT_REWARD),
        CLIFF: _reward(spec, "cliff_reward", CLIFF_REWARD),
    }


def _reward(options: WorldSpec | Symbol, field: str, default: float, prefix: str = "") -> float:
    given = {descriptor.name: value for descriptor, value in options.ListFields()}
    reward = float(given.get(field, default))
    if not abs(reward) <= LARGEST_REWARD:
        raise InvalidInput(f"{prefix}{field} must be {REWARD_RULE}, not {reward:g}")
    return reward


def _meaning(character: str, symbol: Symbol, rewards: dict[int, float]) -> tuple[int, float, bool]:
    """A symbol's kind, its reward, and whether it is a pit with no reward of its own."""
    prefix = f"legend, symbol {quoted(character)}: "
    name = symbol.kind.strip().lower() or "open"
    if name not in KINDS:
        raise InvalidInput(
            f"{prefix}the kind must be one of {', '.join(KINDS)}, not {quoted(name)}"
            + did_you_mean(name, KINDS)
        )
    kind = KINDS[name]
    reward = _reward(symbol, "reward", rewards[kind], prefix)
    if symbol.HasField("ending") and symbol.ending != (kind in (GOAL, PIT)):
        if kind == START:
            raise InvalidInput(f"{prefix}a start can't be an ending")
        return PIT if symbol.ending else OPEN, reward, False
    return kind, reward, kind == PIT and not symbol.HasField("reward")


def _mark(terrain: Terrain, spec: WorldSpec, rewards: dict[int, float]) -> None:
    """Given starts and goals replace the map's own. Endings add to its pits."""
    kind, reward = terrain.kind, terrain.reward
    if spec.goal:
        goals, drawn_goals = _cells(terrain, "goal", spec.goal), kind == GOAL
        kind[drawn_goals], reward[drawn_goals & ~goals] = OPEN, rewards[OPEN]
        kind[goals], reward[goals & ~drawn_goals] = GOAL, rewards[GOAL]
        terrain.unpriced_pits[goals] = False
    if spec.endings:
        endings = _cells(terrain, "endings", spec.endings)
        kind[endings & (kind != GOAL)] = PIT
    if spec.start:
        starts = _cells(terrain, "start", spec.start, refused=(WALL, GOAL, PIT, CLIFF))
        kind[kind == START] = OPEN
        kind[starts] = START


def _cells(
    terrain: Terrain, option: str, texts: Sequence[str], refused: tuple[int, ...] = (WALL,)
) -> Flags:
    height, width = terrain.kind.shape
    chosen = np.zeros((height, width), np.bool_)
    for text in texts:
        if not (match := _CELL.fullmatch(text)):
            raise InvalidInput(f"{option}: a cell is ROW,COLUMN, such as 3,4, not {quoted(text)}")
        row, column = int(match[1]), int(match[2])
        if not (0 <= row < height and 0 <= column < width):
            raise InvalidInput(
                f"{option}: ({row},{column}) is off the map, whose rows are 0 to {height - 1} "
                f"and columns 0 to {width - 1}"
            )
        if (kind := terrain.kind[row, column]) in refused:
            raise InvalidInput(
                f"{option}: ({row},{column}) is a {_NAMES[kind]}; choose an open cell, "
                "as ROW,COLUMN counted from 0 at the top left"
            )
        chosen[row, column] = True
    return chosen
