"""A Parquet file as a table."""

import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.turns import in_pieces
from tabq_proto.extras import needs_extra
from tabq_server import limits
from tabq_server.worlds.tables.columns import (
    Column,
    NumberColumn,
    SourceTable,
    TextColumn,
    text_column,
)
from tabq_server.worlds.tables.frames import table_of

if TYPE_CHECKING:
    from pyarrow import Array
    from pyarrow.parquet import ColumnChunkMetaData, FileMetaData

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")  # as pandas titles one
_BYTES_OF_AN_OBJECT = 32


def read_parquet(data: bytes, name: str) -> SourceTable:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise needs_extra("Where the server runs, Parquet", "parquet") from None
    try:
        metadata = parquet.read_metadata(io.BytesIO(data))
        _check_size(metadata)
        file = parquet.ParquetFile(io.BytesIO(data), read_dictionary=_repeated_texts(metadata))
        stored = file.read(use_threads=False)
        titles = [_UNNAMED_INDEX.sub("", title) for title in stored.column_names]
        parts = (part.combine_chunks() for part in in_pieces(stored.columns, 1))
        columns = [
            *_counting_index(stored.schema.pandas_metadata, stored.num_rows),
            *map(_column, titles, parts),
        ]
    except MemoryError:
        raise
    except (ArrowException, OSError, ValueError, OverflowError):
        raise InvalidInput(f"{name} is a damaged Parquet file; save it again") from None
    return table_of(columns, name)


def _chunks(metadata: "FileMetaData", column: int) -> Iterator["ColumnChunkMetaData"]:
    return (metadata.row_group(group).column(column) for group in range(metadata.num_row_groups))


def _check_size(metadata: "FileMetaData") -> None:
    """By what the file says that it holds, since a few bytes can stand for any number of values."""
    limits.TRANSITIONS.check(metadata.num_rows)
    limits.COLUMNS.check(metadata.num_columns)
    n_values = n_bytes = 0
    for column in range(metadata.num_columns):
        width = max(metadata.schema.column(column).length, 0)  # 0 unless it is of fixed-size bytes
        for chunk in in_pieces(_chunks(metadata, column)):
            n_values += chunk.num_values
            n_bytes += max(chunk.total_uncompressed_size, chunk.num_values * width)
            if metadata.schema.column(column).max_repetition_level:  # lists become Python objects
                n_bytes += chunk.num_values * _BYTES_OF_AN_OBJECT
    limits.FIELDS.check(n_values)
    limits.UNZIPPED_BYTES.check(n_bytes)


def _repeated_texts(metadata: "FileMetaData") -> list[str]:
    """The plain columns that store each text once. Written out for each row, they may not fit."""
    return [
        schema.path
        for column, schema in enumerate(map(metadata.schema.column, range(metadata.num_columns)))
        if schema.physical_type == "BYTE_ARRAY"
        and schema.path == schema.name
        and all(_is_dictionary(chunk) for chunk in _chunks(metadata, column))
    ]


def _is_dictionary(chunk: "ColumnChunkMetaData") -> bool:
    return bool(chunk.has_dictionary_page) and "DELTA" not in "".join(chunk.encodings)


def _counting_index(metadata: object, n_rows: int) -> list[Column]:
    """pandas stores an index of evenly spaced numbers as a range, and not as a column."""
    match metadata:
        case {"index_columns": [{"name": title, "start": int(start), "step": int(step)}]} if step:
            numbers = np.int64(start) + np.int64(step) * np.arange(n_rows)
            if title or (start, step) != (0, 1):
                return [text_column(str(title or ""), map(str, numbers.tolist()))]
    return []


def _column(title: str, values: "Array") -> Column:
    from pyarrow import types

    if types.is_float64(values.type):
        return NumberColumn(title, np.array(values.to_numpy(zero_copy_only=False)))
    if types.is_nested(values.type):
        return text_column(title, map(_as_label, values.to_pylist()))
    encoded = (
        values if types.is_dictionary(values.type) else values.cast("string").dictionary_encode()
    )
    encoded.validate(full=True)
    texts = encoded.dictionary.cast("string").fill_null("").to_pylist()
    if "" not in texts:
        texts.append("")
    codes = encoded.indices.cast("int32").fill_null(texts.index(""))
    return TextColumn(title, texts, np.array(codes, np.int32))


def _as_label(value: object) -> str:
    """A tuple comes back from Parquet as a list."""
    if isinstance(value, list):
        return f"({','.join(map(_as_label, value))})"
    return "" if value is None else str(value)
