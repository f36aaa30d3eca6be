"""What the columns of a saved Q-table or policy hold: states, values, or the action to take."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats
from tabq_engine.wording import quoted
from tabq_proto.labels import UNKNOWN
from tabq_proto.spreadsheets import without_guard
from tabq_server import limits
from tabq_server.worlds.q_tables.matching import Matcher, QValues
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.columns import (
    Column,
    Locator,
    NumberColumn,
    SourceTable,
    text_column,
)
from tabq_server.worlds.tables.roles import bare_title

_TITLES = {
    "state": "state states stateid obs observation",
    "row": "row rows",
    "column": "column col cols",
    "action": "policy action bestaction",
    "value": "q qvalue value",
    "index": "index unnamed0",
}
_ROLES = {"": "index"} | {word: role for role, words in _TITLES.items() for word in words.split()}
_BLANKS = {"", "null", "none", "na", "n/a", "-"}

_Places = dict[str | None, list[int]]  # the columns that play each role; None for all the others


class GivenPolicy(NamedTuple):
    """A policy as its source has it. A state with no action has an empty one."""

    states: Sequence[str] | None
    actions: Sequence[str]
    locate: Locator | None = None


def is_header(titles: list[str], matcher: Matcher) -> bool:
    """Whether these titles name the actions, or the states and what goes with them."""
    roles = {_ROLES.get(bare_title(title)) for title in titles}
    names_states = "state" in roles or {"row", "column"} <= roles
    if names_states and ("action" in roles or len(titles) > len(matcher.labels.actions)):
        return True
    words = [title for title in titles if not is_number(title)]  # numbers may be a row of values
    n_named = len(set(matcher.find_actions(words).tolist()) - {UNKNOWN})
    return n_named >= (1 if names_states else len(matcher.labels.actions))


def is_number(text: str) -> bool:
    try:
        fields.number(text.replace("−", "-"))
    except (ValueError, ArithmeticError):
        return False
    return True


def read_columns(
    table: SourceTable, matcher: Matcher, prefer_policy: bool
) -> QValues | GivenPolicy:
    """A table has a column for each action, a row for each value, or only the action to take."""
    columns = [column for column in table.columns if column.title or not column.blanks().all()]
    titles = [without_guard(column.title) for column in columns]
    is_action = matcher.find_actions(titles) != UNKNOWN
    places: _Places = {role: [] for role in (*_TITLES, None)}
    for place, title in enumerate(titles):
        places[None if is_action[place] else _ROLES.get(bare_title(title))].append(place)

    n_actions = len(matcher.labels.actions)
    of_values = _value_places(places, is_action, matcher)
    first_value = min(of_values or places["action"] or [0])
    leading = [place for place in places[None] if place < first_value]
    states = _states(table, [columns[at] for at in _state_places(places, leading)], matcher)
    if places["action"] and places["value"] and not of_values and states:
        [values] = _numbers(table, [columns[places["value"][0]]])
        return pivoted(states, _texts(columns[places["action"][0]]), values, table.name)
    policy = _texts(columns[places["action"][-1]]) if places["action"] else None
    if policy is not None and (prefer_policy or not of_values):
        return GivenPolicy(states, policy, table.locate)
    if not of_values:
        raise InvalidInput(
            f"{table.name} needs a column for each of the {n_actions:,} actions, "
            "or a header with state and policy"
        )
    values = np.stack(_numbers(table, [columns[place] for place in of_values]), axis=1)
    return QValues(values, states, [titles[place] for place in of_values], table.locate, policy)


def pivoted(states: Sequence[str], actions: Sequence[str], values: Floats, name: str) -> QValues:
    """A Q-table from one entry for each state and action."""
    rows, columns = text_column("", states), text_column("", actions)
    if len(rows.texts) * len(columns.texts) > 100 * len(values) + 10**6:
        raise InvalidInput(f"{name} has {len(columns.texts):,} actions, which few states share")
    limits.ARRAY_NUMBERS.check(len(rows.texts) * len(columns.texts))
    pairs = rows.codes.astype(np.int64) * len(columns.texts) + columns.codes
    if (counts := np.bincount(pairs)).max() > 1:
        entry = int(np.argmax(pairs == counts.argmax()))
        pair = f"state {quoted(states[entry])}, action {quoted(actions[entry])}"
        raise InvalidInput(f"{name}: {pair} comes twice; remove one")
    q = np.full((len(rows.texts), len(columns.texts)), np.nan)
    q[rows.codes, columns.codes] = values
    return QValues(q, rows.texts, columns.texts)


def _value_places(places: _Places, is_action: Flags, matcher: Matcher) -> list[int]:
    """The columns named for actions. Failing those, the last that have no other role."""
    others, n_actions = places[None], len(matcher.labels.actions)
    named = [place for place in others if is_action[place]]
    if len(named) >= n_actions or (named and matcher.may_differ):
        return named
    if not named and places["action"] and (places["value"] or len(others) != n_actions):
        return []
    has_states = places["state"] or (places["row"] and places["column"])
    return others if has_states else others[-n_actions:]


def _state_places(places: _Places, leading: list[int]) -> list[int]:
    if places["state"]:
        return places["state"][:1]
    if places["row"] and places["column"]:
        return [places["row"][0], places["column"][0]]
    return sorted([*places["row"], *places["column"], *leading]) or places["index"]


def _states(table: SourceTable, columns: list[Column], matcher: Matcher) -> list[str] | None:
    """Several columns make a tuple. None if the rows have no labels, or are only counted."""
    if len(columns) > 1:
        roles = {_ROLES.get(bare_title(column.title)) for column in columns}
        if matcher.labels.grid and roles not in ({"row", "column"}, {"index"}):
            titles = " or ".join(quoted(column.title) for column in columns[:2])
            raise InvalidInput(
                f"{table.name}: either {titles} could be the row; title them row and column"
            )
        return [f"({','.join(parts)})" for parts in zip(*map(_texts, columns), strict=True)]
    if not columns:
        return None
    names = _texts(columns[0])
    if _ROLES.get(bare_title(columns[0].title)) == "index":
        counts_all = names == list(map(str, range(math.prod(matcher.state_shape))))
        if counts_all and UNKNOWN in matcher.find_states(names):
            return None
    return names


def _texts(column: Column) -> list[str]:
    is_numeric, (_, texts, codes) = isinstance(column, NumberColumn), column.as_text()
    names = [text.removesuffix(".0") if is_numeric else without_guard(text) for text in texts]
    return [names[code] for code in codes.tolist()]


def _numbers(table: SourceTable, columns: list[Column]) -> list[Floats]:
    return fields.numbers(table, list(map(_blanks_as_nan, columns)))


def _blanks_as_nan(column: Column) -> Column:
    if isinstance(column, NumberColumn):
        return column
    texts = ["nan" if text.strip().casefold() in _BLANKS else text for text in column.texts]
    return column._replace(texts=texts)
