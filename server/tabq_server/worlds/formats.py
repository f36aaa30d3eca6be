"""A file's bytes as text, an array or a table. Its first bytes say which, and never its name."""

import csv
import gzip
import io
import json
import math
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabq_engine.errors import Error, InvalidInput, Limit
from tabq_engine.wording import listed, quoted
from tabq_server.worlds.tables.columns import Table
from tabq_server.worlds.tables.parquet import read_parquet

UNZIPPED_BYTES = Limit(2**30, "bytes in unzipped files")
_GZIP, _ZIP, _PARQUET, _NPY = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\x93NUMPY"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "is an old or encrypted Excel workbook; save it as .xlsx or CSV",
    **{
        bytes([0x80, protocol]): "is a pickle, which could run code; save it as .npy, CSV or JSON"
        for protocol in range(2, 6)
    },
}


def content_of(data: bytes, name: str, suits: Callable[[str], bool]) -> str | Table | NDArray[Any]:
    """A workbook gives one sheet as CSV text: of several, the one whose text `suits`."""
    data = unzipped(data, name)
    if data.startswith(_ZIP):
        return _only_sheet(_sheets(data, name), name, suits)
    if data.startswith(_PARQUET):
        return read_parquet(data, name)
    if data.startswith(_NPY):
        return _read_npy(data, name)
    for mark, problem in _OTHER_FORMATS.items():
        if data.startswith(mark):
            raise InvalidInput(f"{name} {problem}")
    return _decoded(data, name)


def unzipped(data: bytes, name: str) -> bytes:
    """The content of a gzip file, and any other file as it is."""
    if not data.startswith(_GZIP):
        return data
    content = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while piece := file.read(2**24):
                UNZIPPED_BYTES.check(content.tell() + len(piece))
                content.write(piece)
    except (OSError, EOFError, zlib.error):
        raise InvalidInput(f"{name} is a damaged gzip file; compress it again") from None
    return content.getvalue()


def parsed_json(text: str, name: str) -> Any:
    """With NaN and Infinity, which Python writes."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInput(f"{name}, {place}: this isn't JSON; save it with json.dump") from None
    except (ValueError, RecursionError):
        raise InvalidInput(f"{name} is nested too deeply, or has too long a number") from None


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    """Cells as the text that a spreadsheet would save."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(row)
        UNZIPPED_BYTES.check(text.tell())
    return text.getvalue()


def _decoded(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes  # slow to import, and most commands read no file

    # The first of these that decodes the file is taken. Left to judge by how the text reads, the
    # library mistakes sound UTF-8 for other code pages, as maps and tables are not prose.
    best = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if best is None or "\0" in (text := str(best)):
        raise InvalidInput(f"{name} is not text; save it as CSV or plain text, in UTF-8")
    return text


def _read_npy(data: bytes, name: str) -> NDArray[Any]:
    try:
        return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))
    except (ValueError, TypeError, EOFError, MemoryError, OverflowError, SyntaxError):
        raise InvalidInput(f"{name} isn't a whole .npy array of numbers") from None


def _sheets(data: bytes, name: str) -> dict[str, str]:
    """Each visible sheet as CSV, by its title."""
    from openpyxl import load_workbook  # slow to import

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            UNZIPPED_BYTES.check(sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            workbook = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state too few rows, and the rest would be lost
        return {sheet.title: as_csv(sheet.values) for sheet in sheets}
    except Error:
        raise
    except Exception:  # the library has no error class of its own
        raise InvalidInput(
            f"{name} is not text, nor a whole Excel workbook; save it as .xlsx or CSV, "
            "or an array as .npy"
        ) from None


def _only_sheet(sheets: dict[str, str], name: str, suits: Callable[[str], bool]) -> str:
    filled = [title for title, text in sheets.items() if text.strip(',"\r\n ')]
    titles = [title for title in filled if suits(sheets[title])] or filled
    if len(titles) > 1:
        raise InvalidInput(
            f"{name} has several sheets that could be meant: {listed(list(map(quoted, titles)))}; "
            "hide the others, or save one as CSV"
        )
    return sheets[titles[0]] if titles else ""
