"""A Q-table or a policy from a file: NumPy's .npy, or CSV with a row for each state."""

import csv
import io
import re
import unicodedata
from itertools import islice, product

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats
from tabq_engine.wording import did_you_mean, quoted
from tabq_server.worlds.files import decoded
from tabq_server.worlds.tables import fields as cells
from tabq_server.worlds.tables.columns import Column, Sheet
from tabq_server.worlds.tables.headers import Header
from tabq_server.worlds.world import Labels

_NAME, _TITLE_LINES = "the file", 50
Rows = dict[int, list[str]]  # by line


def read_policy_file(data: bytes, labels: Labels) -> Floats | dict[str, str]:
    """A Q-table, with NaN for what is blank or missing; or actions by state.

    A CSV without a column for each action is a policy, given in `policy` or `action`.
    """
    if data.startswith(b"\x93NUMPY"):
        try:
            return np.array(np.load(io.BytesIO(data), allow_pickle=False), np.float64, ndmin=2)
        except (ValueError, TypeError, EOFError, MemoryError, OverflowError, SyntaxError):
            raise InvalidInput(f"{_NAME} isn't a whole .npy array of numbers") from None
    text = decoded(data, _NAME)
    try:
        header, (state, *others), is_table = _find_header(text, labels)
        rows = _rows(text, header)
    except csv.Error as error:
        raise InvalidInput(f"{_NAME} isn't CSV: {error}; is a quote left open?") from None
    states = _states(rows, state, labels)
    if not is_table:
        chosen = zip(states, (_as_label(row[others[0]]) for row in rows.values()), strict=True)
        return {labels.state(index): action for index, action in chosen if action}
    columns = [
        Column(
            header.titles[place],
            [row[place] or "nan" for row in rows.values()],
            np.arange(len(rows)),
        )
        for place in others
    ]
    sheet = Sheet(_NAME, {}, [], np.array(list(rows), np.int32), header.grouping_marks())
    q = np.full((len(labels.states), len(others)), np.nan)
    q[states] = np.stack(cells.numbers(sheet, columns), axis=1)
    return q


def _find_header(text: str, labels: Labels) -> tuple[Header, list[int], bool]:
    """The header, the places of the columns to read, and whether they hold a whole table."""
    top = enumerate(islice(io.StringIO(text, newline=None), _TITLE_LINES), 1)
    for (number, line), delimiter in product(top, ",;\t|"):
        [written] = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        titles = list(map(_as_label, written))
        places = {title.casefold(): place for place, title in enumerate(titles)}
        places |= {title: place for place, title in enumerate(titles)}  # the exact case comes first
        for wanted in (labels.actions, ["policy"], ["action"]):
            found = [
                places.get(name, places.get(name.casefold(), -1)) for name in ("state", *wanted)
            ]
            if -1 not in found:
                return Header(number, delimiter, titles), found, wanted is labels.actions
    raise InvalidInput(
        f"{_NAME} needs a header with state, and either policy or a column for each action"
    )


def _rows(text: str, header: Header) -> Rows:
    lines = islice(io.StringIO(text, newline=None), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    rows, width = {}, len(header.titles)
    for row in ([cell.strip() for cell in written] for written in reader):
        line = header.line + reader.line_num
        if any(row[width:]):
            raise InvalidInput(f"{_NAME}, line {line}: {len(row)} cells under a header of {width}")
        if any(row) and row != header.titles:
            rows[line] = row + [""] * (width - len(row))
    if not rows:
        raise InvalidInput(f"{_NAME} has no rows under its header; add one for each state")
    return rows


def _states(rows: Rows, place: int, labels: Labels) -> list[int]:
    known = {name: index for index, name in enumerate(labels.states)}
    found: dict[str, int] = {}
    for line, row in rows.items():
        name = _as_label(row[place])
        name = name if name in known else name.replace(" ", "")  # as in (1, 2)
        if name not in known or name in found:
            hint = did_you_mean(name, labels.states[:1000])
            problem = "comes twice" if name in found else f"isn't in the world{hint}"
            raise InvalidInput(f"{_NAME}, line {line}: state {quoted(row[place])} {problem}")
        found[name] = known[name]
    return list(found.values())


def _as_label(cell: str) -> str:
    """Without the apostrophe that keeps an exported label from being taken for a formula."""
    return unicodedata.normalize("NFC", " ".join(re.sub(r"^'(?=[=+\-@])", "", cell).split()))
