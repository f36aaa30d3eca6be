"""Results as files and DataFrames."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tabq_engine.errors import InvalidInput
from tabq_proto.extras import needs_extra
from tabq_proto.spreadsheets import CSV_ENCODING, Csv, Spreadsheet

if TYPE_CHECKING:
    from pandas import DataFrame


def save_csv(spreadsheet: Csv, path: str | Path) -> None:
    """Write a CSV file that Excel opens as it is."""
    with writing(path), Path(path).open("w", newline="", encoding=CSV_ENCODING) as file:
        spreadsheet.write_csv(file)


def save_csv_text(parts: Iterable[str], path: str | Path) -> None:
    """Likewise, from text that is CSV already."""
    with writing(path), Path(path).open("w", newline="", encoding=CSV_ENCODING) as file:
        file.writelines(parts)


def data_frame(spreadsheet: Spreadsheet) -> DataFrame:
    """The same rows and columns in pandas, which is an extra."""
    try:
        from pandas import DataFrame
    except ImportError:
        raise needs_extra("A DataFrame", "pandas") from None
    return DataFrame(list(spreadsheet.rows), columns=list(spreadsheet.header))


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Turn a failure to write into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"can't write {path}: {error.strerror}") from None
