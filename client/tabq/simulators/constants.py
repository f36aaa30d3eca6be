"""The numbers in a simulator's code and attributes.

Random play may never reach a goal, so a trace alone wouldn't show that its reward was edited.
"""

import dis
import zlib
from argparse import Namespace
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace

import numpy as np

from tabq.simulators.adapters import as_python
from tabq.simulators.modules import is_users_file

_LIBRARIES = ("abc", "builtins", "gym", "gymnasium", "numba", "numpy", "random", "scipy", "typing")
_MOST_ITEMS = 10_000  # of one array or collection
_MOST_NUMBERS = 200_000  # in all
_DEEPEST = 8
_NOT_RULES = {"__firstlineno__", "_np_random_seed", "metadata", "render"}

# Each number as text, after the path that leads to it: ("0/rewards/1 of 2", "-1.0").
Constants = set[tuple[str, str]]
Parts = Mapping[str, object]


def constants_of(code: list[object]) -> Constants:
    """Those in some functions or objects, in their classes, and in what these refer to."""
    found: Constants = set()
    seen: set[int] = set()
    for place, one in enumerate(code):
        parts = {**_parts(one), **_attributes(one)}
        found.update(islice(_numbers_in(parts, str(place), seen, 0), _MOST_NUMBERS))
    return found


def _numbers_in(parts: Parts, path: str, seen: set[int], depth: int) -> Iterator[tuple[str, str]]:
    for name, part in parts.items():
        if name in _NOT_RULES:
            continue
        value = as_python(part)
        if isinstance(value, Real):
            yield f"{path}/{name}", repr(float(value))
        elif id(value) not in seen and depth < _DEEPEST:
            if hasattr(value, "__dict__"):  # objects, classes and functions may refer to each other
                seen.add(id(value))
            yield from _numbers_in(_parts(value), f"{path}/{name}", seen, depth + 1)


def _parts(value: object) -> Parts:
    match value:
        case np.ndarray():
            items = _numbered(list(value.flat[:_MOST_ITEMS]))
            is_cut = value.size > _MOST_ITEMS and not value.dtype.hasobject
            return {"checksum": zlib.crc32(value.tobytes()), **items} if is_cut else items
        case Mapping():
            keys = sorted(value, key=_place_of_key)
            return {**_numbered([value[key] for key in keys]), "keys": keys}
        case tuple() | list():
            return _numbered(list(value))
        case set() | frozenset():
            return _numbered(
                sorted((one for one in value if isinstance(one, Real | tuple)), key=repr)
            )
        case CodeType():  # without its texts, so that a docstring or a message makes no difference
            return _numbered([one for one in value.co_consts if not isinstance(one, str | None)])
        case FunctionType() if _is_part_of_the_task(value):
            return _parts_of_function(value)
        case MethodType():
            return {"function": value.__func__, "self": value.__self__}
        case partial():
            return {"function": value.func, "arguments": value.args, **value.keywords}
        case property():
            return {"getter": value.fget}
        case staticmethod() | classmethod():
            return {"function": value.__func__}
        case type():
            classes = filter(_is_part_of_the_task, reversed(value.__mro__))
            return dict(item for one in classes for item in _members(one))
    return _attributes(value) if _may_hold_rules(value) else {}


def _place_of_key(key: object) -> str:
    """A dictionary that was made from a set of texts has another order in each process."""
    if isinstance(key, tuple):
        return ",".join(map(_place_of_key, key))
    return repr(key) if isinstance(key, Real | str) else ""


def _may_hold_rules(one: object) -> bool:
    """A configuration may, but a library's logger or window changes for reasons of its own."""
    module = type(one).__module__
    return (
        isinstance(one, SimpleNamespace | Namespace)
        or module == "__main__"
        or is_users_file(module)
    )


def _numbered(items: list[object]) -> Parts:
    """With the length in each name, no item of a list that grows can pass for a constant."""
    return {f"{place} of {len(items)}": item for place, item in enumerate(items[:_MOST_ITEMS])}


def _members(one: type) -> list[tuple[str, object]]:
    return [
        (f"{one.__name__}.{name}", member)
        for name, member in vars(one).items()
        if name not in _NOT_RULES
    ]


def _attributes(one: object) -> Parts:
    return {"class": type(one), **getattr(one, "__dict__", {})}


def _parts_of_function(function: FunctionType) -> Parts:
    code, instructions = function.__code__, _instructions(function.__code__)
    parts: dict[str, object] = {
        "code": code,
        "defaults": function.__defaults__,
        "keyword defaults": function.__kwdefaults__,
        "closure": [cell.cell_contents for cell in function.__closure__ or ()],
    }
    attributes = {one.argval for one in instructions if one.opname in ("LOAD_ATTR", "LOAD_METHOD")}
    for name in sorted({one.argval for one in instructions if one.opname == "LOAD_GLOBAL"}):
        value = parts[f"global {name}"] = function.__globals__.get(name)
        if isinstance(value, ModuleType):  # as in `config.PRIZE`
            parts |= _used_of_module(value, name, attributes)
    return parts


def _used_of_module(module: ModuleType, name: str, attributes: set[str]) -> dict[str, object]:
    """Its data that goes by one of these names and, if it is the user's own, its code too."""
    parts: dict[str, object] = {}
    for attribute in sorted(attributes & vars(module).keys()):
        value = vars(module)[attribute]
        if isinstance(value, ModuleType) and is_users_file(value.__name__):
            parts |= _used_of_module(value, f"{name}.{attribute}", attributes - {attribute})
        elif not callable(value) or is_users_file(module.__name__):
            parts[f"{name}.{attribute}"] = value
    return parts


def _instructions(code: CodeType) -> list[dis.Instruction]:
    """With those of the functions that are defined inside it."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*dis.get_instructions(code), *(one for part in inner for one in _instructions(part))]


def _is_part_of_the_task(definition: type | FunctionType) -> bool:
    return (definition.__module__ or "").partition(".")[0] not in _LIBRARIES
