"""A log's time column as numbers that sort: step numbers, or dates as people write them."""

import math
import re
from array import array
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Floats
from tabq_engine.turns import in_pieces
from tabq_server.worlds.tables import fields
from tabq_server.worlds.tables.columns import Column, NumberColumn, SourceTable, TextColumn

_MONTH_AND_YEAR = re.compile(r"(0[1-9]|1[0-2]|[1-9](?=[/-]))[./-]((?:19|20)\d\d)")  # 03.2025
_DAY_AND_MONTH = re.compile(r"(0[1-9]|[12]\d|3[01])\.(0[1-9]|1[0-2])")  # 31.01, or a decimal
_EXCEL_MONTH = re.compile(r"([A-Za-z]{3,9})-(\d\d)")  # Mar-25, where 25 is the year
_NUMBERED = re.compile(r"(?i)(?:step|day|week|month|period|t)[ _]?(\d+)")
_NUMERIC_DATE = re.compile(r"(\d{1,2})(?P<separator>[./-])(\d{1,2})(?P=separator)(\d{4}|\d\d)")
_CLOCK = re.compile(
    r"""(?<![\d:+-])(?P<hours>\d{1,2}):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?
        \s*(?:(?P<half>[ap])\.?m\.?)?$""",
    re.VERBOSE | re.IGNORECASE,
)
# This supplies what a date leaves out. It is a Monday, in a leap year that no log has.
_UNSTATED = datetime(1624, 1, 1)
_LONGEST_DATE = 200
_ADVICE = "write dates as 2025-03-31"

# The positions of the year, the month and the day in a date of three numbers.
_Order = tuple[int, int, int]
_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = (2, 1, 0), (2, 0, 1), (0, 1, 2)


class Times(NamedTuple):
    values: Floats
    come_round: bool = False  # whether they lack a year, as weekdays and times of day do


def times(table: SourceTable, column: Column) -> Times:
    """Each row's time. 01/02/2025 is refused only if how it is read changes the order."""
    if isinstance(column, NumberColumn) and np.isfinite(column.values).all():
        return Times(column.values)
    column = column.as_text()
    column = column._replace(texts=[" ".join(text.split()) for text in column.texts])
    if "" in column.texts:
        raise fields.bad_field(table, [column], column.texts.index(""))

    attempts = []
    if not all(map(_MONTH_AND_YEAR.fullmatch, column.texts)):  # which would pass for decimals
        attempts.append(_read_until_fault(column.texts, _number))
        if len(attempts[-1]) == len(column.texts):
            numbers = column._replace(texts=list(map(_bare_number, in_pieces(column.texts))))
            [values] = fields.numbers(table, [numbers])  # which settles what 1,000 means
            return Times(values, come_round=all(map(_DAY_AND_MONTH.fullmatch, column.texts)))
        attempts.append(_read_until_fault(column.texts, _iso_date))
        if len(attempts[-1]) == len(column.texts):
            return Times(attempts[-1][column.codes])
    for order in _possible_orders(column.texts[0]):
        attempts.append(_read_until_fault(column.texts, _date_reader(order)))
    seconds = _only_reading(table, column, attempts)
    lacks_year = seconds.min() < _seconds(_UNSTATED.replace(year=_UNSTATED.year + 1))
    return Times(seconds[column.codes], come_round=bool(lacks_year))


def _bare_number(text: str) -> str:
    numbered = _NUMBERED.fullmatch(text)
    return numbered[1] if numbered else text


def _number(text: str) -> float:
    number = fields.number(_bare_number(text))
    if "/" in text or not math.isfinite(number):  # 12/28 is a date
        raise ValueError(text)
    return number


def _iso_date(text: str) -> float:
    return _seconds(datetime.fromisoformat(text))


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _only_reading(table: SourceTable, column: TextColumn, readings: list[Floats]) -> Floats:
    """Of several attempts at the column's texts, one that read all, if those agree on the order."""
    complete = [seconds for seconds in readings if len(seconds) == len(column.texts)]
    if not complete:
        unreadable = max(map(len, readings))
        problem = f"not a number or a date of the same form as those before; {_ADVICE}"
        raise fields.bad_field(table, [column], unreadable, problem)
    ranks = [np.unique(seconds, return_inverse=True)[1] for seconds in complete]
    for other in ranks[1:]:
        if (other != ranks[0]).any():
            problem = f"which could have its day or its month first; {_ADVICE}"
            raise fields.bad_field(table, [column], int(np.argmax(other != ranks[0])), problem)
    return complete[0]


def _possible_orders(text: str) -> list[_Order]:
    match = _NUMERIC_DATE.match(text)
    if match and match["separator"] == ".":
        return [_DAY_FIRST]
    if match and match["separator"] == "-":
        return [_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST]
    return [_DAY_FIRST, _MONTH_FIRST]


def _read_until_fault(texts: list[str], reader: Callable[[str], float]) -> Floats:
    found = array("d")
    with suppress(ValueError, ArithmeticError):
        found.extend(map(reader, in_pieces(texts, 200)))
    return np.array(found)


def _date_reader(order: _Order) -> Callable[[str], float]:
    @cache  # a log has few days, however many times of day
    def read_date(text: str) -> float:
        return _seconds(_date(text, order))

    return partial(_moment, read_date=read_date)


def _moment(text: str, read_date: Callable[[str], float]) -> float:
    clock = _CLOCK.search(text)
    if not clock:
        return read_date(text)
    hours = int(clock["hours"])
    if clock["half"]:
        hours = hours % 12 + (12 if clock["half"] in "pP" else 0)
    time_of_day = 3600 * hours + 60 * int(clock["minutes"]) + float(clock["seconds"] or 0)
    date = text[: clock.start()].rstrip("T, ")
    return time_of_day + (read_date(date) if date else _seconds(_UNSTATED))


def _date(text: str, order: _Order) -> datetime:
    from dateutil import parser  # slow to import, and seldom needed

    if len(text) > _LONGEST_DATE:  # which the parser would take long to refuse
        raise ValueError(text)
    if match := _NUMERIC_DATE.match(text):
        numbers = int(match[1]), int(match[3]), int(match[4])
        year, month, day = (numbers[position] for position in order)
        date = datetime(_full_year(year), month, day)
        rest = text[match.end() :]  # such as a time with its zone
        return parser.parse(rest, default=date) if rest else date
    if match := _MONTH_AND_YEAR.fullmatch(text):
        return datetime(int(match[2]), int(match[1]), 1)
    if match := _EXCEL_MONTH.fullmatch(text):
        text = f"{match[1]} {_full_year(int(match[2]))}"
    if text.isdecimal():  # a bare number among dates, which the parser would take for a day
        raise ValueError(text)
    written: datetime = parser.parse(text, default=_UNSTATED)
    return written


def _full_year(year: int) -> int:
    """As strptime reads a year of two digits."""
    if year >= 100:
        return year
    return year + (1900 if year >= 69 else 2000)
