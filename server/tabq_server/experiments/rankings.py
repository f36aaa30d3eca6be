"""The settings of some experiments, ranked by one measure and compared with the first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.mdp import Floats
from tabq_engine.scoring.score import ten_digits
from tabq_engine.settings import Choices
from tabq_engine.turns import give_way, in_pieces
from tabq_server.experiments.comparisons import Comparison, Sample, compare

Columns = dict[str, NDArray[Any]]  # of runs, by the names of their fields; NaN where unknown


class Measure(NamedTuple):
    """What rows can be ranked by."""

    column: str
    beats: str  # how a verdict says that one row is better than another
    is_time_to_optimal: bool = False  # then less is better, and only an optimal run has arrived


MEASURES = {
    "total_reward": Measure("total_reward", "earns more than"),
    "training_reward": Measure("training_reward", "earns more while training than"),
    "steps": Measure("steps", "becomes optimal sooner than", is_time_to_optimal=True),
}


@dataclass
class Group:
    """One setting's runs that have ended, in order of seed: a row of a summary."""

    experiment_id: int
    settings: Choices
    ended: Columns
    measure: Measure
    comparison: Comparison | None = None  # with the first row, if both have results
    is_beaten: bool = False

    def __post_init__(self) -> None:
        scored = ~np.isnan(self.ended["total_reward"])
        self.succeeded = {name: column[scored] for name, column in self.ended.items()}
        self.failed_count = int((~scored).sum())
        self.values = _known(self.succeeded[self.measure.column])

    def mean(self, column: str) -> float | None:
        """Over the runs that succeeded."""
        values = _known(self.succeeded[column])
        return ten_digits(values.mean()) if len(values) else None

    @property
    def sample(self) -> Sample:
        values = self.ended[self.measure.column]
        has_result = ~np.isnan(values) & ~np.isnan(self.ended["total_reward"])
        if self.measure.is_time_to_optimal:
            values, has_result = -values, self.ended["optimal"] == 1
        return Sample(self.ended["seed"], np.where(has_result, values, -np.inf))

    @property
    def standing(self) -> tuple[float, ...]:
        """Lower is better. A run that stops at its cap hasn't shown how long it would need."""
        mean = self.mean(self.measure.column)
        if mean is None:
            return (np.inf,)
        if self.measure.is_time_to_optimal:
            return -(self.mean("optimal") or 0.0), mean
        return (-mean,)


def pooled(groups: Sequence[Group]) -> list[Group]:
    """Groups with the same settings as one, so that a later experiment can add seeds to a row."""
    by_settings: dict[object, list[Group]] = defaultdict(list)
    for group in groups:
        by_settings[frozenset(group.settings.items())].append(group)
    return [_merged(alike) for alike in in_pieces(by_settings.values(), 100)]


def _merged(alike: list[Group]) -> Group:
    """A seed that was trained twice is the same run twice, so it counts once."""
    first, *others = alike
    if not others:
        return first
    ended = {name: np.concatenate([group.ended[name] for group in alike]) for name in first.ended}
    _, kept = np.unique(ended["seed"], return_index=True)
    return replace(first, ended={name: column[kept] for name, column in ended.items()})


def ranked(groups: Sequence[Group], shares_an_error: bool) -> list[Group]:
    """The best first, and each of the others compared with it.

    With `shares_an_error`, as on a log, every seed's score has the same error of estimation. More
    seeds don't shrink that, so a row within its margin is never beaten.
    """
    in_order = sorted(groups, key=_standing)
    with_results = [group for group in in_order if len(group.values)]
    first = in_order[0]
    first_sample = first.sample
    for group in in_pieces(with_results[1:], 10):
        group.comparison = compare(group.sample, first_sample, len(with_results))
        is_in_doubt = shares_an_error and _within_margin(first, group)
        group.is_beaten = group.comparison.is_beaten and not is_in_doubt
    return in_order


def _standing(group: Group) -> tuple[float, ...]:
    give_way()
    return group.standing


def _within_margin(first: Group, other: Group) -> bool:
    margin = max(first.mean("margin") or 0.0, other.mean("margin") or 0.0)
    return bool(first.values.mean() - other.values.mean() <= margin)


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]
