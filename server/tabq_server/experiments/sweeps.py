"""What a request chooses, what is suggested and the defaults, as the settings of an experiment."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from tabq_engine.environments.environment import Environment
from tabq_engine.errors import InvalidInput
from tabq_engine.settings import SETTINGS, Choices, Settings, Value, checked
from tabq_engine.simulators.hosted import MOST_VALUES
from tabq_engine.simulators.simulation import Simulation
from tabq_engine.turns import in_pieces
from tabq_server import limits
from tabq_server.experiments import snapshots
from tabq_server.experiments.defaults import defaults_for, resolve

BUDGET_SETTINGS = {"episodes", "steps", "until_optimal", "max_value_error", "until_settled"}
_DECAY_LENGTHS = {"decay_episodes", "decay_steps"}

Alternatives = Mapping[str, Sequence[Value]]  # one or more values for each of some settings


class SweepRow(NamedTuple):
    """One combination of a sweep."""

    settings: Settings
    chosen: Choices  # those of the settings that the user gave


def alternatives(
    given: Mapping[str, object], sweep: Mapping[str, Sequence[object]]
) -> Alternatives:
    """A request's single values and lists of values, checked."""
    found = {name: [checked(name, value)] for name, value in given.items()}
    for name, values in sorted(sweep.items()):
        if name in given or not values:
            raise InvalidInput(f"give {name} once, as a value or as a list of one or more")
        found[name] = list(dict.fromkeys(checked(name, value) for value in in_pieces(values)))
    combinations = math.prod(map(len, found.values()))
    limits.SETTINGS.check(min(combinations, 10**18), "sweep fewer values")
    return found


def expand(environment: Environment, asked: Alternatives, suggested: Choices) -> list[SweepRow]:
    """A row for each combination that differs from the others."""
    combinations = _combinations(asked)
    shared = still_suggested(suggested, asked)
    if len(combinations) > 1:
        # Rows can be compared only on one budget, unless the user has said when to stop.
        shared |= {"until_optimal": "max_value_error" in asked, "until_settled": False}
    else:
        tried = defaults_for(environment, shared | combinations[0]).alternatives()
        combinations = _combinations({**asked, **tried})

    def resolve_all() -> list[Settings]:
        among_learners = len(asked.get("algorithm", ())) > 1
        return [
            resolve(environment, shared | chosen, among_learners)
            for chosen in in_pieces(combinations, 50)
        ]

    rows = resolve_all()
    if any(row.learner.long_returns for row in rows):
        shared = {**defaults_for(environment, {}).for_long_returns(), **shared}
        rows = resolve_all()
    # Where a default depends on the algorithm, it would pass for a difference between algorithms.
    for name in ("learning_rate_decay", "epsilon_decay"):
        decays = {getattr(row, name) for row in rows if row.applies(name)}
        if name not in asked and len(decays) > 1:
            shared[name] = "visits"
            rows = resolve_all()

    for name in asked:
        condition = SETTINGS[name].applies
        if condition and not any(map(condition.holds, rows)):
            raise InvalidInput(
                f"{name} applies only where {condition.description}; choose that, or leave it out"
            )
    return [
        SweepRow(settings, {name: chosen[name] for name in chosen if settings.applies(name)})
        for settings, chosen in dict(zip(rows, combinations, strict=True)).items()
    ]


def _combinations(lists: Alternatives) -> list[dict[str, Value]]:
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def fitted(environment: Environment, suggested: Choices, asked: Alternatives) -> Choices:
    """A world's suggestions, for the largest budget that is asked for."""
    budget = {name: max(asked[name]) for name in ("episodes", "steps") if name in asked}
    return defaults_for(environment, budget).fitted(suggested)


def still_suggested(suggested: Choices, asked: Alternatives) -> dict[str, Value]:
    """Without the suggestions that would change the meaning of what the user asks for."""
    overruled = {f"{name}_decay" for name in asked}
    overruled |= {f"final_{name.removesuffix('_decay')}" for name in asked}
    if asked.keys() & _DECAY_LENGTHS:
        overruled |= _DECAY_LENGTHS
    stops_itself = [True] in (asked.get("until_optimal"), asked.get("until_settled"))
    if stops_itself or asked.keys() & {"episodes", "steps"}:
        overruled |= BUDGET_SETTINGS
    return {name: value for name, value in suggested.items() if name not in overruled}


def swept_names(rows: Sequence[SweepRow]) -> list[str]:
    """The settings for which the rows were given different values."""
    return [name for name in SETTINGS if len({row.chosen.get(name) for row in rows} - {None}) > 1]


def check_size(environment: Environment, rows: Sequence[SweepRow], seeds: int) -> None:
    limits.RUNS.check(len(rows) * seeds, "ask for fewer runs or settings")
    snapshot_bytes = 0.0
    for settings, _ in in_pieces(rows, 50):
        shaped = environment.with_settings(settings)
        check_table_size(shaped)
        snapshot_bytes += snapshots.most_bytes(shaped, settings)
    limits.SNAPSHOT_BYTES.check(
        snapshot_bytes * seeds, "give a number of episodes, fewer runs or a larger snapshot_every"
    )


def check_table_size(shaped: Environment) -> None:
    """`shaped` is an environment with its settings, and so with its bins."""
    limit = MOST_VALUES if shaped.holds_a_run else limits.TABLE_VALUES
    limit.check(min(shaped.n_states * shaped.n_actions, 10**18), "give fewer bins")
    if isinstance(shaped, Simulation):
        limits.BINS.check(
            sum(axis.bins for axis in shaped.axes if not axis.whole), "give fewer bins"
        )
