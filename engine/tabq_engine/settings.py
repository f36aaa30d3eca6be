"""How a run learns: each setting's type, what it may be, and where it applies.

settings.proto describes each one for users. The defaults here hold unless a world gives reason
for others.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeVar

from tabq_engine.errors import InvalidInput
from tabq_engine.learning.agent import DECAYS
from tabq_engine.learning.exploration import EXPLORATIONS
from tabq_engine.learning.learner import Learner
from tabq_engine.learning.learners import LEARNERS
from tabq_engine.wording import did_you_mean, quoted

Value = bool | int | float | str
Choices = Mapping[str, Value]  # some settings by name, such as those that a user gave
Type = TypeVar("Type")
_BIN_COUNTS = re.compile(r"[1-9][0-9]{0,5}(x[1-9][0-9]{0,5}){0,999}")
_FACTOR = re.compile(r"([0-9]*\.)?[0-9]+(e-[0-9]+)?")
OTHER_NAMES = {  # that books and courses use
    "alpha": "learning_rate",
    "lr": "learning_rate",
    "step_size": "learning_rate",
    "gamma": "discount",
    "discount_factor": "discount",
    "eps": "epsilon",
    "min_epsilon": "final_epsilon",
    "epsilon_min": "final_epsilon",
    "lambda": "trace_decay",
    "lam": "trace_decay",
    "n": "n_steps",
    "tau": "temperature",
}


def kind_of(choice: object) -> str:
    """A choice's name. A decay that is a number is a "factor" for each episode."""
    return "factor" if _FACTOR.fullmatch(str(choice)) else str(choice)


class Values(NamedTuple):
    """What a setting may be."""

    allows: Callable[[Any], bool]
    convert: Callable[[Any], Value]
    phrase: str = ""
    choices: Collection[str] = ()  # the names that it takes

    @property
    def description(self) -> str:
        return self.phrase or f"one of {', '.join(self.choices)}"


class Condition(NamedTuple):
    """Holds where any of some settings has one of some choices."""

    settings: tuple[str, ...]
    choices: Collection[str]

    def holds(self, settings: "Settings") -> bool:
        return any(kind_of(getattr(settings, name)) in self.choices for name in self.settings)

    @property
    def description(self) -> str:
        subject = self.settings[0] if len(self.settings) == 1 else "a decay"
        return f"{subject} is {' or '.join(self.choices)}"


class Setting(NamedTuple):
    """One setting's rules."""

    values: Values
    applies: Condition | None


def _number(low: float, high: float, phrase: str = "") -> Values:
    return Values(
        allows=lambda value: type(value) in (int, float) and low <= value <= high,
        convert=lambda value: float(value) + 0.0,  # which turns -0.0 into 0.0
        phrase=phrase or f"a number from {low:g} to {high:g}",
    )


def _whole(low: int, high: int = 10**15) -> Values:
    in_range = _number(low, high).allows
    return Values(
        allows=lambda value: in_range(value) and value % 1 == 0,
        convert=int,
        phrase=f"a whole number from {low:,} to {high:,}",
    )


def _one_of(names: Collection[str]) -> Values:
    return Values(lambda value: isinstance(value, str) and value in names, str, choices=names)


class _LearnersWith(Collection[str]):
    """The learners that declare a setting, including any that are added later."""

    def __init__(self, setting: str) -> None:
        self._setting = setting

    def __contains__(self, name: object) -> bool:
        return self._setting in LEARNERS[str(name)].settings

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, LEARNERS)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _of_learners(setting: str) -> Condition:
    return Condition(("algorithm",), _LearnersWith(setting))


def _with(name: str, *choices: str) -> Condition:
    return Condition((name,), choices)


def _setting(default: Type, values: Values, applies: Condition | None = None) -> Type:
    return field(default=default, metadata={"rules": Setting(values, applies)})


