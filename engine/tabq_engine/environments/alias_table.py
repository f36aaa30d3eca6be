"""A finite model laid out for sampling: a step takes constant time, however many its outcomes.

This is the alias method (Walker, 1977). Each state and action has some slots, and each slot has
two outcomes. A draw picks a slot, and then one of its outcomes by the slot's threshold.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.environment import Dynamics, Outcome
from tabq_engine.graph import reachable
from tabq_engine.learning.agent import Agent, index_of, row_width
from tabq_engine.mdp import CONTINUES, Floats, Ints, Mdp, outcome_counts
from tabq_engine.native.compiler import Records, compiled, kernel, signed, unsigned
from tabq_engine.native.hardware import CACHE_LINE, aligned_zeros, prefetch
from tabq_engine.native.random import SPAN, random_index

OUTCOME = np.dtype([("threshold", "u4"), ("next_state", "u4"), ("reward", "f8")])

# How slots are laid out: one for each action, equally many, or as many as each needs. The first
# two save a load from memory on every step.
SINGLE, REGULAR, RAGGED = range(3)
_MOST_PADDING = 4  # how many times more slots than outcomes a regular layout may take

_OUTCOMES_IN_A_LINE = CACHE_LINE // OUTCOME.itemsize
_CACHED_BYTES = 2**20  # a table this small stays in the processor's cache
_MOST_PREFETCHED_LINES = 12


class AliasTable(NamedTuple):
    """Indexed as a Q-table is. The terminal row holds the starts, then the exploring starts."""

    first_slot: NDArray[np.uint32]
    outcomes: Records  # of OUTCOME, two for each slot
    entered: Ints  # for each outcome
    layout: int
    stride: int  # the slots of every action, unless RAGGED
    width: int
    terminal: int


class Sampling(NamedTuple):
    """The constants of a finite model."""

    layout: int
    prefetched_lines: int


@kernel
def _reset(agent: Agent, draw: int) -> int:
    table = agent.environment
    index = index_of(agent, agent.terminal, agent.parameters.exploring_starts)
    state: int = table.outcomes[_sample(table, RAGGED, index, draw)].next_state
    return state


@kernel
def _step(agent: Agent, state: int, action: int, draw: int) -> Outcome:
    table, sampling = agent.environment, agent.shape.environment
    sampled = _sample(table, sampling.layout, index_of(agent, state, action), draw)
    outcome = table.outcomes[sampled]
    if sampling.prefetched_lines:
        _prefetch_state(agent, outcome.next_state)
    return Outcome(outcome.reward, outcome.next_state, table.entered[sampled], False)


DYNAMICS = Dynamics(_reset, _step)


@kernel
def _sample(table: AliasTable, layout: int, index: int, draw: int) -> int:
    """The place in `table.outcomes` of a random outcome of one state and action."""
    if layout == SINGLE:
        return unsigned(2 * index)
    first, slots = unsigned(index * table.stride), table.stride
    if layout == RAGGED:
        first = table.first_slot[index]
        slots = unsigned(table.first_slot[unsigned(index + 1)] - first)
    place = unsigned(2 * (first + random_index(slots, draw)))
    fraction = unsigned(draw * slots)  # the part of the draw that picking the slot left unused
    return unsigned(place + (fraction >= table.outcomes[place].threshold))


@kernel
def _prefetch_state(agent: Agent, state: int) -> None:
    table, row = agent.environment, index_of(agent, state, 0)
    prefetch(agent.q, row)
    first = 2 * signed(row) * signed(table.stride)
    for line in range(agent.shape.environment.prefetched_lines):
        prefetch(table.outcomes, first + line * _OUTCOMES_IN_A_LINE)


def sampling_of(table: AliasTable) -> Sampling:
    """A state's outcomes are prefetched where they are few, and the table is too large to cache."""
    lines = 2 * int(table.stride) * int(table.width) // _OUTCOMES_IN_A_LINE
    is_large = table.outcomes.nbytes > _CACHED_BYTES
    pays = table.layout != RAGGED and is_large and lines <= _MOST_PREFETCHED_LINES
    return Sampling(table.layout, lines if pays else 0)


