"""ILU(0): Gaussian elimination that drops whatever falls outside the matrix's own entries.

It is exact for a banded chain, such as a queue. For a chain that runs one way and is reset to a few
states, such as a machine's wear, its error has low rank, which a Krylov method removes in as many
steps. See Saad, Iterative Methods for Sparse Linear Systems.
"""

from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Floats
from tabq_engine.native.compiler import compiled, kernel, signed
from tabq_engine.solving.equations import Equations, Indices
from tabq_engine.turns import PIECE, give_way


class Factors(NamedTuple):
    """L and U in one sparse matrix, by rows. L's diagonal is 1, and U's is stored inverted."""

    first: Indices
    diagonal: Indices  # where each row's diagonal entry is
    column: Indices  # rising within a row
    entry: Floats


def factor(chain: Equations) -> Factors:
    """The factors of I − γ·P, which needs no pivoting since its diagonal dominates."""
    n_states, most_entries = chain.n_states, chain.size
    factors = Factors(
        first=np.zeros(n_states + 1, np.uint32),
        diagonal=np.empty(n_states, np.uint32),
        column=np.empty(most_entries, np.uint32),
        entry=np.empty(most_entries),
    )
    place_of, row = np.zeros(n_states, np.uint32), 0
    while row < n_states:
        give_way()
        row = _factor(chain, factors, place_of, row)
    return factors


def substitute(factors: Factors, right_side: Floats) -> Floats:
    """The x with L·U·x = right_side."""
    solution = np.empty(len(right_side))
    _substitute(factors, right_side, solution)
    return solution


@compiled
def _factor(chain: Equations, factors: Factors, place_of: Indices, first_row: int) -> int:
    """Factor a piece's worth of rows, whose cost is their length squared. Returns the next row."""
    first, diagonal, column, entry = factors
    end, work = signed(first[first_row]), 0
    for row in range(first_row, len(diagonal)):
        if work > PIECE:
            return row
        begin = end
        column[begin], entry[begin] = row, 1.0
        end = begin + 1
        for term in range(chain.first[row], chain.first[row + 1]):
            amount = -chain.discount * chain.weight[term]
            end = _add_entry(factors, begin, end, chain.successor[term], amount)
        first[row + 1] = end
        work += (end - begin) ** 2
        # Places left over from earlier rows are below `begin`, so they need no clearing.
        for place in range(begin, end):
            place_of[column[place]] = place

        diagonal[row] = place_of[row]
        for place in range(begin, np.int64(diagonal[row])):
            above = column[place]
            entry[place] *= entry[diagonal[above]]
            for other in range(np.int64(diagonal[above]) + 1, np.int64(first[above + 1])):
                target = place_of[column[other]]
                if target >= begin:
                    entry[target] -= entry[place] * entry[other]
        entry[diagonal[row]] = 1 / entry[diagonal[row]]
    return len(diagonal)


@kernel
def _add_entry(factors: Factors, begin: int, end: int, column: int, amount: float) -> int:
    """Add to a column of the row from `begin` up to `end`, keeping it sorted. Returns its end."""
    place = end
    while place > begin and factors.column[place - 1] > column:
        place -= 1
    if place > begin and factors.column[place - 1] == column:
        factors.entry[place - 1] += amount
        return end
    for moved in range(end, place, -1):
        factors.column[moved] = factors.column[moved - 1]
        factors.entry[moved] = factors.entry[moved - 1]
    factors.column[place], factors.entry[place] = column, amount
    return end + 1


@compiled
def _substitute(factors: Factors, right_side: Floats, solution: Floats) -> None:
    first, diagonal, column, entry = factors
    for row in range(len(solution)):
        total = right_side[row]
        for place in range(np.int64(first[row]), np.int64(diagonal[row])):
            total -= entry[np.uint32(place)] * solution[column[np.uint32(place)]]
        solution[row] = total
    for row in range(len(solution) - 1, -1, -1):
        total = solution[row]
        for place in range(np.int64(diagonal[row]) + 1, np.int64(first[row + 1])):
            total -= entry[np.uint32(place)] * solution[column[np.uint32(place)]]
        solution[row] = total * entry[diagonal[row]]
