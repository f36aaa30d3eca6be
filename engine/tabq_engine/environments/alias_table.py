"""A finite model laid out for sampling: a step takes constant time, however many its outcomes.

This is the alias method (Walker, 1977). Each state and action has some slots, and each slot has
two outcomes. A draw picks a slot, and then one of its outcomes by the slot's threshold.

An outcome gives its next state as an offset from the present one. So states with the same pattern
share their slots, and the table of a large grid fits in the processor's cache.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.environment import Dynamics, Outcome
from tabq_engine.environments.patterns import find_patterns
from tabq_engine.graph import reachable
from tabq_engine.learning.agent import Agent, index_of, row_width
from tabq_engine.mdp import CONTINUES, Floats, Ints, Mdp, outcome_counts
from tabq_engine.native.compiler import Records, compiled_unless_small, kernel, signed, unsigned
from tabq_engine.native.hardware import CACHE_LINE, aligned_zeros, prefetch, rarely
from tabq_engine.native.random import SPAN, random_index

OUTCOME = np.dtype([("threshold", "u4"), ("offset", "i4"), ("reward", "f8")])

# How slots are laid out: one for each action, equally many, or as many as each needs. The first
# two save a load from memory on every step.
SINGLE, REGULAR, RAGGED = range(3)
_MOST_PADDING = 4  # how many times more slots than outcomes a regular layout may take

_OUTCOMES_IN_A_LINE = CACHE_LINE // OUTCOME.itemsize
_CACHED_BYTES = 2**20  # a table this small stays in the processor's cache
_MOST_PREFETCHED_LINES = 12


class AliasTable(NamedTuple):
    """It has a row of actions for each pattern, and a last one for the two kinds of start."""

    row_start: NDArray[np.uint32]  # for each state: the index of its pattern's first action
    first_slot: NDArray[np.uint32]  # for each action of each row
    outcomes: Records  # of OUTCOME, two for each slot
    entered: Ints  # for each outcome, as an offset
    layout: int
    stride: int  # the slots of every action, unless RAGGED
    prefetched_lines: int  # of the next state's outcomes; 0 where the caches hold the world


@kernel
def _reset(agent: Agent, draw: int) -> int:
    aliases = agent.environment
    index = unsigned(aliases.row_start[agent.terminal] + agent.parameters.exploring_starts)
    return unsigned(agent.terminal + aliases.outcomes[_sample(aliases, RAGGED, index, draw)].offset)


@kernel
def _step(agent: Agent, state: int, action: int, draw: int) -> Outcome:
    aliases = agent.environment
    sampled = _sample(aliases, aliases.layout, unsigned(aliases.row_start[state] + action), draw)
    outcome = aliases.outcomes[sampled]
    next_state = unsigned(signed(state) + outcome.offset)
    if rarely(aliases.prefetched_lines > 0):
        _prefetch_state(agent, next_state)
    return Outcome(outcome.reward, next_state, signed(state) + aliases.entered[sampled], False)


DYNAMICS = Dynamics(_reset, _step)


@kernel
def _sample(aliases: AliasTable, layout: int, index: int, draw: int) -> int:
    """The place in `aliases.outcomes` of a random outcome of one state and action."""
    if layout == SINGLE:
        return unsigned(2 * index)
    first, slots = unsigned(index * aliases.stride), aliases.stride
    if layout == RAGGED:
        first = aliases.first_slot[index]
        slots = unsigned(aliases.first_slot[unsigned(index + 1)] - first)
    place = unsigned(2 * (first + random_index(slots, draw)))
    fraction = unsigned(draw * slots)  # the part of the draw that picking the slot left unused
    return unsigned(place + (fraction >= aliases.outcomes[place].threshold))


@kernel
def _prefetch_state(agent: Agent, state: int) -> None:
    aliases = agent.environment
    prefetch(agent.q, index_of(agent, state, 0))
    first = 2 * signed(aliases.row_start[state]) * signed(aliases.stride)
    for line in range(aliases.prefetched_lines):
        prefetch(aliases.outcomes, first + line * _OUTCOMES_IN_A_LINE)


class _Distributions(NamedTuple):
    """Outcomes as in an Mdp, for some rows of the alias table."""

    states: Ints  # whose pattern each row is
    found_under: Ints  # under which state each row's outcomes are found in the arrays below
    columns: int
    first: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    ending: NDArray[np.uint8]


def build_alias_table(mdp: Mdp) -> AliasTable:
    width, counts = row_width(mdp.n_actions), outcome_counts(mdp)
    stride = int(counts.max())
    layout = SINGLE if stride == 1 else REGULAR
    if stride > 1 and (mdp.n_states + 1) * width * stride > _MOST_PADDING * len(mdp.reward):
        layout = RAGGED
    pattern_of, examples = find_patterns(mdp)

    # Illegal actions get a slot too, so that even a diverged run stays in bounds.
    slots = np.full((len(examples) + 1, width), 1 if layout == RAGGED else stride, np.uint32)
    if layout == RAGGED:
        slots[:-1, : mdp.n_actions] = np.maximum(counts[examples], 1)
    starts = _starts(mdp)
    slots[-1, :2] = np.diff(starts.first)

    first_slot = np.zeros(slots.size + 1, np.uint32)
    np.cumsum(slots, out=first_slot[1:])
    size = 2 * int(first_slot[-1])
    aliases = AliasTable(
        row_start=(width * np.append(pattern_of, len(examples))).astype(np.uint32),
        first_slot=first_slot,
        outcomes=aligned_zeros(size, OUTCOME),
        entered=np.zeros(size, np.int32),
        layout=layout,
        stride=unsigned(stride),
        prefetched_lines=_prefetched_lines(mdp, layout, size, 2 * stride * width),
    )
    outcomes = mdp.first, mdp.next_state, mdp.probability, mdp.reward, mdp.ending
    for source in _Distributions(examples, examples, mdp.n_actions, *outcomes), starts:
        _fill_slots(aliases, source, int(slots.max()))
    return aliases


def _prefetched_lines(mdp: Mdp, layout: int, n_outcomes: int, row_outcomes: int) -> int:
    """A state's outcomes are prefetched where they are few, and the table is too large to cache."""
    lines = row_outcomes // _OUTCOMES_IN_A_LINE
    if n_outcomes * OUTCOME.itemsize > _CACHED_BYTES:
        return lines if layout != RAGGED and lines <= _MOST_PREFETCHED_LINES else 0
    return int(8 * mdp.n_states * mdp.n_actions > _CACHED_BYTES)  # for the sake of Q's row


