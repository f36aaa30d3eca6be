"""What each cell of a map is and what entering it pays, once the options are applied."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats, Longs
from tabq_engine.turns import in_pieces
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
    reward: Floats  # for entering the cell
    default_pits: Flags  # the pits for which the user gave no reward
    step_reward: float

    def walkable(self) -> Flags:
        return np.isin(self.kind, (OPEN, START))

    def drawing(self) -> list[str]:
        """The rows in tabq's own symbols."""
        return [row.tobytes().decode() for row in self.kind]


class _Meaning(NamedTuple):
    kind: int
    reward: float
    is_default_pit: bool


def terrain_of(drawn: Map, spec: WorldSpec) -> Terrain:
    rewards = _rewards_by_kind(spec)
    meanings = [_meaning(*entry, rewards) for entry in drawn.alphabet.items()]
    kind, reward, is_default_pit = map(np.array, zip(*meanings, strict=True))
    symbols = _symbol_indices(drawn)
    terrain = Terrain(
        kind=kind.astype(np.uint8)[symbols],
        reward=reward[symbols],
        default_pits=is_default_pit[symbols] & (not spec.HasField("pit_reward")),
        step_reward=rewards[OPEN],
    )
    had_start = START in terrain.kind
    _apply_cell_options(terrain, spec, rewards)
    if START not in terrain.kind:
        fault = "its start on a goal or an ending" if had_start else "no start"
        raise InvalidInput(
            f"{drawn.name} has {fault}; mark one, or give the start option as ROW,COLUMN"
        )
    return terrain


def _symbol_indices(drawn: Map) -> Longs:
    """Each cell's symbol as an index into the map's alphabet."""
    known = [ord(symbol) for symbol in drawn.alphabet]
    index_of = np.zeros(max(known) + 1, np.int64)
    index_of[known] = range(len(known))
    code_points = np.array(drawn.rows).view(np.uint32).reshape(len(drawn.rows), -1)
    return index_of[code_points]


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
    is_given = options.HasField(field)  # type: ignore[arg-type]
    reward: float = getattr(options, field) if is_given else default
    if not abs(reward) <= LARGEST_REWARD:
        raise InvalidInput(f"{prefix}{field} must be {REWARD_RULE}, not {reward:g}")
    return reward


def _meaning(character: str, symbol: Symbol, rewards: dict[int, float]) -> _Meaning:
    prefix = f"legend, symbol {quoted(character)}: "
    name = symbol.kind.strip().lower() or "open"
    if name not in KINDS:
        raise InvalidInput(
            f"{prefix}the kind must be one of {', '.join(KINDS)}, not {quoted(name)}"
            + did_you_mean(name, KINDS)
        )
    kind = KINDS[name]
    reward = _reward(symbol, "reward", rewards[kind], prefix)
    ends_by_kind = kind in (GOAL, PIT)
    if symbol.HasField("ending") and symbol.ending != ends_by_kind:
        if kind == START:
            raise InvalidInput(f"{prefix}a start can't be an ending")
        return _Meaning(PIT if symbol.ending else OPEN, reward, is_default_pit=False)
    return _Meaning(kind, reward, is_default_pit=kind == PIT and not symbol.HasField("reward"))


def _apply_cell_options(terrain: Terrain, spec: WorldSpec, rewards: dict[int, float]) -> None:
    """Given starts and goals replace the map's own. Endings add to its pits."""
    kind, reward = terrain.kind, terrain.reward
    if spec.goal:
        goals = _cells(terrain, "goal", spec.goal)
        drawn_goals = kind == GOAL
        kind[drawn_goals] = OPEN
        kind[goals] = GOAL
        reward[drawn_goals & ~goals] = rewards[OPEN]
        reward[goals & ~drawn_goals] = rewards[GOAL]
        terrain.default_pits[goals] = False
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
    chosen = np.zeros(terrain.kind.shape, np.bool_)
    chosen.flat[cell_numbers(terrain, option, texts, refused)] = True
    return chosen


def cell_numbers(
    terrain: Terrain, option: str, texts: Sequence[str], refused: tuple[int, ...] = ()
) -> list[int]:
    """The states that an option names, in its order."""
    height, width = terrain.kind.shape
    numbers = []
    for text in in_pieces(texts):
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
        numbers.append(row * width + column)
    return numbers
