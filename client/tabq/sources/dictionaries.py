"""A model as Gymnasium's `P` holds it: each state and action's list of outcomes."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from tabq.labels import label
from tabq.sources.transitions import Transitions
from tabq_engine.errors import InvalidInput
from tabq_engine.wording import quoted
from tabq_proto.v1 import worlds_pb2


def entries(container: Any) -> Iterable[tuple[Hashable, Any]]:
    """Keys and values, whether they are held in a dictionary, a list or an array."""
    return container.items() if isinstance(container, Mapping) else enumerate(container)


def p_message(model: object, has_start: bool) -> worlds_pb2.Transitions:
    """`has_start` says that the options give the start, which `P` itself doesn't."""
    try:
        rows = [
            (state, action, next_state, chance, reward, *done)
            for state, choices in entries(model)
            for action, outcomes in entries(choices)
            for chance, next_state, reward, *done in outcomes
        ]
    except (TypeError, ValueError):
        raise InvalidInput(
            "a dictionary must be as Gymnasium's P is, with a list of "
            "(probability, next_state, reward, done) in each P[state][action]"
        ) from None
    message = Transitions(rows).to_message()
    if not has_start:
        first = quoted(label(rows[0][0]))
        message.notes.append(f"P names no start, so it is {first}; the start option changes that")
    return message
