"""A Q-table or a policy from a file of any format."""

import csv
import io
import re
from contextlib import suppress

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.turns import in_pieces
from tabq_proto.spreadsheets import without_guard
from tabq_server.worlds.formats import content_of
from tabq_server.worlds.json_texts import parsed_json
from tabq_server.worlds.q_tables.columns import GivenPolicy, is_header, is_number, read_columns
from tabq_server.worlds.q_tables.json_forms import numbers, read_json
from tabq_server.worlds.q_tables.matching import Matcher, QValues
from tabq_server.worlds.sizes import check_lines
from tabq_server.worlds.tables.columns import SourceTable
from tabq_server.worlds.tables.delimited import read_delimited
from tabq_server.worlds.tables.headers import Header, Match, find_header, first_lines, split

_NAME = "the file"
_UNTITLED = "column number "  # and then the number, for messages about a file with no header
_JSON = re.compile(r'\s*(\{|\[\s*[\[{"])')


def read_q_file(data: bytes, matcher: Matcher, prefer_policy: bool) -> QValues | GivenPolicy:
    """`prefer_policy` says which to take from a file that has both values and a policy."""
    content = content_of(data, _NAME, lambda text: _titled_header(text, matcher) is not None)
    if isinstance(content, np.ndarray):
        return QValues(numbers(content, _NAME))
    if isinstance(content, SourceTable):
        return read_columns(content, matcher, prefer_policy)
    if _JSON.match(content):
        given = read_json(parsed_json(content, _NAME), _NAME, matcher)
        if isinstance(given, SourceTable):
            return read_columns(given, matcher, prefer_policy)
        if prefer_policy and isinstance(given, QValues) and given.policy is not None:
            return GivenPolicy(given.states, given.policy)
        return given
    check_lines(content)
    if not prefer_policy and (own := _as_tabq_saved_it(content, matcher)):
        return own

    header = _titled_header(content, matcher) or _header_above_numbers(content, matcher)
    given = read_columns(read_delimited(content, _NAME, header), matcher, prefer_policy)
    is_untitled = header.titles[-1].startswith(_UNTITLED)
    return given._replace(actions=None) if is_untitled and isinstance(given, QValues) else given


def _as_tabq_saved_it(text: str, matcher: Matcher) -> QValues | None:
    """Read to the letter, since labels may differ only by what other files have as padding."""
    labels = matcher.labels
    with suppress(csv.Error, ValueError, StopIteration):
        lines = csv.reader(in_pieces(io.StringIO(text, newline=""), 100))
        if list(map(without_guard, next(lines))) == ["state", *labels.actions, "policy"]:
            states: list[str] = []
            rows, policy = [], []
            for state, *values, action in lines:
                if len(states) == len(labels.states) or len(values) != len(labels.actions):
                    return None
                states.append(without_guard(state))
                rows.append([float(value or "nan") for value in values])
                policy.append(without_guard(action))
            if states == labels.states:
                return QValues(np.array(rows), states, labels.actions, policy=policy)
    return None


def _titled_header(text: str, matcher: Matcher) -> Header | None:
    def match(titles: list[str]) -> Match:
        return Match(len(titles) > 1 and is_header(titles, matcher))

    header = find_header(text, match)
    return header if match(header.titles).is_complete else None


def _header_above_numbers(text: str, matcher: Matcher) -> Header:
    """With no title that is known, the header is what stands above the first row of numbers."""
    actions = matcher.labels.actions

    def match(fields: list[str]) -> Match:
        return Match(sum(map(is_number, fields)) >= len(actions))

    first = find_header(text, match)
    if not match(first.titles).is_complete:
        raise InvalidInput(
            f"{_NAME} needs a column for each of the {len(actions):,} actions, "
            "or a header with state and policy"
        )
    fields = list(filter(None, first.titles))
    numberings = sorted(actions), sorted(map(str, range(len(actions))))
    is_numbering = sorted(fields[-len(actions) :]) in numberings
    if is_numbering and not any(map(is_number, fields[: -len(actions)])):
        return first

    above = first_lines(text)[: first.line - 1]
    for number, line in reversed(list(enumerate(above, 1))):
        titles = split(line, first.delimiter)
        if len(titles) == len(first.titles) <= 2 * sum(map(is_number, titles)):
            first = first._replace(line=number)  # a row of values with a fault in it
        elif sum(map(bool, titles)) >= max(len(actions), 2):
            missing = len(first.titles) - len(titles)  # R leaves out the title of the row names
            if missing in (0, 1):
                return Header(number, first.delimiter, [""] * missing + titles)
    titles = [f"{_UNTITLED}{place}" for place in range(1, len(first.titles) + 1)]
    if not first.titles[-1]:  # after a delimiter that ends each line
        titles.pop()
    return Header(first.line - 1, first.delimiter, titles)
