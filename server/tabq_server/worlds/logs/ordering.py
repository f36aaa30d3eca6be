"""The rows of a log, put in order by episode and time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats, Ints, Longs
from tabq_engine.wording import counted, quoted
from tabq_server.worlds.logs.times import times
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.columns import Column, NumberColumn, SourceTable

_CONTENT_ROLES = "state", "action", "reward", "cost"
_MOST_TIES = 0.9  # the share of tied rows that must be copies, for exports to seem to overlap
_COARSE_SHARE = 0.4  # of all rows: with so many tied, the times are too coarse to tell


class Ordering(NamedTuple):
    rows: Longs  # the table's rows, in order
    episode: Ints  # for each of those; it never falls
    is_latest: Flags  # whether the log stops before the row's next step would be due
    notes: list[str]


def by_episode(table: SourceTable, column: dict[str, Column]) -> Ordering:
    """The same rows in any order give the same result, if the table has a time column."""
    episode = _episode_numbers(table, column["episode"])
    if "time" not in column:
        rows = np.argsort(episode, kind="stable")
        note = "there is no time column, so each episode's rows were taken in the order given"
        return Ordering(rows, episode[rows], np.zeros(len(rows), np.bool_), [note])

    time, comes_round = times(table, column["time"])
    rows = np.lexsort((time, episode))
    is_tie = _equal_to_previous(rows, [episode, time])
    notes = []
    if is_tie.any():
        if len(copies := _copies(column, rows, is_tie)):
            notes.append(f"left out {counted(len(copies), 'row')} that repeated another")
            rows = np.delete(rows, copies)
        elif table.file is not None and _ties_are_across_files(table.file, rows, is_tie):
            notes.append("each file numbers its own episodes")
            episode = _numbered_by_file(table.file, episode)
            rows = np.lexsort((time, episode))
        is_tie = _equal_to_previous(rows, [episode, time])
    if ties := int(is_tie.sum()):
        notes.append(
            f"{counted(ties, 'row')} with the episode and time of another stayed in the order given"
        )
    if comes_round:
        is_later = _equal_to_previous(rows, [episode]) & ~is_tie
        _refuse_reordering(table, column["time"], rows, is_later)
    return Ordering(rows, episode[rows], _is_latest(episode[rows], time[rows]), notes)


def _copies(column: dict[str, Column], rows: Longs, is_tie: Flags) -> Longs:
    """The places in `rows` of those that only repeat another, as when two exports overlap.

    Where times are so coarse that many steps share one, equal rows are steps in their own right.
    """
    is_tied = is_tie | np.roll(is_tie, -1)
    places, moment = np.flatnonzero(is_tied), np.cumsum(~is_tie, dtype=np.int64)[is_tied]
    content = [_content(column[role])[rows[places]] for role in _CONTENT_ROLES if role in column]
    order = np.lexsort((*content, moment))
    copies = places[order[_equal_to_previous(order, [moment, *content])]]
    ties = np.count_nonzero(is_tie)
    are_most = len(copies) >= _MOST_TIES * ties and ties < _COARSE_SHARE * len(rows)
    return copies if are_most or len(copies) == ties else copies[:0]


def _refuse_reordering(table: SourceTable, time: Column, rows: Longs, is_later: Flags) -> None:
    """Monday may come before Sunday or after it. So times that come round can only confirm that
    the rows are in order, with the oldest first or the newest first.
    """
    goes_back = is_later & (np.diff(rows, prepend=0) < 0)
    has_three_times = (is_later & np.roll(is_later, 1)).any()  # two may just have come round
    is_newest_first = has_three_times and (goes_back == is_later).all()
    if goes_back.any() and not is_newest_first:
        raise InvalidInput(
            f"{table.locate(rows[np.flatnonzero(goes_back)[:1]])}: {quoted(time.title)} has no "
            "year, so it can't put the rows in order; write dates as 2025-03-31 or, if the rows "
            "are in order already, say with the columns option that none is the time"
        )


def _episode_numbers(table: SourceTable, column: Column) -> Ints:
    """Numbered in the order of their names, which doesn't depend on the order of the rows."""
    names, (index,) = fields.labels(table, [column])
    rank = np.empty(len(names), np.int32)
    rank[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names))
    return rank[index]


def _content(column: Column) -> Floats | Ints:
    if isinstance(column, NumberColumn):
        return np.nan_to_num(column.values)
    return column.codes


def _equal_to_previous(rows: Longs, keys: Sequence[Floats | Ints | Longs]) -> Flags:
    """For each of the rows, whether every key is the same as in the row before."""
    is_equal = np.arange(len(rows)) > 0
    for key in keys:
        ordered = key[rows]
        is_equal[1:] &= ordered[1:] == ordered[:-1]
    return is_equal


def _ties_are_across_files(file: Ints, rows: Longs, is_tie: Flags) -> bool:
    return not (is_tie & _equal_to_previous(rows, [file])).any()


def _numbered_by_file(file: Ints, episode: Ints) -> Ints:
    key = file.astype(np.int64) << 32 | episode
    return np.unique(key, return_inverse=True)[1].astype(np.int32)


def _is_latest(episode: Ints, time: Floats) -> Flags:
    gaps = np.diff(time)[np.diff(episode) == 0]
    if not gaps.any():
        return np.zeros(len(time), np.bool_)
    shortest_usual_gap = 0.9 * np.median(gaps[gaps > 0])  # February is shorter than most months
    return np.asarray(time + shortest_usual_gap > time.max())
