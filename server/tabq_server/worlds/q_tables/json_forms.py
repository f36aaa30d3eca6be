"""Q-tables and policies in the forms that json.dump, pandas and tabq give them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats
from tabq_engine.turns import in_pieces
from tabq_proto.labels import essence
from tabq_server import limits
from tabq_server.worlds.q_tables.columns import GivenPolicy, pivoted
from tabq_server.worlds.q_tables.matching import Matcher, QValues
from tabq_server.worlds.tables.columns import SourceTable, text_column
from tabq_server.worlds.tables.frames import table_of

_WRAPPERS = {"q", "qtable", "qvalues", "table", "values", "policy"}  # as in {"q_table": …}


def read_json(value: Any, name: str, matcher: Matcher) -> QValues | GivenPolicy | SourceTable:
    match value:
        case {"values": list(rows), "actions": list(actions), **rest}:  # tabq's own
            states = rest.get("states")
            labelled = _labels(states) if isinstance(states, list) and states else None
            names = _labels(actions)
            policy = _named_policy(rest.get("policy"), names, len(rows))
            return QValues(numbers(rows, name), labelled, names, policy=policy)
        case {"columns": list(titles), "data": list(rows), **rest} if _all(rows, list):
            names = _labels(titles)
            records = [dict(zip(names, row, strict=False)) for row in in_pieces(rows)]
            return _table(records, rest.get("index"), name)  # pandas' "split"
        case {"schema": dict(), "data": list(records)} | list(records) if _all(records, dict):
            return _table(records, None, name)  # pandas' "table" and "records"
        case list():
            return QValues(numbers(value, name))
        case dict() if value:
            return _read_mapping(value, name, matcher)
    raise InvalidInput(f"{name} holds no Q-table; give a list of rows, or values by state")


def numbers(values: Any, name: str) -> Floats:
    try:
        return np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InvalidInput(f"{name} must hold rows of numbers, all of one length") from None


def _named_policy(indices: object, actions: list[str], n_rows: int) -> list[str] | None:
    """Each row's action, or nothing where the index stands for none."""
    if not (isinstance(indices, list) and len(indices) == n_rows and _all(indices, int)):
        return None
    return [actions[at] if 0 <= at < len(actions) else "" for at in in_pieces(indices)]


def _read_mapping(
    mapping: dict[str, Any], name: str, matcher: Matcher
) -> QValues | GivenPolicy | SourceTable:
    if not _all(mapping.values(), list, dict) or len(mapping) == 1:
        for key, inner in mapping.items():
            is_wrapper = key.casefold().replace("_", "") in _WRAPPERS
            if is_wrapper and isinstance(inner, list | dict) and key not in matcher.labels.names:
                return read_json(inner, name, matcher)
    if not _all(mapping.values(), list, dict):
        return _read_flat(mapping, name)

    rows = {
        key: inner if isinstance(inner, dict) else {str(at): one for at, one in enumerate(inner)}
        for key, inner in in_pieces(mapping.items())
    }
    inner_keys = list(dict.fromkeys(key for row in rows.values() for key in row))
    if _is_by_column(list(rows), inner_keys, name, matcher):
        limits.ARRAY_NUMBERS.check(len(rows) * len(inner_keys))
        records = [
            {title: rows[title].get(key) for title in rows} for key in in_pieces(inner_keys, 10)
        ]
        return _table(records, inner_keys, name)
    return _table(list(rows.values()), list(rows), name)


def _read_flat(mapping: dict[str, Any], name: str) -> QValues | GivenPolicy:
    """Values by "(state, action)", or else an action for each state."""
    if not any(isinstance(value, float) for value in mapping.values()):
        return GivenPolicy(list(mapping), _labels(mapping.values()))
    states, _, actions = zip(
        *(essence(key).rpartition(",") for key in in_pieces(mapping)), strict=True
    )
    if not all(states):
        raise InvalidInput(f"{name} has one number for each state; give one for each action")
    return pivoted(states, actions, numbers(list(mapping.values()), name), name)


def _is_by_column(outer: list[str], inner: list[str], name: str, matcher: Matcher) -> bool:
    """pandas puts the columns outermost, and most programs the states."""
    n_actions = len(matcher.labels.actions)

    def are_columns(keys: list[str]) -> bool:
        titles = [key for key in keys if key not in ("state", "policy", "row", "column")]
        is_short = len(titles) == n_actions
        return is_short and sorted(matcher.find_actions(titles)) == list(range(n_actions))

    if are_columns(outer) and are_columns(inner):
        raise InvalidInput(
            f"{name} could have its states or its actions outermost, as both have the same "
            "names; save it as a list with a row for each state"
        )
    if are_columns(outer) or are_columns(inner):
        return are_columns(outer)
    return len(outer) == n_actions < len(inner)


def _table(records: list[dict[str, Any]], index: object, name: str) -> SourceTable:
    titles = dict.fromkeys(title for record in records for title in record)
    limits.COLUMNS.check(len(titles))
    limits.FIELDS.check(len(titles) * len(records))
    if len(titles) * len(records) > 100 * sum(map(len, records)) + 10**6:
        raise InvalidInput(f"{name} has {len(titles):,} actions, which few states share")
    columns = [text_column(title, _labels(row.get(title) for row in records)) for title in titles]
    leading = [text_column("", _labels(index))] if isinstance(index, list) else []
    return table_of([*leading, *columns], name)


def _labels(values: Iterable[object]) -> list[str]:
    return ["" if value is None else str(value) for value in in_pieces(values)]


def _all(values: Iterable[object], *kinds: type) -> bool:
    return all(isinstance(value, kinds) for value in values)