_SHARE = _number(0, 1)
_POSITIVE = _number(1e-100, 1e100, "a number above 0")
_FINITE = _number(-1e308, 1e308)
_FLAG = Values(lambda value: isinstance(value, bool), bool, "true or false")
_INITIAL_Q = Values(
    allows=lambda value: value == "random" or _FINITE.allows(value),
    convert=lambda value: value if value == "random" else _FINITE.convert(value),
    phrase='a finite number or "random"',
)
_BIN_COUNT = _whole(1, 1_000_000)
_BINS = Values(
    allows=lambda value: _BIN_COUNT.allows(value) or bool(_BIN_COUNTS.fullmatch(str(value))),
    convert=lambda value: value if "x" in str(value) else int(value),
    phrase="a whole number from 1 to 1,000,000, or one for each dimension, as in 6x6x12x12",
)
_NAMED_DECAYS, _CHANGING = DECAYS[:-1], DECAYS[1:]
_DECAY = Values(
    allows=lambda value: (
        value in _NAMED_DECAYS or (bool(_FACTOR.fullmatch(str(value))) and 0 < float(value) <= 1)
    ),
    convert=lambda value: value if value in _NAMED_DECAYS else str(float(value)),
    phrase=f"one of {', '.join(_NAMED_DECAYS)}, or a factor for each episode, above 0 and up to 1",
    choices=_NAMED_DECAYS,
)
_DECAY_SETTINGS = "learning_rate_decay", "epsilon_decay", "temperature_decay"
_HAS_AN_END = Condition(_DECAY_SETTINGS, ("linear", "exponential"))
_EPSILON_GREEDY = _with("exploration", "epsilon_greedy")
_SOFTMAX = _with("exploration", "softmax")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that fixes a run, besides its world and its seed.

    A setting that doesn't apply keeps its default. Whether one applies, and what a world makes of
    its default, depends only on those above it.
    """

    algorithm: str = _setting("q_learning", _one_of(LEARNERS))
    trace_decay: float = _setting(0.9, _SHARE, _of_learners("trace_decay"))
    planning_steps: int = _setting(10, _whole(0, 100_000), _of_learners("planning_steps"))
    n_steps: int = _setting(4, _whole(1, 10_000), _of_learners("n_steps"))
    average_rate: float = _setting(0.1, _POSITIVE, _of_learners("average_rate"))
    random_ties: bool = _setting(True, _FLAG, _of_learners("random_ties"))
    bins: int | str | None = _setting(None, _BINS)  # None where nothing is cut into bins
    discount: float = _setting(0.99, _SHARE)
    initial_q: float | str | None = _setting(None, _INITIAL_Q)  # None where a table is given

    episodes: int | None = _setting(None, _whole(1))
    until_optimal: bool = _setting(False, _FLAG)
    max_value_error: float | None = _setting(None, _POSITIVE)  # None where any values will do
    until_settled: bool | None = _setting(None, _FLAG)  # None where scores are exact
    steps: int | None = _setting(None, _whole(1))
    snapshot_every: int = _setting(0, _whole(0))

    learning_rate_decay: str = _setting("constant", _DECAY)
    learning_rate: float = _setting(1.0, _SHARE)
    final_learning_rate: float = _setting(0.0, _SHARE, _with("learning_rate_decay", *_CHANGING))

    exploration: str = _setting("epsilon_greedy", _one_of(EXPLORATIONS))
    exploring_starts: bool = _setting(False, _FLAG)
    epsilon_decay: str = _setting("constant", _DECAY, _EPSILON_GREEDY)
    epsilon: float = _setting(0.1, _SHARE, _EPSILON_GREEDY)
    final_epsilon: float = _setting(0.0, _SHARE, _with("epsilon_decay", *_CHANGING))
    temperature: float = _setting(1.0, _POSITIVE, _SOFTMAX)
    temperature_decay: str = _setting("constant", _DECAY, _SOFTMAX)
    final_temperature: float = _setting(0.01, _POSITIVE, _with("temperature_decay", *_CHANGING))
    ucb_weight: float = _setting(math.sqrt(2), _number(0, 1e100), _with("exploration", "ucb"))

    decay_episodes: int | None = _setting(None, _whole(1), _HAS_AN_END)  # None if it follows steps
    decay_steps: int | None = _setting(None, _whole(1), _HAS_AN_END)
    decay_rate: float = _setting(0.001, _POSITIVE, Condition(_DECAY_SETTINGS, ("rate",)))
    decay_visits: float = _setting(100.0, _POSITIVE, Condition(_DECAY_SETTINGS, ("visits",)))

    @property
    def learner(self) -> Learner:
        return LEARNERS[self.algorithm]

    @property
    def updates_per_step(self) -> int:
        """What a step costs, where one of Q-learning costs 1."""
        return self.learner.updates_per_step(self)

    @property
    def counts_visits(self) -> bool:
        return EXPLORATIONS[self.exploration].counts_visits or self.applies("decay_visits")

    def decay_of(self, name: str) -> tuple[str, float, float]:
        """The kind of decay, the start and the final value of a rate or a level of exploration."""
        start = getattr(self, name)
        if f"{name}_decay" not in SETTINGS:
            return "constant", start, start
        return getattr(self, f"{name}_decay"), start, getattr(self, f"final_{name}")

    def applies(self, name: str) -> bool:
        condition = SETTINGS[name].applies
        return condition is None or condition.holds(self)

    def to_choices(self) -> dict[str, Value]:
        """Those that apply and have a value: what is stored and shown."""
        return {
            name: value
            for name, value in vars(self).items()
            if value is not None and self.applies(name)
        }

    @classmethod
    def from_choices(cls, choices: Mapping[str, Any]) -> "Settings":
        return cls(**choices)


SETTINGS: dict[str, Setting] = {one.name: one.metadata["rules"] for one in fields(Settings)}


def bin_counts(bins: int | str) -> tuple[int, ...]:
    """The numbers in a value of the setting `bins`."""
    return tuple(map(int, str(bins).split("x")))


def check_name(name: str) -> None:
    if name not in SETTINGS:
        hint = did_you_mean(OTHER_NAMES.get(name, name), SETTINGS)
        raise InvalidInput(f"there is no setting {quoted(name)}{hint}")


def checked(name: str, value: object) -> Value:
    """The value in its setting's own type, if it is allowed."""
    check_name(name)
    values = SETTINGS[name].values
    if not values.allows(value):
        raise InvalidInput(f"{name} must be {values.description}, not {_shown(value)}")
    return values.convert(value)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return quoted(value) if isinstance(value, str) else str(value)
