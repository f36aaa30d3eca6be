"""Settings as Python gives them, and as a request carries them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, TypeAlias, TypedDict, TypeVar

import numpy as np
from google.protobuf.struct_pb2 import ListValue, Value

from tabq.connection import message_of
from tabq_engine.errors import InvalidInput
from tabq_proto.v1 import settings_pb2

One = TypeVar("One")
Swept: TypeAlias = One | Sequence[One] | None
NAMES = [field.name for field in settings_pb2.Settings.DESCRIPTOR.fields]
_DECAYS = {"learning_rate_decay", "epsilon_decay", "temperature_decay"}


class SettingOptions(TypedDict, total=False):
    """For type checkers; settings.proto says what each means. A list makes a sweep."""

    algorithm: Swept[str]
    learning_rate: Swept[float]
    discount: Swept[float]
    epsilon: Swept[float]
    episodes: Swept[int]
    steps: Swept[int]
    until_optimal: Swept[bool]
    max_value_error: Swept[float]
    initial_q: Swept[float | str]
    snapshot_every: Swept[int]
    exploration: Swept[str]
    temperature: Swept[float]
    ucb_weight: Swept[float]
    exploring_starts: Swept[bool]
    trace_decay: Swept[float]
    planning_steps: Swept[int]
    n_steps: Swept[int]
    average_rate: Swept[float]
    random_ties: Swept[bool]
    learning_rate_decay: Swept[str | float]
    final_learning_rate: Swept[float]
    epsilon_decay: Swept[str | float]
    final_epsilon: Swept[float]
    temperature_decay: Swept[str | float]
    final_temperature: Swept[float]
    decay_episodes: Swept[int]
    decay_steps: Swept[int]
    decay_rate: Swept[float]
    decay_visits: Swept[float]
    bins: Swept[int | tuple[int, ...]]  # a tuple gives each real dimension's
    until_settled: Swept[bool]


class Settings(dict[str, Any]):
    """Settings by name, read as `settings["epsilon"]` or as `settings.epsilon`.

    A setting that doesn't apply is missing from the dictionary, and None as an attribute.
    `Client.list_settings` says what each means.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__({name: as_given(name, value) for name, value in values.items()})

    def copy(self) -> "Settings":
        """The same settings, as an object of their own."""
        copied = Settings.__new__(Settings)  # the values have been converted already
        copied.update(self)
        return copied

    def __getattr__(self, name: str) -> Any:
        if name in NAMES:
            return self.get(name)
        raise AttributeError(name)


def as_given(name: str, value: Any) -> Any:
    """A setting's value as `train` takes it, where a message carries it in another form."""
    if name == "bins" and value:
        return tuple(map(int, value.split("x"))) if isinstance(value, str) else int(value)
    if name in _DECAYS:
        with suppress(ValueError):
            return float(value)
    return value


def settings_and_sweep(
    given: Mapping[str, object],
) -> tuple[settings_pb2.Settings, dict[str, ListValue]]:
    """The settings that were given one value, and those that were given several."""
    single: dict[str, object] = {}
    sweep = {}
    for name, value in given.items():
        if name not in NAMES:
            from tabq_engine.settings import check_name  # which loads much of the engine

            check_name(name)
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if name == "bins":
            value = _bins_as_text(value)
        if isinstance(value, Iterable) and not isinstance(value, str):
            sweep[name] = ListValue(values=[_value(name, one) for one in value])
        elif name in _DECAYS and isinstance(value, Real):
            single[name] = str(value)  # a factor, which travels as text
        elif value is not None:
            single[name] = (
                _value(name, value) if name in ("initial_q", "bins") else whole_if_possible(value)
            )
    return message_of(settings_pb2.Settings, single), sweep


def _bins_as_text(value: object) -> object:
    """A tuple is one value, which travels as text such as 6x6x12x12."""
    if isinstance(value, tuple):
        return "x".join(str(whole_if_possible(count)) for count in value)
    return list(map(_bins_as_text, value)) if isinstance(value, list) else value


def whole_if_possible(value: object) -> object:
    """A float that is a whole number as an int, so that steps=1e6 fits an integer field."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value


def _value(name: str, value: object) -> Value:
    if isinstance(value, bool | np.bool_):
        return Value(bool_value=bool(value))
    if isinstance(value, str):
        return Value(string_value=value)
    if isinstance(value, Real):
        return Value(number_value=float(value))
    hint = "; to start from a table, use from_table" if name == "initial_q" else ""
    raise InvalidInput(f"{name} takes a value or a flat list of values{hint}")
