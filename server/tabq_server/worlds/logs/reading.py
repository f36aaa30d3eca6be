"""The observed steps in a table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Ints, Longs
from tabq_engine.wording import quoted
from tabq_server.worlds.logs.ordering import Ordering, by_episode
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.columns import Column, SourceTable, TextColumn, with_shared_texts
from tabq_server.worlds.tables.reading import transitions_in
from tabq_server.worlds.tables.roles import bare_title
from tabq_server.worlds.tables.transitions import Transitions

_NO_VALUE = {"nan", "na", "n/a", "none", "null"}  # how programs write a missing next state


class Log(NamedTuple):
    """Observed steps in the order in which they happened, as far as the source tells."""

    rows: Transitions
    episode: Ints  # all 0 if the source doesn't say
    has_next: Flags  # where it is false, `rows.next_state` only repeats the state
    truncated: Flags  # whether the source says that the episode was cut off here
    is_latest: Flags  # whether the log stops before the row's next step would be due

    @classmethod
    def of_transitions(cls, rows: Transitions) -> "Log":
        """Steps of which nothing is known but their order."""
        no = np.zeros(len(rows.state), np.bool_)
        return cls(rows, np.zeros(len(no), np.int32), has_next=~no, truncated=no, is_latest=no)


def log_in(table: SourceTable, column: dict[str, Column], ignored: list[Column]) -> Log:
    """`column` has the table's columns by role."""
    has_times = "time" in column
    ordering = by_episode(table, column) if "episode" in column else _as_given(column["state"])
    column = {role: column[role] for role in column if role not in ("episode", "time")}
    table, column = _take(table, column, ordering.rows)

    done, truncated = _done_and_truncated(table, column)
    is_last = np.append(np.diff(ordering.episode) != 0, True)
    is_closing = _closing_rows(column, done, is_last)
    is_closed = np.roll(is_closing, -1) & ~is_last  # by the row that follows
    if "next_state" not in column:
        if not has_times:
            _refuse_steps_after_endings(table, done & ~is_closed, is_last)
        has_none = (is_last | done | truncated) & ~is_closed
        column["next_state"] = _following_states(column["state"], has_none)

    steps = np.flatnonzero(~is_closing)
    done = (done | (is_closed & np.roll(done, -1)))[steps]
    table, column = _take(table, column, steps)
    column["next_state"], has_next = _with_gaps_filled(column["next_state"], column["state"])
    rows = transitions_in(table, column, ignored)
    typos = _odd_one_out(rows.states, "state") + _odd_one_out(rows.actions, "action")
    rows = replace(
        rows, done=done if "done" in column else None, notes=rows.notes + ordering.notes + typos
    )
    return Log(rows, ordering.episode[steps], has_next, truncated[steps], ordering.is_latest[steps])


def _take(
    table: SourceTable, column: dict[str, Column], rows: Longs
) -> tuple[SourceTable, dict[str, Column]]:
    """These rows of these columns. The table's other columns are dropped."""
    taken = table._replace(columns=list(column.values())).take(rows)
    return taken, dict(zip(column, taken.columns, strict=True))


def _as_given(state: Column) -> Ordering:
    n_rows = len(state.blanks())
    return Ordering(np.arange(n_rows), np.zeros(n_rows, np.int32), np.zeros(n_rows, np.bool_), [])


def _closing_rows(column: dict[str, Column], done: Flags, is_last: Flags) -> Flags:
    """Some logs close an episode with a row that has only its last state, and perhaps `done`."""
    reward = column["reward" if "reward" in column else "cost"]
    is_closing: Flags = (is_last | done) & column["action"].blanks() & reward.blanks()
    is_closing[0] = False
    return is_closing


def _done_and_truncated(table: SourceTable, column: dict[str, Column]) -> tuple[Flags, Flags]:
    no = np.zeros(len(column["state"].blanks()), np.bool_)
    done = fields.flags(table, column["done"]) if "done" in column else no
    truncated = fields.flags(table, column["truncated"]) if "truncated" in column else no
    # Beside `truncated`, a column named "done" is by custom true for both kinds of stop.
    if "done" in column and bare_title(column["done"].title) == "done":
        done = done & ~truncated
    return done, truncated


def _refuse_steps_after_endings(table: SourceTable, done: Flags, is_last: Flags) -> None:
    """A few customers may come back, but if most do, the rows are in some other order."""
    early = np.flatnonzero(done & ~is_last)
    if 2 * len(early) > np.count_nonzero(done):
        raise InvalidInput(
            f"{table.locate(early[:1])}: the episode has rows after its ending, so they seem out "
            "of order; add a time column, or name it with the columns option"
        )


def _following_states(state: Column, is_last: Flags) -> TextColumn:
    """The state of each row's next row, and a blank at the end of an episode."""
    _, texts, codes = state.as_text()
    blank = np.int32(len(texts))
    return TextColumn(state.title, [*texts, ""], np.where(is_last, blank, np.roll(codes, -1)))


def _with_gaps_filled(next_state: Column, state: Column) -> tuple[TextColumn, Flags]:
    """The next states, with the row's own state where there is none; and which rows had one."""
    own, following = with_shared_texts([state, next_state])
    is_state = np.bincount(own.codes, minlength=len(own.texts)) > 0
    means_none = np.array([text.strip().casefold() in _NO_VALUE for text in own.texts])
    has_next = ~(following.blanks() | (means_none & ~is_state)[following.codes])
    filled = following._replace(codes=np.where(has_next, following.codes, own.codes))
    return filled.take(np.arange(len(has_next))), has_next


def _odd_one_out(names: list[str], noun: str) -> list[str]:
    """In a log, no sum of probabilities shows up a mistyped field."""
    words = [name for name in names if name.strip("-.0123456789")]
    if len(words) == 1 and len(names) > 2:
        return [f"{quoted(words[0])} is the only {noun} that is not a number"]
    return []
