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


def read_policy_file(data: bytes, labels: Labels) -> Floats | dict[str, str]:
    """A Q-table, with NaN for what is blank or missing; or actions by state.

    A CSV without a column for each action is a policy, given in `policy` or `action`.
    """
    if data.startswith(b"\x93NUMPY"):
        return _read_npy(data)

    def value_positions(titles: list[str]) -> list[int]:
        return _positions(titles, ["state", *labels.actions])

    def policy_positions(titles: list[str]) -> list[int]:
        return _positions(titles, ["state", "policy"]) or _positions(titles, ["state", "action"])

    def match(titles: list[str]) -> Match:
        return Match(is_complete=bool(value_positions(titles) or policy_positions(titles)))

    text = decoded(data, _NAME)
    header = find_header(text, match)
    if not match(header.titles).is_complete:
        raise InvalidInput(
            f"{_NAME} needs a header with state, and either policy or a column for each action"
        )
    table = read_delimited(text, _NAME, header)
    if positions := value_positions(header.titles):
        return _q_table(table, positions, labels)
    return _policy(table, policy_positions(header.titles), labels)


def _read_npy(data: bytes) -> Floats:
    try:
        return np.array(np.load(io.BytesIO(data), allow_pickle=False), np.float64, ndmin=2)
    except (ValueError, TypeError, EOFError, MemoryError, OverflowError, SyntaxError):
        raise InvalidInput(f"{_NAME} isn't a whole .npy array of numbers") from None


def _positions(titles: list[str], wanted: list[str]) -> list[int]:
    """Where each wanted title is, in its own letter case if possible; empty if one is missing."""
    exact = {title: position for position, title in enumerate(_as_labels(titles))}
    any_case = {title.casefold(): position for title, position in exact.items()}
    if not all(title.casefold() in any_case for title in wanted):
        return []
    return [exact.get(title, any_case[title.casefold()]) for title in wanted]


def _q_table(table: Table, positions: list[int], labels: Labels) -> Floats:
    state_column, *value_columns = (table.columns[position] for position in positions)
    states = _states(table, state_column, labels)
    values = fields.numbers(table, list(map(_blanks_as_nan, value_columns)))
    q = np.full((len(labels.states), len(labels.actions)), np.nan)
    q[states] = np.stack(values, axis=1)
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
