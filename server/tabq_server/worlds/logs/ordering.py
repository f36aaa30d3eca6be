"""The rows of a log, put in order by episode and time."""

from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Flags, Floats, Ints, Longs
from tabq_engine.wording import counted
from tabq_server.worlds.logs.times import times
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.columns import Column, NumberColumn, Table

_CONTENT_ROLES = "state", "action", "reward", "cost"


class Ordering(NamedTuple):
    rows: Longs  # the table's rows, in order
    episode: Ints  # for each of those; it never falls
    is_latest: Flags  # whether the log stops before the row's next step would be due
    notes: list[str]


def by_episode(table: Table, column: dict[str, Column]) -> Ordering:
    """The same rows in any order give the same result, if the table has a time column."""
    episode = _episode_numbers(table, column["episode"])
    if "time" not in column:
        rows = np.argsort(episode, kind="stable")
        note = "there is no time column, so each episode's rows were taken in the order given"
        return Ordering(rows, episode[rows], np.zeros(len(rows), np.bool_), [note])

    time = times(table, column["time"])
    rows = np.lexsort((time, episode))
    notes = []
    is_tie = _equal_to_previous(rows, [episode, time])
    if is_tie.any():
        content = [_content(column[role]) for role in _CONTENT_ROLES if role in column]
        is_copy = _equal_to_previous(rows, [episode, time, *content])
        if (is_copy == is_tie).all():  # as when two exports overlap
            notes.append(f"left out {counted(is_copy.sum(), 'row')} that repeated another")
            rows = rows[~is_copy]
        elif table.file is not None and _ties_are_across_files(table.file, rows, is_tie):
            notes.append("each file numbers its own episodes")
            episode = _numbered_by_file(table.file, episode)
            rows = np.lexsort((time, episode))
        else:
            notes.append(
                f"{counted(is_tie.sum(), 'row')} with the episode and time of another "
                "stayed in the order given"
            )
    return Ordering(rows, episode[rows], _is_latest(episode[rows], time[rows]), notes)


def _episode_numbers(table: Table, column: Column) -> Ints:
    """Numbered in the order of their names, which doesn't depend on the order of the rows."""
    names, (index,) = fields.labels(table, [column])
    rank = np.empty(len(names), np.int32)
    rank[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names))
    return rank[index]


def _content(column: Column) -> Floats | Ints:
    if isinstance(column, NumberColumn):
        return np.nan_to_num(column.values)
    return column.codes


def _equal_to_previous(rows: Longs, keys: list[Floats | Ints]) -> Flags:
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
