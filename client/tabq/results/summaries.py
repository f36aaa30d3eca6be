"""The settings of one or more experiments, compared."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from tabq.display import text
from tabq.results.exports import data_frame, save_csv
from tabq.settings import Settings
from tabq_proto import spreadsheets
from tabq_proto.arrays import to_array
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import runs_pb2

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, kw_only=True)
class Band:
    """A curve's mean over runs with its 95% interval, as far as the longest run got.

    Attributes:
        episodes: The episode of each point. Empty in a curve over steps.
        steps: In a curve over steps, the steps trained at each point.
        mean: The mean at each point.
        low: The interval's low end.
        high: The interval's high end.
        run_count: How many runs it rests on: the first thousand at most.
        run_counts: How many runs each point rests on. With one, its interval has no width.
        point_size: How many episodes or steps each point is the mean of; 1 if points aren't means.
    """

    episodes: NDArray[np.int64]
    steps: NDArray[np.int64]
    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    run_count: int
    run_counts: NDArray[np.int64]
    point_size: int

    @property
    def over(self) -> str:
        """What it runs over: "episodes" or "steps"."""
        return "steps" if len(self.steps) else "episodes"

    @classmethod
    def from_message(cls, message: runs_pb2.Band) -> Self:
        """Convert the service's message."""
        return cls(
            episodes=to_array(message.episodes, np.int64),
            steps=to_array(message.steps, np.int64),
            mean=to_array(message.mean, np.float64),
            low=to_array(message.low, np.float64),
            high=to_array(message.high, np.float64),
            run_count=message.run_count,
            run_counts=to_array(message.run_counts, np.int64),
            point_size=message.point_size,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class SummaryRow:
    """The runs of one setting. The statistics are of those that succeeded, and None if none did.

    Those from `mean` to `best_run` are of what the summary is ranked by.

    Attributes:
        settings: The setting.
        experiment: The id of its experiment, or of the first one if several have its settings.
        succeeded_count: How many runs succeeded.
        failed_count: How many runs failed. In the test, a run that failed loses its seed.
        mean: The mean.
        low: The low end of the mean's 95% interval. None with fewer than two runs.
        high: The high end of that interval.
        median: The median.
        best: The best run's.
        best_run: The id of that run.
        optimal_share: The share of runs whose policy is optimal.
        loop_share: The share of runs whose policy loops.
        total_reward: The mean total reward.
        training_reward: The mean reward of an episode while training.
        steps: The mean steps that a run trained for.
        tied_with_first: Whether this row has results, and isn't beaten by the first.
        wins: On how many seeds this row does better than the first. None for the first.
        losses: On how many it does worse.
        p_value: The two-sided sign test of those, times the number of pairs of rows; 1 at most.
        reward_curve: The reward of an episode while training, over the runs that got so far. Only
            the rows that were asked for have curves.
        steps_curve: The length of an episode, likewise.
        score_curve: The greedy policy's total reward, where snapshot_every is set. A run that has
            stopped keeps its last.
        gap_curve: The greedy policy's gap, likewise: on a model, where every run's is finite.
        regret_curve: If asked for, how much less has been earned in training than the reward bound
            for each episode.
    """

    settings: Settings
    experiment: int
    succeeded_count: int
    failed_count: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    median: float | None = None
    best: float | None = None
    best_run: int | None = None
    optimal_share: float | None = None
    loop_share: float | None = None
    total_reward: float | None = None
    training_reward: float | None = None
    steps: float | None = None
    tied_with_first: bool
    wins: int | None = None
    losses: int | None = None
    p_value: float | None = None
    reward_curve: Band | None = None
    steps_curve: Band | None = None
    score_curve: Band | None = None
    gap_curve: Band | None = None
    regret_curve: Band | None = None

    @classmethod
    def from_message(cls, message: runs_pb2.SummaryRow) -> Self:
        """Convert the service's message."""
        fields = to_dict(message)
        fields["settings"] = Settings(fields["settings"])
        for curve in [name for name in fields if name.endswith("_curve")]:
            fields[curve] = Band.from_message(getattr(message, curve))
        return cls(**fields)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Summary:
    """The settings of one or more experiments ranked, with how sure that ranking is.

    Attributes:
        rows: One for each setting, by the mean of `rank_by`, the best first.
        swept: The names of the settings that differ between the rows.
        verdict: In words: which rows are beaten by the first, and which can't be told from it.
        estimated: Whether the world is estimated, and so the scores.
        sampled: Whether some runs' scores were sampled.
        rank_by: "total_reward", "training_reward" or "steps".
    """

    rows: list[SummaryRow]
    swept: list[str]
    verdict: str
    estimated: bool
    sampled: bool
    rank_by: str

    @classmethod
    def from_message(cls, message: runs_pb2.Summary) -> Self:
        """Convert the service's message."""
        return cls(
            rows=[SummaryRow.from_message(row) for row in message.rows],
            swept=list(message.swept),
            verdict=message.verdict,
            estimated=message.estimated,
            sampled=message.sampled,
            rank_by=message.rank_by,
        )

    def to_csv(self, path: str | Path) -> None:
        """Save a row for each setting: its swept values, then its statistics."""
        save_csv(self._spreadsheet(), path)

    def to_dataframe(self) -> DataFrame:
        """The rows and columns of `to_csv`, in pandas."""
        return data_frame(self._spreadsheet())

    def _spreadsheet(self) -> spreadsheets.Spreadsheet:
        return spreadsheets.of_summary(map(vars, self.rows), self.swept)

    def __repr__(self) -> str:
        shown = self.rows[: text.MOST_ROWS]
        statistics = [_statistics(row, self.rank_by) for row in shown]
        if len({row.experiment for row in self.rows}) > 1:
            statistics = [
                {"experiment": row.experiment, **own}
                for row, own in zip(shown, statistics, strict=True)
            ]
        header = ["row", *self.swept, *statistics[0]]
        rows = (
            [index + 1, *map(row.settings.get, self.swept), *statistics[index].values()]
            for index, row in enumerate(shown)
        )
        return f"{text.columns(header, rows, len(self.rows))}\n{self.verdict}"


def _statistics(row: SummaryRow, rank_by: str) -> dict[str, object]:
    """What is printed of a row, by the titles of the columns."""
    failures = f" (+{row.failed_count} failed)" if row.failed_count else ""
    means = {
        "total_reward": ("total reward", row.total_reward),
        "training_reward": ("training reward", row.training_reward),
        "steps": ("steps used", None if row.steps is None else round(row.steps)),
    }
    title, mean = means.pop(rank_by)
    return {
        "runs": f"{row.succeeded_count}{failures}",
        "mean" if rank_by == "total_reward" else f"mean {title}": mean,
        "95% interval": None if row.low is None else f"{row.low:.4g} to {row.high:.4g}",
        "median": row.median,
        "best": row.best,
        "won-lost": None if row.wins is None else f"{row.wins}-{row.losses}",
        "optimal": _percent(row.optimal_share),
        "loop": _percent(row.loop_share),
        **dict(means.values()),
    }


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}".replace(".0%", "%")
