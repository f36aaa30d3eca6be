"""The dimensions of a simulator's tables, from what it declares and what random play saw."""

import math
from itertools import combinations

import numpy as np

from tabq.simulators.probing import Trace
from tabq.simulators.spaces import Range
from tabq_engine.errors import InvalidInput, LimitExceeded
from tabq_engine.mdp import Floats
from tabq_engine.simulators.bins import Axes, Axis, whole_axis

_MOST_NUMBERS = 1_000  # in an observation
_MOST_WHOLE_BINS = 100_000
_FEW_VALUES = 300  # a real number that took no more values than this is no continuum
_LOOSEST_BOUNDS = 30  # declared bounds so many times wider than what was seen aren't meant
_ENDINGS_AT_A_LIMIT = 10
_ROOM = 0.1  # of the range that was seen, added on a side with no other bound


def find_axes(
    trace: Trace, declared: list[Range] | None, is_compiled: bool, all_real: bool
) -> Axes:
    """No axes, where states are better known by name. `all_real` cuts whole numbers up too."""
    seen = _as_rows(trace, declared)
    if seen is None:
        return ()
    is_whole = (seen % 1 == 0).all(axis=0)
    value_counts = np.array([len(np.unique(column)) for column in seen.T])
    is_continuum = (value_counts > _FEW_VALUES) & ~is_whole
    if declared is None and not (is_compiled or all_real or is_continuum.any()):
        return ()

    size = seen.shape[1]
    endings = np.array([row for row in trace.endings if len(row) == size], float).reshape(-1, size)
    sines = {} if all_real else _angles(seen, np.flatnonzero(is_continuum).tolist())
    axes = []
    for place, limits in enumerate(map(_as_kept, declared or [Range()] * size, seen.T)):
        # A real number that random play never moved may well move later, unless it is a flag.
        has_moved = np.ptp(seen[:, place]) > 0 or limits[:2] == (0, 1) or declared is None
        if place in sines:
            axes.append(Axis(place, -math.pi, math.pi, sine_place=sines[place]))
        elif not all_real and (limits.whole or (is_whole[place] and has_moved)):
            is_bounded = limits.high - limits.low < _MOST_WHOLE_BINS
            bounds = (math.ceil(limits.low), math.floor(limits.high)) if is_bounded else ()
            axes.append(whole_axis(place, *bounds))
        elif place not in sines.values():
            axes.append(Axis(place, *_bounds(seen[:, place], endings[:, place], limits)))
    return tuple(axes)


def _as_rows(trace: Trace, declared: list[Range] | None) -> Floats | None:
    """The observations as rows of numbers, if that is what they are."""
    sizes = {len(one) if isinstance(one, tuple) else None for one in trace.observations}
    if declared is not None and sizes != {len(declared)}:
        other = next(size for size in sizes if size != len(declared))
        raise InvalidInput(
            f"an observation has the wrong shape: its space has {len(declared):,} numbers, "
            f"but it has {'something else' if other is None else other}"
        )
    if len(sizes) > 1 or not (size := sizes.pop()):
        return None
    if size > _MOST_NUMBERS:
        raise LimitExceeded(f"{size:,} is past the limit of {_MOST_NUMBERS:,} numbers in a state")
    return np.array(trace.observations, np.float64)


def _as_kept(declared: Range, seen: Floats) -> Range:
    """Without a bound that the simulator went past, which Gymnasium only warns about."""
    low = declared.low if seen.min() >= declared.low else -math.inf
    high = declared.high if seen.max() <= declared.high else math.inf
    return Range(low, high, declared.whole)


def _angles(seen: Floats, places: list[int]) -> dict[int, int]:
    """Pairs of places that always lie on the unit circle. A grid over both is mostly empty."""
    sines: dict[int, int] = {}
    for cosine, sine in combinations(places[:32], 2):
        is_free = not {cosine, sine} & {*sines, *sines.values()}
        if is_free and np.allclose(np.hypot(seen[:, cosine], seen[:, sine]), 1, atol=1e-4):
            sines[cosine] = sine
    return sines


def _bounds(seen: Floats, endings: Floats, declared: Range) -> tuple[float, float]:
    spread = float(np.ptp(seen)) or 1.0
    low = -_upper_bound(-seen, -endings, -declared.low, spread)
    high = _upper_bound(seen, endings, declared.high, spread)
    return (low, high) if low < high else (low - 1, low + 1)


def _upper_bound(seen: Floats, endings: Floats, declared: float, spread: float) -> float:
    """Where episodes end, or else what is declared, or else a little past what was seen."""
    highest = float(seen.max())
    if np.count_nonzero(endings > highest) >= _ENDINGS_AT_A_LIMIT:
        bound = highest
    elif declared - highest < _LOOSEST_BOUNDS * spread:
        bound = declared
    else:
        bound = float(np.quantile(seen, 0.999)) + _ROOM * spread
    return round(bound, 3 - math.floor(math.log10(spread)))
