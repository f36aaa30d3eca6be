"""A Q-table or a policy from a file: NumPy's .npy, or CSV with a row for each state."""

import csv
import io
import unicodedata

import numpy as np

from tabq_server.engine.mdp import Floats
from tabq_server.errors import InvalidInput, did_you_mean
from tabq_server.worlds import cells
from tabq_server.worlds.files import decoded
from tabq_server.worlds.headers import Header, bare, find_header
from tabq_server.worlds.sheets import Column, Sheet
from tabq_server.worlds.wording import quoted
from tabq_server.worlds.world import Labels

_NAME = "the file"
Rows = list[tuple[int, list[str]]]  # each with its line


def read_policy_file(data: bytes, labels: Labels) -> Floats | dict[str, str]:
    """A Q-table, with NaN where a cell is blank or missing; or actions by state.

    A CSV with a `policy` or `action` column but no column for each action is a policy.
    """
    if data.startswith(b"\x93NUMPY"):
        try:
            return np.array(np.load(io.BytesIO(data), allow_pickle=False), np.float64, ndmin=2)
        except (ValueError, TypeError, EOFError, MemoryError, OverflowError):
            raise InvalidInput(f"{_NAME} isn't a whole .npy array of numbers") from None
    header, rows = _read(decoded(data, _NAME))
    titles = [_as_label(title) for title in header.titles]
    roles = [bare(title) for title in titles]
    if "state" not in roles or not (
        {*labels.actions} <= {*titles} or {"policy", "action"} & {*roles}
    ):
        raise InvalidInput(
            f"{_NAME} needs a header with state, and either policy or a column for each action"
        )
    states = _states(rows, roles.index("state"), labels)
    if not {*labels.actions} <= {*titles}:
        place = roles.index("policy" if "policy" in roles else "action")
        return {
            labels.state(s): _as_label(row[place])
            for s, (_, row) in zip(states, rows, strict=True)
            if row[place]
        }
    places = [titles.index(action) for action in labels.actions]
    columns = [
        Column(titles[p], [row[p] or "nan" for _, row in rows], np.arange(len(rows)))
        for p in places
    ]
    sheet = Sheet(
        _NAME, {}, [], np.array([line for line, _ in rows], np.int32), header.grouping_marks()
    )
    q = np.full((len(labels.states), len(places)), np.nan)
    q[states] = np.stack(cells.numbers(sheet, columns), axis=1)
    return q


def _read(text: str) -> tuple[Header, Rows]:
    header = find_header(text)
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=header.delimiter, skipinitialspace=True
    )
    try:
        lines = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InvalidInput(f"{_NAME}, line {reader.line_num}: {error}") from None
    width = len(header.titles)
    rows = [
        (line, row)
        for line, row in lines
        if line > header.line and any(row) and row != header.titles
    ]
    for line, row in rows:
        if any(row[width:]):
            raise InvalidInput(f"{_NAME}, line {line}: {len(row)} cells under a header of {width}")
        row += [""] * (width - len(row))
    return header, rows


def _states(rows: Rows, place: int, labels: Labels) -> list[int]:
    known, found = {name: index for index, name in enumerate(labels.states)}, {}
    for line, row in rows:
        name = _as_label(row[place])
        name = name if name in known else name.replace(" ", "")
        if name not in known or name in found:
            problem = (
                "comes twice"
                if name in found
                else f"isn't in the world{did_you_mean(name, labels.states[:1000])}"
            )
            raise InvalidInput(f"{_NAME}, line {line}: state {quoted(row[place])} {problem}")
        found[name] = known[name]
    return list(found.values())


def _as_label(cell: str) -> str:
    """Without the apostrophe that keeps an exported label from being taken for a formula."""
    escaped = cell[:1] == "'" and cell[1:2] in "=+-@"
    return unicodedata.normalize("NFC", " ".join(cell[escaped:].split()))
