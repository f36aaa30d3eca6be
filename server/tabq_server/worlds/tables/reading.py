"""The transitions in a table."""

from difflib import get_close_matches

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats, Ints
from tabq_engine.wording import listed, quoted
from tabq_server.worlds.outcomes import check_size
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.columns import Column, NumberColumn, Table
from tabq_server.worlds.tables.delimited import read_delimited
from tabq_server.worlds.tables.headers import find_header
from tabq_server.worlds.tables.roles import NUMERIC_ROLES, assign_roles, bare_title, match_roles
from tabq_server.worlds.tables.transitions import Transitions

_WEIGHTS = ("probability", "count", "n", "weight", "frequency", "freq", "percent", "odds")
_BOOKKEEPING = {"", "unnamed0", "index", "id", "episode", "step", "t", "time", "truncated"}


def read_table(text: str, name: str) -> Table:
    """CSV or TSV text whose header names the columns of transitions."""
    header = find_header(text, match_roles)
    positions = assign_roles(header.titles, f"{name}, line {header.line}")
    numeric = {positions[role] for role in NUMERIC_ROLES if role in positions}
    return read_delimited(text, name, header, numeric)


def transitions_in(table: Table) -> Transitions:
    positions = assign_roles([column.title for column in table.columns], table.name)
    column = {role: table.columns[position] for role, position in positions.items()}
    states, (state, next_state) = fields.labels(table, [column["state"], column["next_state"]])
    actions, (action,) = fields.labels(table, [column["action"]])
    check_size(len(states), len(actions))
    numeric = [role for role in NUMERIC_ROLES if role in column]
    values = fields.numbers(table, [column[role] for role in numeric])
    numbers = dict(zip(numeric, values, strict=True))

    ignored = [
        other
        for position, other in enumerate(table.columns)
        if position not in positions.values() and not other.blanks().all()
    ]
    notes = [f"ignored columns: {listed([quoted(c.title) for c in ignored])}"] if ignored else []
    if "probability" not in column:
        _refuse_possible_weights(table, ignored, state * np.int32(len(actions)) + action)
        # In a log, no sum would show up a mistyped field.
        notes += _odd_one_out(states, "state") + _odd_one_out(actions, "action")
    return Transitions(
        states=states,
        actions=actions,
        state=state,
        action=action,
        next_state=next_state,
        probability=numbers.get("probability"),
        reward=numbers["reward"] if "reward" in numbers else -numbers["cost"],
        done=fields.flags(table, column["done"]) if "done" in column else None,
        locate=table.locate,
        notes=notes,
    )


def _odd_one_out(names: list[str], noun: str) -> list[str]:
    words = [name for name in names if name.strip("-.0123456789")]
    if len(words) == 1 and len(names) > 2:
        return [f"{quoted(words[0])} is the only {noun} that is not a number"]
    return []


def _refuse_possible_weights(table: Table, ignored: list[Column], pairs: Ints) -> None:
    """Counting the rows of a table that has weights under another name would give a wrong world."""
    for column in ignored:
        if _may_be_weights(column, pairs):
            raise InvalidInput(
                f"{table.name} has no probability column, but {quoted(column.title)} might be one; "
                "rename it to probability, or remove it if the rows are a log of observed steps"
            )


def _may_be_weights(column: Column, pairs: Ints) -> bool:
    title = bare_title(column.title)
    if title in _BOOKKEEPING:
        return False
    if "prob" in title or get_close_matches(title, _WEIGHTS, cutoff=0.8):
        return True
    try:
        values = _numbers_or_zero(column)
    except (ValueError, ZeroDivisionError):
        return False
    are_fractions = ((values >= 0) & (values <= 1)).all()
    totals = np.bincount(pairs, values)[pairs]
    are_percentages = (abs(totals - 100) < 1).all()
    return bool(are_fractions or are_percentages)


def _numbers_or_zero(column: Column) -> Floats:
    if isinstance(column, NumberColumn):
        return np.nan_to_num(column.values)
    return np.array([fields.number(text.strip() or "0") for text in column.texts])[column.codes]
