"""Sets of a state's actions, such as its best ones, each packed into one number.

Where a row is one vector, a set is a list: three bits for each action, and their count above. In a
longer row it is a range: the first action, and the count above. A set there that is no range is
searched for when one of its actions is needed.
"""

from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Floats
from tabq_engine.native.compiler import kernel, signed, unsigned
from tabq_engine.native.hardware import best_in_row, in_fours, larger, replace_in_row
from tabq_engine.native.random import random_index

_MOST_LISTED, _ACTION_BITS = 8, 3
_COUNT_SHIFT = _MOST_LISTED * _ACTION_BITS
_RANGE_SHIFT, _NO_RANGE = 16, 0
_LONGEST_RANGE = 2**_RANGE_SHIFT - 1


def _packed_list(bits: int) -> int:
    actions = [action for action in range(_MOST_LISTED) if bits & (1 << action)]
    packed = sum(action << (_ACTION_BITS * place) for place, action in enumerate(actions))
    return packed | (len(actions) << _COUNT_SHIFT)


# The list for each set of actions that is given as one bit for each action.
_PACKED_LISTS = np.array([_packed_list(bits) for bits in range(2**_MOST_LISTED)], np.uint32)


@kernel
def _packed_range(first: int, count: int) -> int:
    return (count << _RANGE_SHIFT) | first if first + count <= _LONGEST_RANGE else _NO_RANGE


class Row(NamedTuple):
    """One value for each of a state's actions, somewhere in an array."""

    values: Floats
    start: int
    width: int
    vector_width: int  # the same if the row is handled as one vector, and otherwise 0


@kernel
def best_of(row: Row) -> tuple[float, int]:
    """The row's maximum, and the set of the actions that have it."""
    if row.vector_width == 0:
        return _best_in_long_row(row, 0, value_in(row, 0))
    if row.vector_width == 4:
        best, bits = best_in_row(row.values, row.start, 4)
    else:
        best, bits = best_in_row(row.values, row.start, 8)
    return best, signed(_PACKED_LISTS[bits])


@kernel
def best_after_setting(row: Row, action: int, value: float) -> tuple[float, int]:
    """Change one action's value, and then do as `best_of`."""
    if row.vector_width == 0:
        # The store comes last, since reading a vector just after a store into it would stall.
        best, actions = _best_in_long_row(row, action, value)
        row.values[unsigned(row.start + action)] = value
        return best, actions
    if row.vector_width == 4:
        best, bits = replace_in_row(row.values, row.start, 4, action, value)
    else:
        best, bits = replace_in_row(row.values, row.start, 8, action, value)
    return best, signed(_PACKED_LISTS[bits])


@kernel
def value_in(row: Row, action: int) -> float:
    # An unsigned index of 64 bits can neither count from the end nor wrap, so loops vectorise.
    value: float = row.values[np.uint64(row.start + action)]
    return value


@kernel
def _best_in_long_row(row: Row, changed: int, new_value: float) -> tuple[float, int]:
    """As if one action had a new value. The set is a range of one action, unless several tie."""
    best = new_value
    for action in range(in_fours(row.width)):
        value = value_in(row, action)
        best = larger(best, new_value if action == changed else value)

    count = total = 0  # sums are quicker to find than places
    for action in range(in_fours(row.width)):
        value = value_in(row, action)
        is_best = (new_value if action == changed else value) >= best
        count += is_best
        total += action if is_best else 0
    return best, _packed_range(total, count) if count == 1 else _NO_RANGE


@kernel
def actions_from(row: Row, lowest: float) -> int:
    """The set of the actions whose values are at least `lowest`."""
    bits = count = last = 0
    for action in range(row.width):
        if value_in(row, action) >= lowest:
            bits |= 1 << (action % _MOST_LISTED)
            count, last = count + 1, action
    if row.vector_width:
        return signed(_PACKED_LISTS[bits])
    are_the_first = last == count - 1
    return _packed_range(0, count) if are_the_first else _NO_RANGE


@kernel
def random_member(row: Row, actions: int, lowest: float, draw: int) -> int:
    """A random one of a set, which is of the actions whose values are at least `lowest`."""
    if row.vector_width:
        place = random_index(actions >> _COUNT_SHIFT, draw)
        return unsigned((actions >> (_ACTION_BITS * place)) & (_MOST_LISTED - 1))
    if actions != _NO_RANGE:
        return unsigned((actions & _LONGEST_RANGE) + random_index(actions >> _RANGE_SHIFT, draw))

    # These loops count in place of searching, since a branch on a random draw is slow.
    candidates = 0
    for action in range(row.width):
        candidates += value_in(row, action) >= lowest
    left_to_pass, chosen = signed(random_index(candidates, draw)), 0
    for action in range(row.width - 1):
        left_to_pass -= value_in(row, action) >= lowest
        chosen += left_to_pass >= 0
    return unsigned(chosen)
