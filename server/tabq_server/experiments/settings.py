"""The settings: what each may be, where it applies, and what it is when nobody says."""

import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from tabq_engine.environments.finite_model import Problem
from tabq_engine.errors import InvalidInput
from tabq_engine.learning.agent import DECAYS
from tabq_engine.learning.exploration import EXPLORATIONS
from tabq_engine.learning.rules import RULES
from tabq_engine.records import Settings
from tabq_engine.wording import did_you_mean, quoted
from tabq_server.experiments import defaults


class Values(NamedTuple):
    description: str
    allows: Callable[[Any], bool]
    convert: Callable[[Any], Any]


class Where(NamedTuple):
    description: str
    holds: Callable[[Settings], bool]


class Setting(NamedTuple):
    values: Values
    default: Any = None  # a value, or a function of the problem and the settings above it
    where: Where = Where("", lambda _: True)


def _number(low: float, high: float, description: str = "") -> Values:
    return Values(
        description or f"a number from {low:g} to {high:g}",
        lambda value: type(value) in (int, float) and low <= value <= high,
        lambda value: float(value) + 0.0,
    )


def _whole(low: int, high: int = 10**15) -> Values:
    number = _number(low, high)
    description = f"a whole number from {low:,} to {high:,}"
    return Values(description, lambda value: number.allows(value) and value % 1 == 0, int)


def _one_of(names: Collection[str]) -> Values:
    return Values(f"one of {', '.join(names)}", lambda value: value in list(names), str)


def _with(name: str, *choices: str) -> Where:
    return Where(f"{name} is {' or '.join(choices)}", lambda known: known.get(name) in choices)


def _any_decay(*kinds: str) -> Where:
    names = "learning_rate_decay", "epsilon_decay", "temperature_decay"
    return Where(
        f"a decay is {' or '.join(kinds)}", lambda known: any(known.get(n) in kinds for n in names)
    )


_SHARE, _POSITIVE = _number(0, 1), _number(1e-100, 1e100, "a number above 0")
_FINITE = _number(-1e308, 1e308)
_FLAG = Values("true or false", lambda value: isinstance(value, bool), bool)
_INITIAL_Q = Values(
    'a finite number or "random"',
    lambda value: value == "random" or _FINITE.allows(value),
    lambda value: value if value == "random" else _FINITE.convert(value),
)
_EPSILON_GREEDY, _SOFTMAX = _with("exploration", "epsilon_greedy"), _with("exploration", "softmax")

SETTINGS = {
    "algorithm": Setting(_one_of(RULES), "q_learning"),
    "trace_decay": Setting(_SHARE, 0.9, _with("algorithm", "q_lambda", "sarsa_lambda")),
    "planning_steps": Setting(_whole(0, 100_000), 10, _with("algorithm", "dyna_q")),
    "discount": Setting(_SHARE, defaults.discount),
    "initial_q": Setting(_INITIAL_Q, defaults.initial_q),
    "episodes": Setting(_whole(1)),
    "until_optimal": Setting(_FLAG, defaults.has_no_budget),
    "steps": Setting(_whole(1), defaults.steps),
    "snapshot_every": Setting(_whole(0), 0),
    "learning_rate_decay": Setting(_one_of(DECAYS), defaults.learning_rate_decay),
    "learning_rate": Setting(_SHARE, 1.0),
    "final_learning_rate": Setting(
        _SHARE, defaults.final("learning_rate"), _with("learning_rate_decay", *DECAYS[1:])
    ),
    "exploration": Setting(_one_of(EXPLORATIONS), "epsilon_greedy"),
    "exploring_starts": Setting(_FLAG, False),
    "epsilon_decay": Setting(_one_of(DECAYS), defaults.epsilon_decay, _EPSILON_GREEDY),
    "epsilon": Setting(_SHARE, defaults.epsilon, _EPSILON_GREEDY),
    "final_epsilon": Setting(
        _SHARE, defaults.final("epsilon"), _with("epsilon_decay", *DECAYS[1:])
    ),
    "temperature": Setting(_POSITIVE, 1.0, _SOFTMAX),
    "temperature_decay": Setting(_one_of(DECAYS), "constant", _SOFTMAX),
    "final_temperature": Setting(
        _POSITIVE, defaults.final("temperature"), _with("temperature_decay", *DECAYS[1:])
    ),
    "ucb_weight": Setting(_number(0, 1e100), math.sqrt(2), _with("exploration", "ucb")),
    "decay_episodes": Setting(
        _whole(1), defaults.decay_episodes, _any_decay("linear", "exponential")
    ),
    "decay_visits": Setting(_POSITIVE, defaults.decay_visits, _any_decay("visits")),
}


def checked(name: str, value: Any) -> Any:
    """The value in its setting's own type, if it is allowed."""
    if name not in SETTINGS:
        raise InvalidInput(f"there is no setting {quoted(name)}{did_you_mean(name, SETTINGS)}")
    values = SETTINGS[name].values
    if not values.allows(value):
        shown = (
            f"{value:g}" if type(value) is float else quoted(value) if type(value) is str else value
        )
        raise InvalidInput(f"{name} must be {values.description}, not {shown}")
    return values.convert(value)


def resolved(problem: Problem, chosen: Settings) -> dict[str, Any]:
    """Every setting that applies: as chosen, or else its default."""
    known = dict(chosen)
    for name, (_, default, where) in SETTINGS.items():
        if not where.holds(known):
            known.pop(name, None)
        elif name not in known:
            value = default(problem, known) if callable(default) else default
            known |= {} if value is None else {name: value}
    for name in ("learning_rate", "epsilon"):
        if known.get(f"{name}_decay") == "exponential" and not known[name] * known[f"final_{name}"]:
            raise InvalidInput(f"an exponential decay needs {name} and final_{name} above 0")
    return known
