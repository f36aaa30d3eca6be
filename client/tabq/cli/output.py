"""What the commands print."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import orjson

import tabq

Output = tuple[Any, Callable[[], str]]  # a result, and how to describe it if not as JSON
_WIDEST_MAP, _MOST_STATES = 60, 30


def to_json(result: object) -> bytes:
    options = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z
    return orjson.dumps(result, _plain, options)


def _plain(value: Any) -> Any:
    if isinstance(value, tabq.QTable):
        names = "world", "states", "actions", "values", "grid"
        return {
            **{name: getattr(value, name) for name in names},
            "policy": value.policy.tolist(),
        }
    if is_dataclass(value):
        return vars(value)
    raise TypeError(type(value))


def paragraphs(*texts: object) -> str:
    return "\n\n".join(str(text) for text in texts if text)


def glimpse(table: tabq.QTable) -> str:
    """The table and the policy's map, each only if it is small enough to take in."""
    fits = table.grid and max(len(table.grid), len(table.grid[0])) <= _WIDEST_MAP
    return paragraphs(len(table.values) <= _MOST_STATES and repr(table), fits and table.arrows())
