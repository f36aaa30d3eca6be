"""Where a log's episodes start, where they end, and where they are merely cut off."""

from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Flags, Floats, Ints, Longs
from tabq_engine.wording import counted, listed, quoted
from tabq_server.worlds.logs.reading import Log

NO_COINCIDENCE = 5  # so many episodes don't stop at one place or time by chance


class Episodes(NamedTuple):
    number: Ints  # for each row; rows with the same number are held out together
    ends: Flags  # for each row, whether it ends its episode
    is_known: Flags  # for each row, whether the log shows if it does
    starts: Floats  # for each state, how many episodes start there
    notes: list[str]


def find_episodes(log: Log, ending_states: Flags) -> Episodes:
    """`ending_states` are those that the user named."""
    rows = log.rows
    ends = log.has_next & ending_states[rows.next_state]
    if rows.done is not None:
        ends |= rows.done
    is_last_of_id = np.append(np.diff(log.episode) != 0, True)
    said_to_stop = ends | log.truncated | ~log.has_next | is_last_of_id
    # A row breaks off if the one after it is not from the state that it led to.
    breaks_off = rows.next_state != np.roll(rows.state, -1)
    stops = said_to_stop | breaks_off
    never_left = log.has_next & ~rows.among(rows.state)[rows.next_state]
    unexplained_breaks = breaks_off[~said_to_stop & ~never_left]
    in_order = 2 * unexplained_breaks.sum() <= len(unexplained_breaks)

    found, notes = _endings_never_left(log, never_left & ~ends, stops if in_order else ends)
    ends |= found
    is_known = np.ones(len(ends), np.bool_)
    if rows.done is None and not ending_states.any():
        unmarked = ~log.has_next & ~log.truncated
        is_known, more = _known_without_done(log, unmarked, goes_on=~stops)
        ends |= unmarked & is_known
        notes += more

    has_ids = log.episode.any()
    if in_order:
        # Within an episode that has an id, a break is a missing row and no new start.
        is_first = np.roll(said_to_stop | ends if has_ids else stops, 1)
        starts = np.bincount(rows.state[is_first], minlength=len(rows.states))
    else:
        starts = _starts_by_balance(log, ends)
        notes.append("the rows are out of order, so starts are states left more than entered")
    number = log.episode if has_ids else np.cumsum(np.roll(stops, 1), dtype=np.int32)
    return Episodes(number, ends, is_known, starts.astype(np.float64), notes)


def _endings_never_left(log: Log, candidates: Flags, stops: Flags) -> tuple[Flags, list[str]]:
    """The steps into states that the log never shows being left, where those are endings.

    One such step alone may be where the log was cut off, and as an ending it would be a free exit.
    """
    rows = log.rows
    entries = np.bincount(rows.next_state[candidates], minlength=len(rows.states))
    is_ending = entries >= NO_COINCIDENCE
    most_episodes_stop_so = 2 * entries.sum() > np.count_nonzero(stops)
    several_rare_ones = entries[~is_ending].sum() > 1
    if rows.done is None and most_episodes_stop_so and several_rare_ones:
        is_ending = entries > 0
    if not is_ending.any():
        return np.zeros(len(stops), np.bool_), []
    names = listed([quoted(rows.states[state]) for state in np.flatnonzero(is_ending)])
    note = f"taken as endings, since episodes stop there and never go on: {names}"
    return candidates & is_ending[rows.next_state], [note]


def _known_without_done(log: Log, unmarked: Flags, goes_on: Flags) -> tuple[Flags, list[str]]:
    """With no `done` column, an episode's last row ends it, unless the log stops there too."""
    pairs = log.rows.pairs()
    goes_on_elsewhere = np.isin(pairs, pairs[goes_on])
    maybe_cut_off = unmarked & log.is_latest & goes_on_elsewhere
    count = int(maybe_cut_off.sum())
    if count >= NO_COINCIDENCE and (unmarked & ~log.is_latest).any():
        return ~maybe_cut_off, [
            f"there is no done column, so {counted(count, 'episode')} still going at the log's "
            "last time were taken to be cut off, and the others to have ended"
        ]
    notes = ["there is no done column, so each episode was taken to end with its last row"]
    return np.ones(len(pairs), np.bool_), notes if unmarked.any() else []


def _starts_by_balance(log: Log, ends: Flags) -> Longs:
    """Whatever the order, a state is left once more than it is entered for each start there."""
    rows, n_states = log.rows, len(log.rows.states)
    left = np.bincount(rows.state, minlength=n_states)
    entered = np.bincount(rows.next_state[log.has_next & ~ends], minlength=n_states)
    starts: Longs = np.maximum(left - entered, 0)
    if not starts.any():
        starts[rows.state[0]] = 1
    return starts
