"""States and actions as the text that names them on the wire."""

from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from tabq_proto.labels import label_type


def label(value: object) -> str:
    """3 as "3", and (14, 10, False) as "(14,10,0)", whether Python's or NumPy's."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        return value
    if isinstance(value, tuple | list):
        return f"({','.join(map(label, value))})"
    if isinstance(value, Integral) or (isinstance(value, Real) and value % 1 == 0):
        return str(int(value))  # type: ignore[call-overload]
    if isinstance(value, Set):  # whose order varies from process to process
        return f"{{{','.join(sorted(map(label, value)))}}}"
    if isinstance(value, Mapping):
        return label({(key, label(inner)) for key, inner in value.items()})
    if is_dataclass(value):  # whose repr may show a set
        shown = (field.name for field in fields(value) if field.repr)
        parts = (f"{name}={label(getattr(value, name))}" for name in shown)
        return f"{type(value).__name__}({','.join(parts)})"
    return str(value)


def numbering(values: Iterable[Hashable]) -> tuple[list[str], dict[Hashable, int]]:
    """The values' labels, whole numbers in order and others as they come, and each one's index."""
    labels = {value: label(value) for value in dict.fromkeys(values)}
    names = list(dict.fromkeys(labels.values()))
    if all(name.removeprefix("-").isdecimal() for name in names):
        names.sort(key=int)
    index = {name: position for position, name in enumerate(names)}
    return names, {value: index[name] for value, name in labels.items()}


def from_labels(labels: list[str], as_text: bool = False) -> list[Any]:
    """Whole numbers and tuples of them as such, if all the labels are; otherwise as text.

    `as_text` is for some of a world's labels, where others of them are text.
    """
    kind = str if as_text else label_type(labels)
    if kind is int:
        return list(map(int, labels))
    if kind is tuple:
        return [tuple(map(int, text[1:-1].split(","))) for text in labels]
    return labels
