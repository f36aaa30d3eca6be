"""What Gymnasium's spaces declare. They are known by their names, so that gym's serve as well."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput, LimitExceeded

Space = Any
_MOST_ACTIONS = 10_000
_LEVELS = {1: 5, 2: 5, 3: 3, 4: 3}  # of each number in a real action, by how many it has


class Range(NamedTuple):
    """What one number of an observation may be."""

    low: float = -math.inf
    high: float = math.inf
    whole: bool | None = None  # None where that isn't declared


def _is(space: Space, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(space).__mro__)


def ranges_of(space: Space) -> list[Range] | None:
    """A range for each number that `flattened` gives; None for a space that isn't numbers."""
    if _is(space, "Discrete"):
        first = int(getattr(space, "start", 0))
        return [Range(first, first + int(space.n) - 1, True)]
    if _is(space, "MultiDiscrete"):
        firsts = np.broadcast_to(getattr(space, "start", 0), space.nvec.shape)
        return _ranges(firsts, firsts + space.nvec - 1, True)
    if _is(space, "MultiBinary"):
        return [Range(0, 1, True)] * math.prod(space.shape)
    if _is(space, "Box"):
        return _ranges(space.low, space.high, None if space.dtype.kind == "f" else True)
    if _is(space, "Dict"):
        parts = [ranges_of(space.spaces[key]) for key in sorted(space.spaces)]
    elif _is(space, "Tuple"):
        parts = [ranges_of(part) for part in space.spaces]
    else:
        return None
    return None if None in parts else [one for part in parts for one in part or ()]


def _ranges(lows: Any, highs: Any, whole: bool | None) -> list[Range]:
    return [
        Range(float(low), float(high), whole)
        for low, high in zip(lows.flat, highs.flat, strict=True)
    ]


def actions_of(space: Space) -> list[Any]:
    """Every action as `step` takes it. A real number is cut into evenly spaced levels."""
    if _is(space, "Tuple"):
        return _combinations([actions_of(part) for part in space.spaces])
    ranges = None if _is(space, "Dict") else ranges_of(space)
    if ranges is None:
        raise InvalidInput(f"actions must be discrete or a small Box, not a {type(space).__name__}")
    combinations = _combinations([_levels(one, len(ranges)) for one in ranges])
    if _is(space, "Discrete"):
        return [action for (action,) in combinations]
    return [np.array(action, space.dtype).reshape(space.shape) for action in combinations]


def _levels(one: Range, dimensions: int) -> Any:
    if not math.isfinite(one.high - one.low):
        raise InvalidInput("the action space has no bounds; give its Box a finite low and high")
    if one.whole:
        return range(int(one.low), int(min(one.high, one.low + _MOST_ACTIONS)) + 1)
    if dimensions not in _LEVELS:
        raise InvalidInput(
            f"an action of {dimensions} real numbers has too many levels for a table; "
            "wrap the environment so that it takes a Discrete action"
        )
    return np.linspace(one.low, one.high, _LEVELS[dimensions]).tolist()


def _combinations(choices: list[Any]) -> list[tuple[Any, ...]]:
    if math.prod(map(len, choices)) > _MOST_ACTIONS:
        raise LimitExceeded(f"this is past the limit of {_MOST_ACTIONS:,} actions in a world")
    return list(itertools.product(*choices))
