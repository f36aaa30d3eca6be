"""The options of a world, checked and put into its spec."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from numbers import Real
from typing import Any, NamedTuple, TypedDict

import numpy as np

from tabq.labels import label
from tabq_engine.errors import InvalidInput
from tabq_proto.v1.worlds_pb2 import Symbol, WorldSpec

StateLike = str | int | tuple[object, ...]
Meaning = str | float | Mapping[str, object]  # of a symbol: "open:-5", a reward, or Symbol's fields

_LARGEST_INT32 = 2**31 - 1


class WorldOptions(TypedDict, total=False):
    """What `create_world` takes besides a source. None is the same as leaving an option out."""

    name: str | None
    start: StateLike | Sequence[StateLike] | Mapping[Any, float] | None  # a cell is (row, column)
    start_weights: Sequence[float] | str | None  # for a list of starts: [9, 1] or "9,1"
    goal: StateLike | Sequence[StateLike] | None
    endings: StateLike | Sequence[StateLike] | None
    max_steps: int | None
    horizon: int | None  # a deadline that the policy can see
    size: int | None  # of the forest preset
    slip: float | None
    step_reward: float | None
    goal_reward: float | None
    wall_reward: float | None
    pit_reward: float | None
    cliff_reward: float | None
    wind: Sequence[int] | str | None  # [0, 0, 1] or "0,0,1"
    legend: Mapping[str, Meaning] | Sequence[str] | None  # {"~": "open:-5"} or ["~=open:-5"]
    # {"time": "date", "state": ["age", "plan"]} or ["time=date", "state=age+plan"]
    columns: Mapping[str, str | Sequence[str] | None] | Sequence[str] | None
    caution: float | None  # 0 takes a log at face value
    samples: int | None  # make a log of this many random steps in an environment
    sample_seed: int | None
    bounds: Sequence[tuple[float, float]] | str | None  # [(-1, 1), (0, 5)] or "-1,1,0,5"


class Sampling(NamedTuple):
    """The options that the client applies itself; None where the user gave none."""

    samples: int | None = None
    sample_seed: int | None = None


def options_spec(options: Mapping[str, object]) -> WorldSpec:
    """A spec with these options and no source yet."""
    check_known(options)
    spec = WorldSpec()
    for option, value in options.items():
        if option == "legend":
            spec.MergeFrom(_legend(value))
        elif option == "start" and isinstance(value, Mapping):
            spec.MergeFrom(WorldSpec(start=_states(value), start_weights=_weights(value.values())))
        else:
            spec.MergeFrom(WorldSpec(**{option: _field(option, value)}))  # type: ignore[arg-type]
    return spec


def check_known(options: Iterable[str]) -> None:
    """Refuse a keyword that is no option of any world."""
    known = list(WorldOptions.__annotations__)
    for option in options:
        if option not in known:
            nearest = get_close_matches(option, known, n=1)
            hint = f"use {nearest[0]}" if nearest else f"a world's options are {', '.join(known)}"
            raise InvalidInput(f'"{option}" is an unknown keyword; {hint}')


def whole_number(option: str, value: object, least: int = -_LARGEST_INT32) -> int:
    """The value, if it is whole and fits a field of 32 bits."""
    number = _number(option, value)
    if not (number.is_integer() and least <= number <= _LARGEST_INT32):
        raise InvalidInput(
            f"{option} must be a whole number from {least:,} to {_LARGEST_INT32:,}, not {value}"
        )
    return int(number)


def _field(
    option: str, value: object
) -> str | float | list[str] | list[int] | list[float] | dict[str, str]:
    """The option's value as the spec's field of the same name takes it."""
    match option:
        case "name":
            if not isinstance(value, str):
                raise InvalidInput(f"name must be text, not {value!r:.80}")
            return value
        case "start" | "goal" | "endings":
            return _states(value)
        case "start_weights":
            return _weights(value)
        case "max_steps" | "horizon" | "size":
            return whole_number(option, value, least=1)
        case "bounds":
            return _bounds(value)
        case "columns":
            return _columns(value)
        case "wind":
            return _wind(value)
    return _number(option, value)


def _number(option: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InvalidInput(f"{option} must be a number, not {value!r:.80}")
    try:
        return float(value)
    except OverflowError:
        raise InvalidInput(f"{option} is too large") from None


def _states(value: object) -> list[str]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, str | tuple) or not isinstance(value, Iterable):
        return [label(value)]
    return [label(state) for state in value]


def _bounds(value: object) -> list[float]:
    with suppress(TypeError, ValueError):
        numbers = value.replace(",", " ").split() if isinstance(value, str) else value
        if isinstance(numbers, list):  # a QTable's bounds have None for whole numbers
            numbers = [pair for pair in numbers if pair is not None]
        return [float(bound) for bound in np.asarray(numbers, np.float64).reshape(-1, 2).flat]
    raise InvalidInput(
        "bounds must be a low and a high for each real dimension, such as [(-1, 1), (0, 5)] or "
        f"-1,1,0,5, not {value!r:.80}"
    )


def _weights(value: object) -> list[float]:
    if isinstance(value, str):
        with suppress(ValueError):
            return [float(word) for word in value.split(",")]
    elif isinstance(value, Iterable):
        return [_number("a start's weight", weight) for weight in value]
    raise InvalidInput(f"start_weights must be numbers, such as 9,1, not {value!r:.80}")


def _wind(value: object) -> list[int]:
    with suppress(TypeError, ValueError):
        if isinstance(value, str):
            return [whole_number("wind", int(word)) for word in value.replace(",", " ").split()]
        if isinstance(value, Iterable):
            return [whole_number("wind", strength) for strength in value]
    raise InvalidInput(
        f"wind must be one whole number for each column, such as 0,0,1, not {value!r:.80}"
    )


def _columns(value: object) -> dict[str, str]:
    """Titles by role. None, or an empty title, says that no column has the role."""
    if isinstance(value, Mapping):
        return {str(role): _title(title) for role, title in value.items()}
    entries = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(entry, str) and "=" in entry for entry in entries):
        raise InvalidInput(
            "columns must give a title for each role, such as episode=customer or "
            f"{{'episode': 'customer'}}, not {value!r:.80}"
        )
    split = (str(entry).partition("=") for entry in entries)
    return {role.strip(): title.strip() for role, _, title in split}


def _title(value: object) -> str:
    """Several titles, for columns that make one state between them, travel joined by +."""
    if isinstance(value, list | tuple):
        return "+".join(map(str, value))
    return "" if value is None else str(value)


def _legend(value: object) -> WorldSpec:
    """Meanings written as text go to the server as they are, since it holds their grammar."""
    with suppress(TypeError, ValueError):
        if isinstance(value, str):
            return WorldSpec(legend_text=[value])
        if isinstance(value, Mapping):
            return _legend_by_symbol(value)
        if isinstance(value, Iterable):
            return WorldSpec(legend_text=value)
    raise InvalidInput(
        "legend must give each symbol as KIND[:REWARD[:ending|continuing]], such as "
        f"~=open:-5 or {{'~': 'open:-5'}}, not {value!r:.80}"
    )


def _legend_by_symbol(meanings: Mapping[object, object]) -> WorldSpec:
    spec = WorldSpec()
    for symbol, meaning in meanings.items():
        if isinstance(meaning, str):
            spec.legend_text.append(f"{symbol}={meaning}")
        elif isinstance(meaning, Mapping):
            spec.legend[str(symbol)].CopyFrom(Symbol(**meaning))
        else:
            spec.legend[str(symbol)].reward = _number("legend", meaning)
    return spec
