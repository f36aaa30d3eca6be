"""The numbers in a simulator's code and attributes.

Random play may never reach a goal, so a trace alone wouldn't show that its reward was edited.
"""

import inspect
from collections.abc import Iterator, Mapping
from numbers import Real
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from tabq.simulators.adapters import as_python

_LIBRARIES = ("abc", "builtins", "gym", "gymnasium", "numba", "numpy", "random", "scipy", "typing")
_MOST_NUMBERS = 10_000  # of one array or collection
_DEEPEST = 5
_NOT_RULES = {"__firstlineno__", "_np_random_seed", "metadata", "render"}


Constants = set[tuple[str, str]]  # each number as text, after the way to it


def constants_of(code: list[object]) -> Constants:
    """Those in some functions or objects, in their classes, and in what these refer to."""
    found: Constants = set()
    seen: set[int] = set()
    for place, one in enumerate(code):
        definition = one if inspect.isroutine(one) else type(one)
        for name, value in {"": definition, **getattr(one, "__dict__", {})}.items():
            if name not in _NOT_RULES:
                found.update(_numbers(value, f"{place}.{name}", seen, 0))
    return found


def _numbers(value: Any, way: str, seen: set[int], depth: int) -> Iterator[tuple[str, str]]:
    value = as_python(getattr(value, "__func__", value))
    if isinstance(value, Real):
        yield way, repr(float(value))
    elif id(value) not in seen and depth <= _DEEPEST:
        if callable(value):
            seen.add(id(value))
        parts = _parts(value)
        for place, part in enumerate(parts[:_MOST_NUMBERS]):
            # With the length in the way, no part of a list that grows can pass for a constant.
            yield from _numbers(part, f"{way}/{place}:{len(parts)}", seen, depth + 1)


def _parts(value: object) -> list[object]:
    if isinstance(value, np.ndarray):
        return list(value.flat[:_MOST_NUMBERS])
    if isinstance(value, Mapping):
        return list(value.values())
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, CodeType):
        return list(value.co_consts)
    if isinstance(value, FunctionType) and _is_the_users(value):
        names = _names_in(value.__code__)
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        globals_used = [value.__globals__[name] for name in names if name in value.__globals__]
        return [*value.__code__.co_consts, value.__defaults__, *cells, *globals_used]
    if isinstance(value, type):
        classes = filter(_is_the_users, value.__mro__)
        members = (item for one in classes for item in sorted(vars(one).items()))
        return [member for name, member in members if name not in _NOT_RULES]
    return []


def _names_in(code: CodeType) -> list[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for one in inner for name in _names_in(one))]


def _is_the_users(definition: type | FunctionType) -> bool:
    return (definition.__module__ or "").partition(".")[0] not in _LIBRARIES
