"""The tables of several files as one."""

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Longs
from tabq_engine.wording import quoted
from tabq_server import limits
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.columns import (
    Column,
    NumberColumn,
    SourceTable,
    TextColumn,
    with_shared_texts,
)
from tabq_server.worlds.tables.reading import columns_by_role
from tabq_server.worlds.tables.roles import NUMERIC_ROLES, Named
from tabq_server.worlds.tables.weights import refuse_possible_weights


def joined(tables: list[SourceTable], named: Named) -> SourceTable:
    """Columns are matched by their roles. Those without one are left out."""
    if len(tables) == 1:
        return tables[0]
    first, columns, left_out = tables[0], [], list[str]()
    for table in tables:
        by_role, ignored = columns_by_role(table, named)
        refuse_possible_weights(table, by_role, ignored, named)
        columns.append(_with_numbers(table, by_role))
        left_out += [column.title for column in ignored]
    for table, by_role in zip(tables, columns, strict=True):
        if different := sorted(by_role.keys() ^ columns[0].keys()):
            raise InvalidInput(
                f"only one of {quoted(first.name)} and {quoted(table.name)} has a column for "
                f"{different[0]}; give every file the same columns"
            )
    sizes = [len(by_role["state"].blanks()) for by_role in columns]
    limits.TRANSITIONS.check(sum(sizes))
    file = np.repeat(np.arange(len(tables), dtype=np.int32), sizes)
    first_row = np.cumsum(sizes) - sizes

    def locate(rows: Longs) -> str:
        index = int(file[rows[0]])
        here = rows[file[rows] == index] - first_row[index]
        return tables[index].locate(here) + (", and more" if len(here) < len(rows) else "")

    return SourceTable(
        name=first.name,
        columns=[_stacked([by_role[role] for by_role in columns]) for role in columns[0]],
        locate=locate,
        grouping_marks=max((table.grouping_marks for table in tables), key=len),
        file=file,
        left_out=list(dict.fromkeys(left_out)),
    )


def _with_numbers(table: SourceTable, by_role: dict[str, Column]) -> dict[str, Column]:
    """Numbers are read file by file, since each may have its own decimal mark."""
    roles = [role for role in NUMERIC_ROLES if role in by_role and not by_role[role].blanks().any()]
    values = fields.numbers(table, [by_role[role] for role in roles])
    numbers = map(NumberColumn, (by_role[role].title for role in roles), values)
    return by_role | dict(zip(roles, numbers, strict=True))


def _stacked(parts: list[Column]) -> Column:
    numbers = [part.values for part in parts if isinstance(part, NumberColumn)]
    if len(numbers) == len(parts):
        return NumberColumn(parts[0].title, np.concatenate(numbers))
    shared = with_shared_texts(parts)
    codes = np.concatenate([part.codes for part in shared])
    return TextColumn(parts[0].title, shared[0].texts, codes)
