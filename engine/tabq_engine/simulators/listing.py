"""A table whose rows are the states met so far, for where there are too many to have them all.

A state's key is its bin on each axis. One key has several rows if it was met with several sets
of legal actions, and each row shows its own set by holding -inf for the others.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.learning.q_table import LOWEST_LEGAL
from tabq_engine.mdp import Flags, Floats, Ints
from tabq_engine.native.compiler import Records, compiled, kernel, signed
from tabq_engine.native.random import INCREMENT, scramble
from tabq_engine.simulators.bins import bin_of, coordinate

NOT_FOUND = -1
Keys = NDArray[np.int64]  # as [rows, axes]


class Listing(NamedTuple):
    """A hash table with open addressing, at most half full."""

    keys: Keys  # with a spare row at the end, for the key that is being looked up
    slots: Ints  # each holds a row, or NOT_FOUND


def new_listing(keys: Keys, capacity: int) -> Listing:
    """The given keys, with room for more."""
    listing = Listing(
        keys=np.zeros((capacity + 1, keys.shape[1]), np.int64),
        slots=np.full(2 << capacity.bit_length(), NOT_FOUND, np.int32),
    )
    listing.keys[: len(keys)] = keys
    if len(keys):
        _enter_rows(listing, len(keys))
    return listing


@compiled
def _enter_rows(listing: Listing, count: int) -> None:
    for row in range(count):
        _enter(listing, row)


@kernel
def find_row(
    listing: Listing, axes: Records, observation: Floats, legal: Flags, q: Floats, width: int
) -> tuple[int, bool]:
    """The observation's row or NOT_FOUND, and whether that row has just these legal actions.

    `q` is flat, with rows of some width.
    """
    sought, found = listing.keys[-1], NOT_FOUND
    for place in range(len(axes)):
        sought[place] = bin_of(axes[place], coordinate(axes[place], observation))
    slot = _first_slot(listing, sought)
    while listing.slots[slot] != NOT_FOUND:
        row = listing.slots[slot]
        same_key = same_actions = True
        for place in range(len(sought)):
            same_key &= listing.keys[row, place] == sought[place]
        if same_key:
            for action in range(len(legal)):
                same_actions &= legal[action] == (q[row * width + action] >= LOWEST_LEGAL)
            if same_actions:
                return signed(row), True
            found = row if found == NOT_FOUND else found
        slot = _next_slot(listing, slot)
    return signed(found), False


@kernel
def add_row(listing: Listing, row: int) -> None:
    """Give a row to the key that was last looked up."""
    for place in range(listing.keys.shape[1]):
        listing.keys[row, place] = listing.keys[-1, place]
    _enter(listing, row)


@kernel
def _enter(listing: Listing, row: int) -> None:
    slot = _first_slot(listing, listing.keys[row])
    while listing.slots[slot] != NOT_FOUND:
        slot = _next_slot(listing, slot)
    listing.slots[slot] = row


@kernel
def _first_slot(listing: Listing, key: Keys) -> int:
    digest = INCREMENT
    for number in key:
        digest = scramble(digest + np.uint64(number))
    return signed(digest & np.uint64(len(listing.slots) - 1))


@kernel
def _next_slot(listing: Listing, slot: int) -> int:
    return (slot + 1) & (len(listing.slots) - 1)