def _starts(mdp: Mdp) -> _Distributions:
    """Two distributions: the model's own starts, and every reachable state alike."""
    own, anywhere = np.flatnonzero(mdp.start), np.sort(reachable(mdp))
    chances = mdp.start[own] / mdp.start[own].sum(), np.ones(len(anywhere)) / len(anywhere)
    size = len(own) + len(anywhere)
    return _Distributions(
        states=np.array([mdp.n_states], np.int32),
        found_under=np.zeros(1, np.int32),
        columns=2,
        first=np.array([0, len(own), size], np.int32),
        next_state=np.concatenate([own, anywhere]).astype(np.int32),
        probability=np.concatenate(chances),
        reward=np.zeros(size),
        ending=np.full(size, CONTINUES, np.uint8),
    )


@compiled_unless_small
def _fill_slots(aliases: AliasTable, source: _Distributions, most_slots: int) -> None:
    """Top up each outcome that has less than an equal share from one that has more (Vose, 1991)."""
    shares, stacks = np.empty(most_slots, np.float64), np.empty(most_slots, np.int32)
    for entry in range(len(source.states) * source.columns):
        row, column = divmod(entry, source.columns)
        state, pair = source.states[row], source.found_under[row] * source.columns + column
        first, count = source.first[pair], source.first[pair + 1] - source.first[pair]
        index = signed(aliases.row_start[state]) + column
        base = signed(aliases.first_slot[index])
        slots = signed(aliases.first_slot[index + 1]) - base if count else 0

        # Slots under a full share are stacked from the front, and the others from the back.
        under, over = 0, slots
        for slot in range(slots):
            shares[slot] = source.probability[first + slot] * slots if slot < count else 0.0
            for side in range(2):
                _place(
                    aliases, 2 * (base + slot) + side, source, state, first + min(slot, count - 1)
                )
            if shares[slot] < 1:
                stacks[under] = slot
                under += 1
            else:
                over -= 1
                stacks[over] = slot

        while under > 0 and over < slots:
            taker, giver = stacks[under - 1], stacks[over]
            aliases.outcomes[2 * (base + taker)].threshold = unsigned(shares[taker] * SPAN)
            _place(aliases, 2 * (base + taker) + 1, source, state, first + giver)
            shares[giver] -= 1 - shares[taker]
            if shares[giver] < 1:
                stacks[under - 1] = giver
                over += 1
            else:
                under -= 1


@kernel
def _place(
    aliases: AliasTable, place: int, source: _Distributions, state: int, outcome: int
) -> None:
    entered, terminal = source.next_state[outcome], len(aliases.row_start) - 1
    next_state = entered if source.ending[outcome] == CONTINUES else terminal
    aliases.entered[place] = entered - state
    aliases.outcomes[place].offset = next_state - state
    aliases.outcomes[place].reward = source.reward[outcome]
