"""What a request says, what is suggested and the defaults, as the settings of an experiment."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from tabq_engine.environments.finite_model import Problem
from tabq_engine.errors import InvalidInput
from tabq_engine.graph import steps_to_ending
from tabq_engine.learning.learners import position_of
from tabq_engine.mdp import ENDS
from tabq_engine.records import Origin, Settings
from tabq_server import limits
from tabq_server.experiments.settings import SETTINGS, checked, resolved

_BUDGET = {"episodes", "steps", "until_optimal"}
_DERIVED_TOGETHER = (
    _BUDGET,
    {"learning_rate", "learning_rate_decay", "final_learning_rate"},
    {"epsilon", "epsilon_decay", "final_epsilon"},
)
_ROW_BYTES = 64


def expand(
    problem: Problem, given: Settings, sweep: Mapping[str, Sequence[Any]], suggested: Settings
) -> list[dict[str, Any]]:
    """One resolved setting for each combination that differs from the others."""
    choices = {name: [checked(name, value)] for name, value in given.items()}
    for name, values in sorted(sweep.items()):
        if name in given or not values:
            raise InvalidInput(f"give {name} once, as a value or as a list of one or more")
        choices[name] = list(dict.fromkeys(checked(name, value) for value in values))
    combinations = math.prod(map(len, choices.values()))
    limits.SETTINGS.check(min(combinations, 10**18), "sweep fewer values")

    shared = _still_suggested(suggested, choices)
    if combinations > 1:
        shared["until_optimal"] = False  # rows can be compared only on one budget
    picks = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    rows = [resolved(problem, shared | pick) for pick in picks]
    # Where a default depends on the algorithm, it would pass for a difference between algorithms.
    for name in ("learning_rate_decay", "epsilon_decay"):
        if name not in choices and len({row[name] for row in rows if name in row}) > 1:
            shared[name] = "visits"
            rows = [resolved(problem, shared | pick) for pick in picks]
    for name in choices:
        if not any(name in row for row in rows):
            where = SETTINGS[name].where.description
            raise InvalidInput(f"{name} applies only where {where}; choose that, or leave it out")
    return list({tuple(sorted(row.items())): row for row in rows}.values())


def _still_suggested(suggested: Settings, choices: Mapping[str, list[Any]]) -> dict[str, Any]:
    """Without the suggestions that would change the meaning of what the user chose."""
    overruled = {f"{name}_decay" for name in choices}
    overruled |= {f"final_{name.removesuffix('_decay')}" for name in choices}
    if choices.keys() & {"episodes", "steps"} or choices.get("until_optimal") == [True]:
        overruled |= _BUDGET
    return {name: value for name, value in suggested.items() if name not in overruled}


def inheritance(problem: Problem, settings: Settings) -> dict[str, Any]:
    """A run's settings without the mere defaults, which may not suit a run that continues it."""
    usual = resolved(problem, {name: settings[name] for name in ("algorithm", "discount")})
    derived = {
        name
        for group in _DERIVED_TOGETHER
        if all(settings.get(name) == usual.get(name) for name in group)
        for name in group
    }
    return {name: value for name, value in settings.items() if name not in derived}


def check_still_learning(rows: Sequence[Settings], origin: Origin) -> None:
    episodes, steps, _ = position_of(origin)
    for row in rows:
        by_steps = "decay_episodes" not in row and steps >= row.get("steps", math.inf)
        is_over = by_steps or episodes >= row.get("decay_episodes", math.inf)
        if row["learning_rate_decay"] == "linear" and is_over and not row["final_learning_rate"]:
            raise InvalidInput(
                "that run's learning rate has decayed to 0, so it would learn nothing more; "
                "give learning_rate"
            )


def swept_names(rows: Sequence[Settings], asked: Mapping[str, object]) -> list[str]:
    return [n for n in SETTINGS if n in asked and len({row.get(n) for row in rows}) > 1]


def check_size(problem: Problem, rows: Sequence[Settings], seeds: int) -> None:
    limits.RUNS.check(len(rows) * seeds, "ask for fewer runs or settings")
    mdp, tables = problem.mdp, 2 * len(rows)
    if periodic := [row for row in rows if row["snapshot_every"]]:
        shortest = min(int(steps_to_ending(mdp, ENDS)[mdp.start > 0].min()), mdp.max_steps)
        for row in periodic:
            episode_steps = 1 if row["exploring_starts"] else shortest
            most = min(row.get("episodes", math.inf), row.get("steps", math.inf) / episode_steps)
            tables += most // row["snapshot_every"]
    limits.SNAPSHOT_BYTES.check(
        tables * seeds * (8 * mdp.n_states * mdp.n_actions + _ROW_BYTES),
        "give a number of episodes, fewer runs or a larger snapshot_every",
    )
