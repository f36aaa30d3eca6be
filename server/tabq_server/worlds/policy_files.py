"""A Q-table or a policy from a file: NumPy's .npy, or CSV with a row for each state."""

import io
import re

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats
from tabq_engine.wording import did_you_mean, quoted
from tabq_server.worlds.files import decoded
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.columns import Column, Table, TextColumn
from tabq_server.worlds.tables.delimited import read_delimited
from tabq_server.worlds.tables.headers import Match, find_header
from tabq_server.worlds.world import Labels

_NAME = "the file"
_FORMULA_GUARD = re.compile(r"^\s*'(?=[=+\-@])")  # what exports put before a label such as "=x"


def read_policy_file(
    data: bytes, labels: Labels, *, may_differ: bool = False, prefer_policy: bool = False
) -> Floats | dict[str, str]:
    """A Q-table, with NaN for what is blank or missing; or actions by state.

    A CSV without a column for each action is a policy, given in `policy` or `action`. One that
    `may_differ` can lack some of the actions, and its unknown states are passed over.
    """
    if data.startswith(b"\x93NUMPY"):
        return _read_npy(data)

    def value_positions(titles: list[str]) -> list[int]:
        positions = _positions(titles, ["state", *labels.actions])
        is_enough = positions[0] >= 0 and (max if may_differ else min)(positions[1:]) >= 0
        return positions if is_enough else []

    def policy_positions(titles: list[str]) -> list[int]:
        state, policy, action = _positions(titles, ["state", "policy", "action"])
        positions = [state, policy if policy >= 0 else action]
        return positions if min(positions) >= 0 else []

    def match(titles: list[str]) -> Match:
        return Match(is_complete=bool(value_positions(titles) or policy_positions(titles)))

    text = decoded(data, _NAME)
    header = find_header(text, match)
    if not match(header.titles).is_complete:
        raise InvalidInput(
            f"{_NAME} needs a header with state, and either policy or a column for each action"
        )
    table = read_delimited(text, _NAME, header)
    of_values, of_policy = value_positions(header.titles), policy_positions(header.titles)
    if may_differ:
        table = _with_known_states(table, (of_values or of_policy)[0], labels)
    if of_values and not (prefer_policy and of_policy):
        return _q_table(table, of_values, labels)
    return _policy(table, of_policy, labels)


def _read_npy(data: bytes) -> Floats:
    try:
        return np.array(np.load(io.BytesIO(data), allow_pickle=False), np.float64, ndmin=2)
    except (ValueError, TypeError, EOFError, MemoryError, OverflowError, SyntaxError):
        raise InvalidInput(f"{_NAME} isn't a whole .npy array of numbers") from None


def _positions(titles: list[str], wanted: list[str]) -> list[int]:
    """Where each wanted title is, in its own letter case if possible, or else -1."""
    exact = {title: position for position, title in enumerate(_as_labels(titles))}
    any_case = {title.casefold(): position for title, position in exact.items()}
    return [exact.get(title, any_case.get(title.casefold(), -1)) for title in wanted]


def _with_known_states(table: Table, position: int, labels: Labels) -> Table:
    known = set(labels.states)
    names = _by_row(table.columns[position])
    is_known = [name in known or name.replace(" ", "") in known for name in names]
    return table.take(np.flatnonzero(is_known)) if any(is_known) else table


def _q_table(table: Table, positions: list[int], labels: Labels) -> Floats:
    states = _states(table, table.columns[positions[0]], labels)
    found = {action: position for action, position in enumerate(positions[1:]) if position >= 0}
    values = fields.numbers(table, [_blanks_as_nan(table.columns[at]) for at in found.values()])
    q = np.full((len(labels.states), len(labels.actions)), np.nan)
    q[np.ix_(states, list(found))] = np.stack(values, axis=1)
    return q


def _policy(table: Table, positions: list[int], labels: Labels) -> dict[str, str]:
    state_column, action_column = (table.columns[position] for position in positions)
    choices = zip(_states(table, state_column, labels), _by_row(action_column), strict=True)
    return {labels.state(state): action for state, action in choices if action}


def _states(table: Table, column: Column, labels: Labels) -> list[int]:
    """The index of each row's state."""
    known = {name: index for index, name in enumerate(labels.states)}
    found: dict[str, int] = {}
    for row, written in enumerate(_by_row(column)):
        name = written if written in known else written.replace(" ", "")  # as in (1, 2)
        if name not in known or name in found:
            hint = did_you_mean(name, labels.states[:1000])
            problem = "comes twice" if name in found else f"isn't in the world{hint}"
            where = table.locate(np.array([row]))
            raise InvalidInput(f"{where}: state {quoted(written)} {problem}")
        found[name] = known[name]
    return list(found.values())


def _blanks_as_nan(column: Column) -> TextColumn:
    column = column.as_text()
    return column._replace(texts=[text.strip() or "nan" for text in column.texts])


def _by_row(column: Column) -> list[str]:
    column = column.as_text()
    names = _as_labels(column.texts)
    return [names[code] for code in column.codes.tolist()]


def _as_labels(texts: list[str]) -> list[str]:
    return fields.tidied([_FORMULA_GUARD.sub("", text) for text in texts])
