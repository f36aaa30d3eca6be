"""A simulator's values as tabq holds them: observations as numbers or names, actions as JSON."""

import json
from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from tabq.labels import label
from tabq_engine.errors import InvalidInput

OPAQUE = "python_object"
MASK = "action_mask"  # its key in an observation or in `info`
_ADDRESS = " object at 0x"  # in the text that Python gives an object with no __repr__


def flattened(observation: Any) -> list[float]:
    """Its numbers in order, and a dictionary's by key. Raises TypeError if it has anything else."""
    if isinstance(observation, np.ndarray | np.generic) and observation.dtype.kind in "biuf":
        numbers: list[float] = observation.ravel().tolist()
        return numbers
    if isinstance(observation, Real):
        return [float(observation)]
    if isinstance(observation, Mapping):
        observation = [observation[key] for key in sorted(observation)]
    if not isinstance(observation, tuple | list):
        raise TypeError(f"{observation!r:.80} isn't made of numbers")
    return [number for part in observation for number in flattened(part)]


def checked_numbers(observation: object, size: int) -> list[float]:
    try:
        numbers = flattened(observation)
    except TypeError as error:
        raise InvalidInput(f"an observation must be {size:,} numbers, but {error}") from None
    if len(numbers) != size:
        raise InvalidInput(
            f"an observation has the wrong shape: it must be {size:,} numbers, "
            f"but {observation!r:.80} is {len(numbers):,}"
        )
    return numbers


def name_of(state: object) -> str:
    """Its label, which has to be the same for equal states in any process."""
    name = label(state)
    if _ADDRESS in name and not isinstance(state, str):
        kind = name.partition(_ADDRESS)[0].rpartition(".")[2]
        raise InvalidInput(f"a {kind} has no __repr__ to name it by; make it a frozen dataclass")
    return name


def in_order(actions: Iterable[Any]) -> Iterable[Any]:
    """A set is sorted, since the order of one that holds text varies from process to process."""
    return sorted(actions, key=sort_key) if isinstance(actions, Set) else actions


def sort_key(action: object) -> tuple[float, str]:
    """Numbers by size, and anything else by name."""
    return action if isinstance(action, int | float) else 0, name_of(action)


def action_to_json(action: object) -> str:
    """What JSON can't hold, such as a member of an Enum, is marked as opaque."""

    def simplified(value: object) -> object:
        is_numpys = isinstance(value, np.ndarray | np.generic)
        return np.asarray(value).tolist() if is_numpys else {OPAQUE: name_of(value)}

    return json.dumps(action, default=simplified)


def action_from_json(text: str, dtype: str = "") -> Any:
    """An array if there is a `dtype`. Otherwise, lists come back as tuples."""

    def frozen(value: object) -> object:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return np.array(json.loads(text), dtype) if dtype else frozen(json.loads(text))
