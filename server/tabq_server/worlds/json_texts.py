"""Parsing JSON of any length, without holding up other threads."""

import json
import re
from collections.abc import Callable
from functools import partial
from json.decoder import JSONArray, JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from typing import Any

from tabq_engine.errors import InvalidInput
from tabq_engine.turns import give_way, in_pieces
from tabq_server import limits

SHORT_JSON = 2**20  # characters that are parsed in one go, within about a turn
_JSON_PIECE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(?P<structure>[^"]{1,10000})')
_REST_OF_A_ROW = re.compile(r'[^][{"]{0,50000}+\]')  # a short list with no list or text in it
_AT_ONCE = json.JSONDecoder()

_Scanned = tuple[Any, int]  # a value, and where it ends
_Scan = Callable[[str, int], _Scanned]


def parsed_json(text: str, name: str) -> Any:
    """With NaN and Infinity, which Python writes."""
    try:
        return json.loads(text) if len(text) <= SHORT_JSON else parse_in_pieces(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInput(f"{name}, {place}: this isn't JSON; save it with json.dump") from None
    except (ValueError, RecursionError):
        raise InvalidInput(f"{name} is nested too deeply, or has too long a number") from None


def parse_in_pieces(text: str) -> Any:
    """As `json.loads`, but by that library's parser in Python, which can give way at each value.

    A parser in C holds Python's global lock to the end, so every other call would wait for it.
    """
    _check_size(text)
    decoder: Any = json.JSONDecoder()
    decoder.parse_array, decoder.parse_object = _array, _object
    decoder.scan_once = py_make_scanner(decoder)
    return decoder.decode(text)


def _array(inside: tuple[str, int], scan: _Scan) -> Any:
    text, place = inside
    if _REST_OF_A_ROW.match(text, place):
        return _AT_ONCE.raw_decode(text, place - 1)
    return JSONArray(inside, partial(_after_giving_way, scan))


def _object(inside: tuple[str, int], strict: bool, scan: _Scan, *hooks: object) -> Any:
    return JSONObject(inside, strict, partial(_after_giving_way, scan), *hooks)


def _after_giving_way(scan: _Scan, text: str, place: int) -> _Scanned:
    give_way()
    return scan(text, place)


def _check_size(text: str) -> None:
    """Count a JSON text's values without parsing it, since each takes far more memory parsed."""
    if sum(map(text.count, ",[{")) <= limits.JSON_VALUES.most:
        return
    count = 0
    for piece in in_pieces(_JSON_PIECE.finditer(text), 100):
        count += sum(map(piece["structure"].count, ",[{")) if piece["structure"] else 0
        limits.JSON_VALUES.check(count)
