"""Results as files and DataFrames."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from tabq_engine.errors import InvalidInput
from tabq_proto.extras import needs_extra
from tabq_proto.spreadsheets import CSV_ENCODING, Csv, Spreadsheet

if TYPE_CHECKING:
    from pandas import DataFrame


def save_csv(spreadsheet: Csv, path: str | Path) -> None:
    """Write a spreadsheet as a CSV file."""
    with csv_file(path) as file:
        spreadsheet.write_csv(file)


@contextmanager
def csv_file(path: str | Path) -> Iterator[TextIO]:
    """A new file for CSV text, which Excel opens as it is."""
    with writing(path), Path(path).open("w", newline="", encoding=CSV_ENCODING) as file:
        yield file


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
