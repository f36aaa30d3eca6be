"""What a chain earns, found by pushing its start distribution forward a step at a time."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.graph import NEVER
from tabq_engine.mdp import CONTINUES, GOAL, Floats, Ints, Longs, Mdp
from tabq_engine.native.compiler import compiled, kernel, signed
from tabq_engine.native.interpreting import Fields
from tabq_engine.native.pieces import may_go_on
from tabq_engine.turns import NextPiece

NEGLIGIBLE = 1e-24  # a probability that can't show in ten digits
SETTLED = 1e-13  # the relative change in a step below which a state's share counts as constant
FADED = 1e-15  # the power of a discount below which rewards are lost in rounding
_CANCELLED = 1e-13  # what rounding leaves of a sum that should be zero, relative to its terms
_SLOWEST_FADING = 1e-6  # of a series that is summed: a longer one would magnify SETTLED too much
_STEPS_BETWEEN_CHECKS = 8
_LINK = np.dtype((Fields, [("source", "u4"), ("target", "u4"), ("probability", "f8")]))


class Totals(NamedTuple):
    """A chain's expectations from its start. NaN where the work allowed wasn't enough."""

    reward: float  # within the step limit, as are the next two
    success: float
    steps: float
    value: float  # discounted, and with no step limit
    stuck: float  # the chance of having come where no ending can be reached
    average: float  # reward a step in the long run; NaN unless the distribution came to rest


@compiled
def propagate(
    chain: Mdp,
    to_ending: Ints,
    discount: float,
    work: int,
    value_work: int,
    visits: Floats,
    piece: Longs,
    next_piece: NextPiece,
) -> Totals:
    """Add up how often each state is visited, and from that the totals.

    `follow` numbers states by their distance from a start, so the probability stays in a window of
    them, and a step is one plain loop over that window's links. Once a step only scales the whole
    distribution, so does every later one, and the rest is a geometric series.

    Args:
        to_ending: Each state's fewest steps to an ending.
        work: The most links to visit within the step limit.
        value_work: The most to visit after it, where only the value still grows.
        visits: Gets each state's expected visits within the step limit, or as far as `work` went.
        piece, next_piece: As `compiled_pieces` gives them.
    """
    size = chain.n_states
    links = np.empty(len(chain.reward), _LINK)
    lowest, highest = np.empty(size, np.int32), np.empty(size, np.int32)
    _link(chain, links, lowest, highest)
    # `arriving` is the distribution after a step, with a last place for the episodes that it ends.
    present, arriving = np.empty(size, np.float64), np.empty(size + 1, np.float64)
    discounted_visits = np.empty(size, np.float64)
    for state in range(size):
        arriving[state] = chain.start[state]
        present[state] = visits[state] = discounted_visits[state] = 0.0

    low, high, step, weight = 0, size, 0, 1.0
    ending_rate = math.nan  # the share that ends in each step, once the distribution has settled
    while math.isnan(ending_rate):
        while low < high and arriving[low] <= NEGLIGIBLE:
            arriving[low] = 0
            low += 1
        while low < high and arriving[high - 1] <= NEGLIGIBLE:
            arriving[high - 1] = 0
            high -= 1
        within_limit = 1.0 if step < chain.max_steps else 0.0
        if low == high or work <= 0 or not (within_limit or weight > FADED):
            break
        if not may_go_on(piece, next_piece):
            break

        for at in range(np.uint64(low), np.uint64(high)):  # unsigned, so that it is vectorised
            present[at] = arriving[at] if arriving[at] > NEGLIGIBLE else 0.0
            arriving[at] = 0.0
            visits[at] += present[at] * within_limit
            discounted_visits[at] += present[at] * weight
        arriving[size] = 0.0
        for at in range(np.uint64(chain.first[low]), np.uint64(chain.first[high])):
            arriving[links[at].target] += present[links[at].source] * links[at].probability

        step += 1
        if step % _STEPS_BETWEEN_CHECKS == 0:
            ending_rate = _settled_rate(present, arriving, low, high)
        weight = weight * discount if weight > NEGLIGIBLE else 0.0
        visited = signed(chain.first[high] - chain.first[low] + abs(low - lowest[low]))
        piece[0] -= visited
        work = value_work if step == chain.max_steps else work - visited
        high = highest[high - 1] + 1
        low = min(lowest[low], high)

    # What is still to come, as multiples of the last distribution.
    steps_left = max(chain.max_steps - step, 0)
    more_visits = _geometric_sum(ending_rate, steps_left) if low < high else 0.0
    more_discounted = 0.0
    if low < high and weight > FADED:
        fading = 1 - discount + discount * ending_rate
        more_discounted = weight / fading if fading > _SLOWEST_FADING else math.nan

    reward = unsigned_reward = success = steps = value = stuck = last_reward = 0.0
    for state in range(size):
        all_visits = visits[state] + arriving[state] * more_visits
        visits[state] = visits[state] if math.isnan(all_visits) else all_visits
        all_discounted = discounted_visits[state] + arriving[state] * more_discounted
        for outcome in range(chain.first[state], chain.first[state + 1]):
            chance, pays = chain.probability[outcome], chain.reward[outcome]
            reward += all_visits * chance * pays
            unsigned_reward += all_visits * chance * abs(pays)
            success += all_visits * chance * (chain.ending[outcome] == GOAL)
            value += all_discounted * chance * pays
            last_reward += arriving[state] * chance * pays
        steps += all_visits
        stuck += arriving[state] * (to_ending[state] == NEVER)
    reward = 0.0 if abs(reward) < _CANCELLED * unsigned_reward else reward
    average = last_reward if ending_rate == 0 else math.nan
    return Totals(reward, success, steps, value, stuck, average)


@kernel
def _settled_rate(present: Floats, arriving: Floats, low: int, high: int) -> float:
    """The share that the last step ended, if it scaled all states' chances alike; or else NaN."""
    total = 0.0
    for state in range(low, high):
        total += present[state]
    rate: float = min(arriving[len(present)] / total, 1.0)
    for state in range(low, high):
        expected = present[state] * (1 - rate)
        if abs(arriving[state] - expected) > SETTLED * expected + NEGLIGIBLE:
            return math.nan
    return rate


@kernel
def _geometric_sum(rate: float, count: int) -> float:
    """1 + (1 − rate) + (1 − rate)² + ..., to `count` terms."""
    if count == 0 or rate == 0:
        return float(count)
    if rate == 1:
        return 1.0
    return -math.expm1(count * math.log1p(-rate)) / rate


@kernel
def _link(chain: Mdp, links: NDArray[np.void], lowest: Ints, highest: Ints) -> None:
    """Fill in a link for each outcome, and how far a step can move the window.

    An ending links to one place past the last state. `highest` is the highest successor of a state
    or of any before it, and `lowest` the lowest of a state or of any after it.
    """
    top = -1
    for state in range(chain.n_states):
        for outcome in range(chain.first[state], chain.first[state + 1]):
            link, ends = links[outcome], chain.ending[outcome] != CONTINUES
            link.source, link.probability = state, chain.probability[outcome]
            link.target = chain.n_states if ends else chain.next_state[outcome]
            top = top if ends else max(top, chain.next_state[outcome])
        highest[state] = top
    bottom = np.int64(chain.n_states)
    for state in range(chain.n_states - 1, -1, -1):
        for outcome in range(chain.first[state], chain.first[state + 1]):
            target = np.int64(links[outcome].target)
            bottom = target if target < bottom else bottom
        lowest[state] = bottom
