"""The bytes of a file as the map or the table that they hold, judged by their content."""

import math
import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_proto.v1.worlds_pb2 import Symbol, WorldSpec
from tabq_server import limits
from tabq_server.worlds.exports import Export, is_export
from tabq_server.worlds.formats import content_of, unzipped
from tabq_server.worlds.json_texts import parsed_json
from tabq_server.worlds.maps.cells import delimited_rows, refuse_long_cells
from tabq_server.worlds.maps.legend import legend_of
from tabq_server.worlds.maps.reading import Map, read_map
from tabq_server.worlds.sizes import shown_file_name
from tabq_server.worlds.tables.columns import SourceTable
from tabq_server.worlds.tables.headers import Match, find_header
from tabq_server.worlds.tables.joining import joined
from tabq_server.worlds.tables.reading import read_table
from tabq_server.worlds.tables.roles import Named, match_roles
from tabq_server.worlds.workbooks import as_csv

_TABLE_ROW = re.compile(r"(?=.*\w\w|.*\d)([^,;\t]+[,;\t]){2}.*")  # three or more fields
_JSON_ROWS = re.compile(r'\s*\[\s*[\["]')
_FIRST_ROWS = 100_000  # characters that are enough to tell a map from a table


def read_file(data: bytes, name: str, spec: WorldSpec) -> Map | SourceTable | Export:
    """The spec has the options that say how to read it."""
    content = content_of(data, name, partial(_has_header, named=spec.columns))
    name, legend = name.removesuffix(".gz"), legend_of(spec)
    if isinstance(content, SourceTable):
        return content
    if isinstance(content, np.ndarray):
        limits.STATES.check(math.prod(length or 1 for length in content.shape))
        return read_map(_drawn(content.tolist(), name), name, legend)
    if is_export(content):
        return Export(content, name)
    if _JSON_ROWS.match(content) and "[" not in legend:
        limits.MAP_CHARACTERS.check(len(content))
        return read_map(_drawn(parsed_json(content, name), name), name, legend)
    if spec.columns or _is_table(content, legend):
        if not spec.columns and _best_header(content, {}).known_titles < 3:
            refuse_long_cells(content[:_FIRST_ROWS], name, legend)
        return read_table(content, name, spec.columns)
    if not (legend or spec.start) and re.fullmatch(r"[\d\s]+[,;][\d\s,;.]+", content):
        raise InvalidInput(
            f"{name} has only numbers, and no header; for a map, give the start and goal options "
            "as ROW,COLUMN; for a table, add a header such as state,action,next_state,p,reward"
        )
    return read_map(content, name, legend)


def read_files(spec: WorldSpec) -> SourceTable:
    """The tables in the spec's files, one after another."""
    limits.FILES.check(len(spec.files.files))
    tables, size, n_rows, n_fields = [], 0, 0, 0
    for number, file in enumerate(spec.files.files, 1):
        name = shown_file_name(file.name) or f"file {number}"
        data = unzipped(file.content, name)
        size += len(data)
        limits.UNZIPPED_BYTES.check(size)
        content = content_of(data, name, partial(_has_header, named=spec.columns))
        if isinstance(content, np.ndarray):
            raise InvalidInput(f"{name} is an array, whose columns have no titles; save it as CSV")
        if isinstance(content, str):
            content = read_table(content, name, spec.columns)
        tables.append(content)
        own_rows = len(content.columns[0].blanks())
        n_rows, n_fields = n_rows + own_rows, n_fields + own_rows * len(content.columns)
        limits.TRANSITIONS.check(n_rows)
        limits.FIELDS.check(n_fields)
    if not tables:
        raise InvalidInput("files is empty; give at least one")
    return joined(tables, spec.columns)


def _drawn(rows: object, name: str) -> str:
    """A list of rows as a map's text."""
    if isinstance(rows, list) and all(isinstance(row, str) for row in rows):
        return "\n".join(rows)
    if isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return as_csv(rows)
    raise InvalidInput(f"{name} is no map; a map is a list of rows, each a text or a list of cells")


def _best_header(text: str, named: Named) -> Match:
    match = partial(match_roles, named=named)
    return match(find_header(text, match).titles)


def _has_header(text: str, named: Named) -> bool:
    return _best_header(text, named).is_complete


def _is_table(text: str, legend: Mapping[str, Symbol]) -> bool:
    """Also one whose header is faulty or missing, so that it gets a table's advice."""
    header = _best_header(text, {})
    if header.is_complete:
        return True
    if delimited_rows(text[:_FIRST_ROWS], legend):
        return False
    last_line = text.rstrip()[-1000:].rpartition("\n")[2]
    return header.known_titles >= 3 or (not legend and bool(_TABLE_ROW.fullmatch(last_line)))
