"""Steps after which an episode went on, but the log doesn't show where.

As endings they would be free exits. Leaving them all out would be wrong too: the steps that did
end would remain, and endings would seem commoner than they are.
"""

from typing import NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Ints
from tabq_engine.turns import give_way
from tabq_engine.wording import counted, listed, quoted
from tabq_server.worlds.logs.episodes import NO_COINCIDENCE
from tabq_server.worlds.logs.reading import Log

_LONGEST_TRAIL = 100  # steps; a longer trail of states seen once is no model of anything


class Mended(NamedTuple):
    kept: Flags
    next_state: Ints
    ends: Flags
    notes: list[str]


def mend_cut_offs(log: Log, used: Flags, ends: Flags) -> Mended:
    """Give each the next state of a like step that did go on. If there is none, leave it out."""
    rows, pairs = log.rows, log.rows.pairs()
    at_horizon, notes = _at_horizon(log, used & ~ends)
    ends = ends | at_horizon
    kept = used.copy()
    for _ in range(_LONGEST_TRAIL):
        give_way()
        goes_on = kept & ~ends & log.has_next & rows.among(rows.state[kept])[rows.next_state]
        is_cut_off = kept & ~ends & ~goes_on
        like_steps = np.bincount(pairs[goes_on], minlength=pairs.max() + 1)
        has_none = is_cut_off & (like_steps[pairs] == 0)
        if not has_none.any():
            break
        kept &= ~has_none  # which may leave a state with no steps, and so cut off the one before
    if has_none.any() or not kept.any():
        raise InvalidInput(
            "the log's states hardly ever come twice, so it doesn't show what follows them; use "
            "coarser states, or mark the endings with done, or the goal or endings option"
        )
    if (used & ~kept).any():
        where = rows.locate(np.flatnonzero(used & ~kept))
        notes.append(f"{where}: left out, as the log doesn't show what happens next")

    next_state = rows.next_state.copy()
    if is_cut_off.any():
        by_pair = np.argsort(pairs[goes_on], kind="stable")
        first_like_step = np.cumsum(like_steps) - like_steps
        cut_pairs = pairs[is_cut_off]
        random = np.random.default_rng(0)
        drawn = first_like_step[cut_pairs] + random.integers(like_steps[cut_pairs])
        next_state[is_cut_off] = rows.next_state[goes_on][by_pair[drawn]]
        notes.append(f"{counted(len(drawn), 'episode')} cut off, and taken to go on as others did")
    return Mended(kept, next_state, ends, notes)


def _at_horizon(log: Log, continuing: Flags) -> tuple[Flags, list[str]]:
    """The steps from states where episodes are always cut off, as when the state counts months."""
    rows = log.rows
    is_cut_off = continuing & ~log.has_next
    cuts = np.bincount(rows.state[is_cut_off], minlength=len(rows.states))
    is_horizon = (cuts >= NO_COINCIDENCE) & ~rows.among(rows.state[continuing & log.has_next])
    names = [quoted(rows.states[state]) for state in np.flatnonzero(is_horizon)]
    notes = [f"the log shows nothing after these states, so totals stop there: {listed(names)}"]
    return is_cut_off & is_horizon[rows.state], notes if names else []
