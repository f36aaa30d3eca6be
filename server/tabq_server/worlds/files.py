"""The bytes of a file as the map or the table that they hold."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Mapping
from functools import partial

from tabq_engine.errors import InvalidInput, Limit
from tabq_proto.v1.worlds_pb2 import Symbol, WorldSpec
from tabq_server.worlds.maps.legend import legend_of
from tabq_server.worlds.maps.reading import Map, read_map
from tabq_server.worlds.tables.columns import Table
from tabq_server.worlds.tables.headers import find_header
from tabq_server.worlds.tables.joining import joined
from tabq_server.worlds.tables.reading import read_table
from tabq_server.worlds.tables.roles import match_roles

_GZIP_MARK = b"\x1f\x8b"
_UNZIPPED_BYTES = Limit(2**30, "bytes in unzipped files")
_TABLE_ROW = re.compile(r"(?=.*\d)([^,;\t]+[,;\t]){3}.*")  # four or more fields, and a number


def decoded(data: bytes, name: str) -> str:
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


def read_file(data: bytes, name: str, spec: WorldSpec) -> Map | Table:
    """The spec has the options that say how to read it."""
    text, legend = decoded(_unzipped(data, name), name), legend_of(spec)
    name = name.removesuffix(".gz") if data.startswith(_GZIP_MARK) else name
    if spec.columns or _is_table(text, name, legend):
        return read_table(text, name, spec.columns)
    return read_map(text, name, legend)


def read_files(spec: WorldSpec) -> Table:
    """The tables in the spec's files, one after another."""
    tables, size = [], 0
    for number, file in enumerate(spec.files.files, 1):
        name = " ".join(file.name.split()) or f"file {number}"
        data = _unzipped(file.content, name)
        size += len(data)
        _UNZIPPED_BYTES.check(size)
        tables.append(read_table(decoded(data, name), name, spec.columns))
    if not tables:
        raise InvalidInput("files is empty; give at least one")
    return joined(tables, spec.columns)


def _unzipped(data: bytes, name: str) -> bytes:
    """The content of a gzip file, and any other file as it is."""
    if not data.startswith(_GZIP_MARK):
        return data
    content = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while piece := file.read(2**24):
                _UNZIPPED_BYTES.check(content.tell() + len(piece))
                content.write(piece)
    except (OSError, EOFError, zlib.error):
        raise InvalidInput(f"{name} is a damaged gzip file; compress it again") from None
    return content.getvalue()


def _is_table(text: str, name: str, legend: Mapping[str, Symbol]) -> bool:
    if name.lower().endswith((".csv", ".tsv")):
        return True
    last_line = text.rstrip()[-1000:].rpartition("\n")[2]
    if not legend and _TABLE_ROW.fullmatch(last_line):
        return True
    match = partial(match_roles, named={})
    return match(find_header(text, match).titles).known_titles >= 3
