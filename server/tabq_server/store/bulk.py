"""One statement for many rows."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa


def execute_many(
    connection: sa.Connection,
    statement: sa.Insert | sa.Update,
    fields: Sequence[str],
    rows: Sequence[tuple[Any, ...]],
) -> None:
    if rows:
        connection.execute(statement, [dict(zip(fields, row, strict=True)) for row in rows])
