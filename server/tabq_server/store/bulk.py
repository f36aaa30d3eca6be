"""One statement for many rows."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa


def execute_many(
    connection: sa.Connection,
    statement: sa.Insert | sa.Update | sa.Delete,
    fields: tuple[str, ...],
    rows: Sequence[tuple[Any, ...]],
) -> None:
    """Hand the driver its rows directly: SQLAlchemy's work on each costs more than SQLite's."""
    if not rows:
        return
    compiled = _compiled(statement, connection.dialect, fields)
    columns: dict[str, Any] = dict(zip(fields, zip(*rows, strict=True), strict=True))
    for name in fields:
        if isinstance(kind := compiled.binds[name].type, sa.TypeDecorator):
            columns[name] = [kind.process_bind_param(v, connection.dialect) for v in columns[name]]
    names = compiled.positiontup or fields
    values: Any = zip(*(columns[name] for name in names), strict=True)
    if not compiled.positional:
        values = (dict(zip(names, row, strict=True)) for row in values)
    connection.exec_driver_sql(compiled.string, list(values))


@lru_cache(64)
def _compiled(
    statement: sa.Insert | sa.Update | sa.Delete, dialect: sa.Dialect, fields: tuple[str, ...]
) -> Any:
    return statement.compile(dialect=dialect, column_keys=list(fields))
