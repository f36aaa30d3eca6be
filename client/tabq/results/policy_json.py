"""A policy as JSON that says how to use it, for programs in any language."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import numpy as np
import orjson

from tabq.labels import label

if TYPE_CHECKING:
    from tabq.results.observing import Observer
    from tabq.results.q_tables import QTable

_BY_LABEL = "A state's row is its place in states. "
_BY_BINS = (
    "For each axis, x is observation[place], or atan2(observation[sine_place], x) if it has a "
    "sine_place. Its bin is floor((x - low) * scale), kept from 0 to bins - 1 unless bins is 0. "
)
_ALL_BINS = "Starting from 0, row = row * bins + bin for each axis in turn. "
_LISTED_BINS = "The row is the place of that list of bins in keys. "
_UNMET = "A state with no row was never met, and takes the first legal action. "
_ACTION = (
    "The action is actions[policy[row]], and there is none where that index is -1. "
    "values[row] has each action's Q, with null for an illegal one."
)


def policy_json(table: QTable) -> bytes:
    observer = table.observer
    rows = _simulator_rows(observer) if observer else {"states": table.state_labels}
    usage = _BY_LABEL
    if observer and observer.axes:
        usage = _BY_BINS + (_LISTED_BINS if "keys" in rows else _ALL_BINS)
    if observer and observer.spec.lists_states:
        usage += _UNMET
    document = {
        "format": "tabq policy, version 1",
        "usage": usage + _ACTION,
        "world": table.world,
        "run": table.run,
        "score": {"total_reward": table.total_reward, "margin": table.margin},
        "actions": list(map(label, table.actions)),
        **rows,
        "policy": np.asarray(table.policy),
        "values": np.ascontiguousarray(table.values),
    }
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


def _simulator_rows(observer: Observer) -> dict[str, object]:
    fields: dict[str, object] = {
        "action_values": list(map(json.loads, observer.spec.action_values))
    }
    if observer.spec.lists_states:
        fields["states"] = observer.labels
    if observer.axes:
        # Comparing with the edges can differ from this arithmetic for a value right on one.
        fields["axes"] = [
            {
                "place": axis.place,
                "sine_place": axis.sine_place if axis.sine_place >= 0 else None,
                "low": float(record["low"]) if axis.bins else -0.5,
                "scale": float(record["scale"]),
                "bins": axis.bins,
                "edges": axis.edges.tolist(),
            }
            for axis, record in zip(observer.axes, observer.records, strict=True)
        ]
        if observer.states.keys is not None:
            fields["keys"] = observer.states.keys.tolist()
    return fields
