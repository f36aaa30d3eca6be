"""A file's bytes as text, an array or a table. Its first bytes say which, and never its name."""

import csv
import gzip
import io
import json
import math
import re
import sys
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabq_engine.errors import Error, InvalidInput
from tabq_engine.turns import give_way, in_pieces
from tabq_engine.wording import listed, quoted
from tabq_server import limits
from tabq_server.worlds.tables.columns import Table
from tabq_server.worlds.tables.parquet import read_parquet

_SMALL_WORKBOOK = 2**24  # bytes, unzipped
_JSON_PIECE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(?P<structure>[^"]{1,10000})')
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
    try:
        size = 0
        for piece in _gzip_pieces(data):  # measured first, so that a bomb takes no memory
            size += len(piece)
            limits.UNZIPPED_BYTES.check(size)
        content = io.BytesIO()
        content.writelines(_gzip_pieces(data))
    except (OSError, EOFError, zlib.error):
        raise InvalidInput(f"{name} is a damaged gzip file; compress it again") from None
    return content.getvalue()


def _gzip_pieces(data: bytes) -> Iterator[bytes]:
    with gzip.open(_SharingFile(data)) as file:
        yield from iter(lambda: file.read(2**20), b"")


class _SharingFile(io.BytesIO):
    """Gives way at each read, which is the only place where a library's long parse can."""

    def read(self, size: int | None = -1, /) -> bytes:
        give_way()
        return super().read(size)


def check_json_size(text: str) -> None:
    """Count a JSON text's values without parsing it, since each takes far more memory parsed."""
    if sum(map(text.count, ",[{")) <= limits.JSON_VALUES.most:
        return
    count = 0
    for piece in in_pieces(_JSON_PIECE.finditer(text), 100):
        count += sum(map(piece["structure"].count, ",[{")) if piece["structure"] else 0
        limits.JSON_VALUES.check(count)


def parsed_json(text: str, name: str) -> Any:
    """With NaN and Infinity, which Python writes."""
    check_json_size(text)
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
        give_way()
        writer.writerow(row)
        limits.UNZIPPED_BYTES.check(text.tell())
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
        array = np.asarray(np.load(io.BytesIO(data), allow_pickle=False))
    except Exception:  # the header is parsed as Python, which can fail in many ways
        raise InvalidInput(f"{name} isn't a whole .npy array of numbers") from None
    if array.dtype.kind == "V":
        raise InvalidInput(f"{name} is an array of records; save it as plain numbers, or as CSV")
    limits.ARRAY_NUMBERS.check(math.prod(length or 1 for length in array.shape))
    if array.dtype.kind == "U":
        code_points = np.frombuffer(array.tobytes(), f"{array.dtype.byteorder}u4")
        if code_points.max(initial=0) > sys.maxunicode:
            raise InvalidInput(f"{name} is a damaged .npy array of texts; save it again")
    return array


def _sheets(data: bytes, name: str) -> dict[str, str]:
    """Each visible sheet as CSV, by its title."""
    from openpyxl import load_workbook  # slow to import

    try:
        _check_growth(data)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            workbook = load_workbook(_SharingFile(data), read_only=True, data_only=True)
        cells, texts = _CellCount(), {}
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs state too few rows, which would be lost
                texts[sheet.title] = as_csv(cells.counted(sheet.values))
                limits.UNZIPPED_BYTES.check(sum(map(len, texts.values())))
        return texts
    except (Error, MemoryError):
        raise
    except Exception:  # the library has no error class of its own
        raise InvalidInput(
            f"{name} is not text, nor a whole Excel workbook; save it as .xlsx or CSV, "
            "or an array as .npy"
        ) from None


def _check_growth(data: bytes) -> None:
    """Parsed XML takes many times its size, and real workbooks grow only ten or twenty times."""
    with zipfile.ZipFile(_SharingFile(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.UNZIPPED_BYTES.check(size)
    if size > _SMALL_WORKBOOK:
        limits.WORKBOOK_GROWTH.check(size / len(data), "save it as CSV")


class _CellCount:
    """Of a workbook. Blank cells count too, since one far cell stands for any number of them."""

    def __init__(self) -> None:
        self._count = 0

    def counted(self, rows: Iterable[Sequence[object]]) -> Iterator[Sequence[object]]:
        for number, row in enumerate(rows, 1):
            self._count += len(row)
            limits.SHEET_ROWS.check(number)
            limits.WORKBOOK_CELLS.check(self._count, "save it as CSV")
            yield row


def _only_sheet(sheets: dict[str, str], name: str, suits: Callable[[str], bool]) -> str:
    filled = [title for title, text in sheets.items() if text.strip(',"\r\n ')]
    titles = [title for title in filled if suits(sheets[title])] or filled
    if len(titles) > 1:
        raise InvalidInput(
            f"{name} has several sheets that could be meant: {listed(list(map(quoted, titles)))}; "
            "hide the others, or save one as CSV"
        )
    return sheets[titles[0]] if titles else ""
