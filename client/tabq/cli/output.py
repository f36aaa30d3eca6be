"""What the commands print."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import is_dataclass

import orjson

import tabq

# What a command returns: its result, for --json, and a function that describes it in text.
Output = tuple[object, Callable[[], str]]
_LONGEST_MAP_SIDE = 60
_MOST_STATES = 30


def to_json(result: object) -> bytes:
    """Any of the client's results as JSON."""
    options = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_SERIALIZE_NUMPY
    options |= orjson.OPT_NON_STR_KEYS | orjson.OPT_UTC_Z
    return orjson.dumps(result, _json_fields, options)


def _json_fields(value: object) -> dict[str, object]:
    if isinstance(value, tabq.QTable):
        return {
            "world": value.world,
            "states": value.states,
            "actions": value.actions,
            "values": value.values,
            "grid": value.grid,
            "policy": value.policy.tolist(),
        }
    if is_dataclass(value):
        return vars(value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):  # a NamedTuple
        return dict(zip(value._fields, value, strict=True))
    raise TypeError(type(value))


def paragraphs(*texts: object) -> str:
    """The texts that aren't empty, with a blank line between them."""
    return "\n\n".join(str(text) for text in texts if text)


def preview(table: tabq.QTable) -> str:
    """The Q-values and the policy's map, each only if it is small enough to take in."""
    shown = []
    if len(table.values) <= _MOST_STATES:
        shown.append(repr(table))
    if table.grid and max(len(table.grid), len(table.grid[0])) <= _LONGEST_MAP_SIDE:
        shown.append(table.arrows())
    return paragraphs(*shown)