class _Distributions(NamedTuple):
    """Outcomes as in an Mdp, for a block of rows and columns of the alias table."""

    columns: int
    first: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    ending: NDArray[np.uint8]


def build_alias_table(mdp: Mdp) -> AliasTable:
    width, counts = row_width(mdp.n_actions), outcome_counts(mdp)
    stride = int(counts.max())
    # Illegal actions get a slot too, so that even a diverged run stays in bounds.
    slots = np.full((mdp.n_states + 1, width), stride, np.uint32)
    layout = SINGLE if stride == 1 else REGULAR
    if stride > 1 and slots.size * stride > _MOST_PADDING * len(mdp.reward):
        layout, slots[:] = RAGGED, 1
        slots[:-1, : mdp.n_actions] = np.maximum(counts, 1)
    starts = _starts(mdp)
    slots[-1, :2] = np.diff(starts.first)

    first_slot = np.zeros(slots.size + 1, np.uint32)
    np.cumsum(slots, out=first_slot[1:])
    size = 2 * int(first_slot[-1])
    table = AliasTable(
        first_slot=first_slot,
        outcomes=aligned_zeros(size, OUTCOME),
        entered=np.zeros(size, np.int32),
        layout=layout,
        stride=unsigned(stride),
        width=unsigned(width),
        terminal=unsigned(mdp.n_states),
    )
    steps = _Distributions(
        mdp.n_actions, mdp.first, mdp.next_state, mdp.probability, mdp.reward, mdp.ending
    )
    _fill_slots(table, steps, 0, int(slots.max()))
    _fill_slots(table, starts, mdp.n_states, int(slots.max()))
    return table


def _starts(mdp: Mdp) -> _Distributions:
    """Two distributions: the model's own starts, and every reachable state alike."""
    own, anywhere = np.flatnonzero(mdp.start), np.sort(reachable(mdp))
    chances = mdp.start[own] / mdp.start[own].sum(), np.ones(len(anywhere)) / len(anywhere)
    size = len(own) + len(anywhere)
    return _Distributions(
        columns=2,
        first=np.array([0, len(own), size], np.int32),
        next_state=np.concatenate([own, anywhere]).astype(np.int32),
        probability=np.concatenate(chances),
        reward=np.zeros(size),
        ending=np.full(size, CONTINUES, np.uint8),
    )


@compiled
def _fill_slots(table: AliasTable, source: _Distributions, first_row: int, most_slots: int) -> None:
    """Top up each outcome that has less than an equal share from one that has more (Vose, 1991)."""
    shares, stacks = np.empty(most_slots, np.float64), np.empty(most_slots, np.int32)
    for pair in range(len(source.first) - 1):
        index = (first_row + pair // source.columns) * table.width + pair % source.columns
        first, count = source.first[pair], source.first[pair + 1] - source.first[pair]
        base = signed(table.first_slot[index])
        slots = signed(table.first_slot[index + 1]) - base if count else 0

        # Slots under a full share are stacked from the front, and the others from the back.
        under, over = 0, slots
        for slot in range(slots):
            shares[slot] = source.probability[first + slot] * slots if slot < count else 0.0
            for side in range(2):
                _place(table, 2 * (base + slot) + side, source, first + min(slot, count - 1))
            if shares[slot] < 1:
                stacks[under] = slot
                under += 1
            else:
                over -= 1
                stacks[over] = slot

        while under > 0 and over < slots:
            taker, giver = stacks[under - 1], stacks[over]
            table.outcomes[2 * (base + taker)].threshold = unsigned(shares[taker] * SPAN)
            _place(table, 2 * (base + taker) + 1, source, first + giver)
            shares[giver] -= 1 - shares[taker]
            if shares[giver] < 1:
                stacks[under - 1] = giver
                over += 1
            else:
                under -= 1


@kernel
def _place(table: AliasTable, place: int, source: _Distributions, outcome: int) -> None:
    entered, continues = source.next_state[outcome], source.ending[outcome] == CONTINUES
    table.entered[place] = entered
    table.outcomes[place].next_state = unsigned(entered) if continues else table.terminal
    table.outcomes[place].reward = source.reward[outcome]
