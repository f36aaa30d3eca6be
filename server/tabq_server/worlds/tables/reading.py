"""The transitions in a table."""

from functools import partial

from tabq_engine.wording import listed, quoted
from tabq_server.worlds.outcomes import check_size
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.columns import Column, SourceTable
from tabq_server.worlds.tables.delimited import read_delimited
from tabq_server.worlds.tables.headers import find_header
from tabq_server.worlds.tables.roles import (
    NUMERIC_ROLES,
    Named,
    assign_roles,
    combinations,
    match_roles,
)
from tabq_server.worlds.tables.transitions import Transitions


def read_table(text: str, name: str, named: Named) -> SourceTable:
    """CSV or TSV text whose header names the columns of transitions or of a log."""
    header = find_header(text, partial(match_roles, named=named))
    positions = assign_roles(header.titles, named, f"{name}, line {header.line}")
    numeric = {positions[role] for role in NUMERIC_ROLES if role in positions}
    return read_delimited(text, name, header, numeric)


def columns_by_role(table: SourceTable, named: Named) -> tuple[dict[str, Column], list[Column]]:
    """The columns that have a role, and the others that aren't blank."""
    titles = [column.title for column in table.columns]
    positions = assign_roles(titles, named, table.name)
    columns, used = list(table.columns), set(positions.values())
    for title, parts in combinations(titles, named).items():
        columns.append(fields.combined(title, [table.columns[part] for part in parts]))
        used.update(parts)
    ignored = [
        column
        for position, column in enumerate(table.columns)
        if position not in used and not column.blanks().all()
    ]
    return {role: columns[position] for role, position in positions.items()}, ignored


def transitions_in(
    table: SourceTable, column: dict[str, Column], ignored: list[Column]
) -> Transitions:
    """`column` has the table's columns by role."""
    states, (state, next_state) = fields.labels(table, [column["state"], column["next_state"]])
    actions, (action,) = fields.labels(table, [column["action"]])
    check_size(len(states), len(actions))
    numeric = [role for role in NUMERIC_ROLES if role in column]
    values = fields.numbers(table, [column[role] for role in numeric])
    numbers = dict(zip(numeric, values, strict=True))
    unused = [*(other.title for other in ignored), *table.left_out]
    titles = listed(list(map(quoted, unused)))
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
        notes=[f"ignored columns: {titles}"] if unused else [],
    )
