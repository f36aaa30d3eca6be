"""A file's bytes as text, an array or a table. Its first bytes say which, and never its name."""

import gzip
import io
import math
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabq_engine.errors import InvalidInput
from tabq_server import limits
from tabq_server.worlds.sharing_file import SharingFile
from tabq_server.worlds.tables.columns import SourceTable
from tabq_server.worlds.tables.parquet import read_parquet
from tabq_server.worlds.workbooks import read_workbook

_GZIP, _ZIP, _PARQUET, _NPY = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\x93NUMPY"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "is an old or encrypted Excel workbook; save it as .xlsx or CSV",
    **{
        bytes([0x80, protocol]): "is a pickle, which could run code; save it as .npy, CSV or JSON"
        for protocol in range(2, 6)
    },
}


def content_of(
    data: bytes, name: str, suits: Callable[[str], bool]
) -> str | SourceTable | NDArray[Any]:
    """A workbook gives one sheet as CSV text: of several, the one whose text `suits`."""
    data = unzipped(data, name)
    if data.startswith(_ZIP):
        return read_workbook(data, name, suits)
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
    with gzip.open(SharingFile(data)) as file:
        yield from iter(lambda: file.read(2**20), b"")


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
