"""Results as spreadsheets and DataFrames."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tabq_engine.errors import InvalidInput, NotPossible

_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)\s*[=+\-@]|[\t\r]")


def write_csv(path: str | Path, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """With a byte-order mark, without which Excel garbles accents."""
    with writing(path), Path(path).open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    """A spreadsheet would run text that looks like a formula; an apostrophe keeps it text."""
    if isinstance(value, tuple):  # of whole numbers
        return str(value).replace(",)", ")").replace(" ", "")
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"can't write {path}: {error.strerror}") from None


def data_frame(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Any:
    try:
        import pandas
    except ImportError:
        raise NotPossible(
            "DataFrames need an extra: pip install '.[pandas]' in the clone"
        ) from None
    return pandas.DataFrame(list(rows), columns=list(header))


def setting_titles(names: Iterable[str]) -> list[str]:
    """The budget is named apart from the episodes and steps that were trained."""
    return [f"budget_{name}" if name in ("episodes", "steps") else name for name in names]
