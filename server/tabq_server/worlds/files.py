"""The bytes of a file as the map or the table that they hold."""

import math
import re
from collections.abc import Mapping

from tabq_engine.errors import InvalidInput
from tabq_proto.v1.worlds_pb2 import Symbol
from tabq_server.worlds.maps.reading import Map, read_map
from tabq_server.worlds.tables.columns import Table
from tabq_server.worlds.tables.headers import find_header
from tabq_server.worlds.tables.reading import read_table
from tabq_server.worlds.tables.roles import match_roles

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


def read_file(data: bytes, name: str, legend: Mapping[str, Symbol]) -> Map | Table:
    text = decoded(data, name)
    if _is_table(text, name, legend):
        return read_table(text, name)
    return read_map(text, name, legend)


def _is_table(text: str, name: str, legend: Mapping[str, Symbol]) -> bool:
    if name.lower().endswith((".csv", ".tsv")):
        return True
    last_line = text.rstrip()[-1000:].rpartition("\n")[2]
    if not legend and _TABLE_ROW.fullmatch(last_line):
        return True
    return match_roles(find_header(text, match_roles).titles).known_titles >= 3
