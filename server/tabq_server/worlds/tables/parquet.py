"""A Parquet file as a table."""

import io
import re
from typing import TYPE_CHECKING

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_proto.extras import needs_extra
from tabq_server import limits
from tabq_server.worlds.tables.columns import Column, NumberColumn, Table, TextColumn, text_column
from tabq_server.worlds.tables.delimited import FIELDS
from tabq_server.worlds.tables.frames import table_of

if TYPE_CHECKING:
    from pyarrow import Array

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")  # as pandas titles one


def read_parquet(data: bytes, name: str) -> Table:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise needs_extra("Where the server runs, Parquet", "parquet") from None
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        limits.TRANSITIONS.check(file.metadata.num_rows)
        FIELDS.check(file.metadata.num_rows * file.metadata.num_columns)
        stored = file.read()
        titles = [_UNNAMED_INDEX.sub("", title) for title in stored.column_names]
        columns = list(map(_column, titles, (part.combine_chunks() for part in stored.columns)))
    except (ArrowException, OSError):
        raise InvalidInput(f"{name} is a damaged Parquet file; save it again") from None
    return table_of([*_counting_index(stored.schema.pandas_metadata), *columns], name)


def _counting_index(metadata: dict[str, list[object]] | None) -> list[Column]:
    """pandas stores an index of evenly spaced numbers as a range, and not as a column."""
    match (metadata or {}).get("index_columns"):
        case [{"name": title, "start": int(start), "stop": int(stop), "step": int(step)}] if step:
            numbers = range(start, stop, step)
            limits.TRANSITIONS.check(len(numbers))
            if title or (start, step) != (0, 1):
                return [text_column(str(title or ""), map(str, numbers))]
    return []


def _column(title: str, values: "Array") -> Column:
    from pyarrow import types

    if types.is_float64(values.type):
        return NumberColumn(title, np.array(values.to_numpy(zero_copy_only=False)))
    if types.is_nested(values.type):
        return text_column(title, map(_as_label, values.to_pylist()))
    encoded = values.cast("string").fill_null("").dictionary_encode()
    return TextColumn(title, encoded.dictionary.to_pylist(), np.array(encoded.indices, np.int32))


def _as_label(value: object) -> str:
    """A tuple comes back from Parquet as a list."""
    if isinstance(value, list):
        return f"({','.join(map(_as_label, value))})"
    return "" if value is None else str(value)
