"""A world laid out for sampling: any step takes constant time, however many its outcomes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.graph import reachable
from tabq_engine.mdp import CONTINUES, Floats, Ints, Mdp, outcome_counts
from tabq_engine.native.compiler import compiled, kernel
from tabq_engine.native.hardware import CACHE_LINE, aligned_zeros, prefetch
from tabq_engine.native.random import SPAN, below

OUTCOME = np.dtype([("threshold", "u4"), ("next_state", "u4"), ("reward", "f8")])
VECTOR_WIDTHS = (4, 8)
# How a cell's outcomes are found. The first two save a load on every step.
SINGLE, REGULAR, RAGGED = range(3)
_MOST_PADDING = 4
_OUTCOMES_A_LINE = CACHE_LINE // OUTCOME.itemsize
_CACHED_BYTES, _MOST_LINES = 2**20, 12


class Simulator(NamedTuple):
    """The alias method (Walker, 1977): pick one of a cell's slots, then one of its two outcomes.

    A cell is `state * width + action`. Every ending leads to the spare state, whose Q-values stay
    zero. Its first two cells hold the world's starts and the exploring starts.
    """

    first_slot: NDArray[np.uint32]  # by cell, as Mdp.first is by pair
    outcomes: NDArray[Any]  # two for each slot
    entered: Ints  # each outcome's real next state, also where it is an ending
    layout: int
    stride: np.uint32  # the slots of every cell, unless RAGGED
    width: np.uint32  # the actions, padded to a vector's size
    spare: np.uint32
    max_steps: int


def row_width(n_actions: int) -> int:
    return next((width for width in VECTOR_WIDTHS if n_actions <= width), n_actions)


def build_simulator(mdp: Mdp) -> Simulator:
    width, counts = row_width(mdp.n_actions), outcome_counts(mdp)
    stride = int(counts.max())
    # Illegal cells get a slot too, so that even a diverged run stays in bounds.
    slots = np.full((mdp.n_states + 1, width), stride, np.uint32)
    layout = SINGLE if stride == 1 else REGULAR
    if stride > 1 and slots.size * stride > _MOST_PADDING * len(mdp.reward):
        layout, slots[:] = RAGGED, 1
        slots[:-1, : mdp.n_actions] = np.maximum(counts, 1)
    starts, anywhere = np.flatnonzero(mdp.start).astype(np.int32), np.sort(reachable(mdp))
    slots[-1, :2] = len(starts), len(anywhere)

    first_slot = np.zeros(slots.size + 1, np.uint32)
    np.cumsum(slots, out=first_slot[1:])
    size = 2 * int(first_slot[-1])
    arrays = first_slot, aligned_zeros(size, OUTCOME), np.zeros(size, np.int32)
    sizes = np.uint32(stride), np.uint32(width), np.uint32(mdp.n_states)
    world = Simulator(*arrays, layout, *sizes, mdp.max_steps)

    _fill_slots(world, mdp, 0)
    _fill_slots(world, _one_draw(mdp, starts, mdp.start[starts]), mdp.n_states * width)
    _fill_slots(world, _one_draw(mdp, anywhere, np.ones(len(anywhere))), mdp.n_states * width + 1)
    return world


def _one_draw(mdp: Mdp, states: Ints, weights: Floats) -> Mdp:
    """A distribution over states, as an MDP of one pair."""
    size, probability = len(states), weights / weights.sum()
    first, nothing = np.array([0, size], np.int32), (np.zeros(size), np.zeros(size, np.uint8))
    return Mdp(1, 1, first, states, probability, *nothing, mdp.start, False, mdp.max_steps)


@kernel
def sample(world: Simulator, layout: int, cell: Any, luck: Any) -> Any:
    """The index of one of a cell's outcomes."""
    if layout == SINGLE:
        return np.uint32(2 * cell)
    first, slots = np.uint32(cell * world.stride), world.stride
    if layout == RAGGED:
        first = world.first_slot[cell]
        slots = np.uint32(world.first_slot[np.uint32(cell + 1)] - first)
    outcome = np.uint32(2 * (first + below(slots, luck)))
    return np.uint32(outcome + (np.uint32(luck * slots) >= world.outcomes[outcome].threshold))


def lines_to_prefetch(world: Simulator) -> int:
    """All of a state's outcomes, where they are few and the world is too large for the cache."""
    lines = 2 * int(world.stride) * int(world.width) // _OUTCOMES_A_LINE
    pays = world.layout != RAGGED and world.outcomes.nbytes > _CACHED_BYTES and lines <= _MOST_LINES
    return lines if pays else 0


@kernel
def prefetch_outcomes(world: Simulator, first_cell: Any, lines: int) -> None:
    first = 2 * np.int64(first_cell) * np.int64(world.stride)
    for line in range(lines):
        prefetch(world.outcomes, first + line * _OUTCOMES_A_LINE)


@compiled
def _fill_slots(world: Simulator, mdp: Mdp, first_cell: int) -> None:
    """Top up each outcome that has less than an equal share from one that has more (Vose, 1991)."""
    most = max(np.int64(world.stride), mdp.first[1])
    shares, work = np.empty(most, np.float64), np.empty(most, np.int32)
    for pair in range(mdp.n_states * mdp.n_actions):
        cell = first_cell + pair // mdp.n_actions * world.width + pair % mdp.n_actions
        first, count = mdp.first[pair], mdp.first[pair + 1] - mdp.first[pair]
        base = np.int64(world.first_slot[cell])
        slots = np.int64(world.first_slot[cell + 1]) - base if count else 0
        poor, rich = 0, slots  # two stacks, from the two ends of `work`
        for slot in range(slots):
            shares[slot] = mdp.probability[first + slot] * slots if slot < count else 0.0
            for side in range(2):
                _place(world, 2 * (base + slot) + side, mdp, first + min(slot, count - 1))
            if shares[slot] < 1:
                work[poor] = slot
                poor += 1
            else:
                rich -= 1
                work[rich] = slot
        while poor > 0 and rich < slots:
            taker, giver = work[poor - 1], work[rich]
            world.outcomes[2 * (base + taker)].threshold = np.uint32(shares[taker] * SPAN)
            _place(world, 2 * (base + taker) + 1, mdp, first + giver)
            shares[giver] -= 1 - shares[taker]
            if shares[giver] < 1:
                work[poor - 1] = giver
                rich += 1
            else:
                poor -= 1


@kernel
def _place(world: Simulator, index: Any, mdp: Mdp, outcome: int) -> None:
    successor, continues = mdp.next_state[outcome], mdp.ending[outcome] == CONTINUES
    world.entered[index] = successor
    world.outcomes[index].next_state = np.uint32(successor) if continues else world.spare
    world.outcomes[index].reward = mdp.reward[outcome]
