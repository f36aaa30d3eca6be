"""An experiment's settings, compared."""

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
    """A curve's mean over runs with its 95% interval, as far as all those runs got.

    Attributes:
        episodes: The episode of each point.
        mean: The mean at each point.
        low: The interval's low end.
        high: The interval's high end.
        run_count: How many runs it rests on: the first thousand at most.
    """

    episodes: NDArray[np.int64]
    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    run_count: int

    @classmethod
    def from_message(cls, message: runs_pb2.Band) -> Self:
        """Convert the service's message."""
        return cls(
            episodes=to_array(message.episodes, np.int64),
            mean=to_array(message.mean, np.float64),
            low=to_array(message.low, np.float64),
            high=to_array(message.high, np.float64),
            run_count=message.run_count,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class SummaryRow:
    """The runs of one setting. The statistics are of those that succeeded, and None if none did.

    Attributes:
        settings: The setting.
        succeeded_count: How many runs succeeded.
        failed_count: How many runs failed. A setting with more failures ranks lower.
        mean: The mean total reward.
        low: The low end of the mean's 95% interval. None with fewer than two runs.
        high: The high end of that interval.
        median: The median total reward.
        best: The highest total reward.
        best_run: The id of the run that earned it.
        optimal_share: The share of runs whose policy is optimal.
        loop_share: The share of runs whose policy loops.
        training_reward: The mean reward of an episode while training.
        steps: The mean steps that a run trained for.
        tied_with_first: Whether this row is the first, or can't be told apart from it.
        reward_curve: The training reward by episode. Only the best rows have curves.
        score_curve: The greedy policy's total reward by episode, where snapshot_every is set.
    """

    settings: Settings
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
    training_reward: float | None = None
    steps: float | None = None
    tied_with_first: bool
    reward_curve: Band | None = None
    score_curve: Band | None = None

    @classmethod
    def from_message(cls, message: runs_pb2.SummaryRow) -> Self:
        """Convert the service's message."""
        fields = to_dict(message)
        fields["settings"] = Settings(fields["settings"])
        for curve in fields.keys() & {"reward_curve", "score_curve"}:
            fields[curve] = Band.from_message(getattr(message, curve))
        return cls(**fields)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Summary:
    """An experiment's settings ranked, with how sure that ranking is.

    Attributes:
        rows: One for each setting, by mean total reward, the best first.
        swept: The names of the settings that differ between the rows.
        verdict: In words: which setting leads, or which can't be told apart.
        estimated: Whether the world is estimated, and so the scores.
        sampled: Whether some runs' scores were sampled.
    """

    rows: list[SummaryRow]
    swept: list[str]
    verdict: str
    estimated: bool
    sampled: bool

    @classmethod
    def from_message(cls, message: runs_pb2.Summary) -> Self:
        """Convert the service's message."""
        return cls(
            rows=[SummaryRow.from_message(row) for row in message.rows],
            swept=list(message.swept),
            verdict=message.verdict,
            estimated=message.estimated,
            sampled=message.sampled,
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
        header = ["row", *self.swept, *_statistics(self.rows[0])]
        rows = (
            [place, *map(row.settings.get, self.swept), *_statistics(row).values()]
            for place, row in enumerate(self.rows[: text.MOST_ROWS], 1)
        )
        return f"{text.columns(header, rows, len(self.rows))}\n{self.verdict}"


def _statistics(row: SummaryRow) -> dict[str, object]:
    """What is printed of a row, by the titles of the columns."""
    failures = f" (+{row.failed_count} failed)" if row.failed_count else ""
    return {
        "runs": f"{row.succeeded_count}{failures}",
        "mean": row.mean,
        "95% interval": None if row.low is None else f"{row.low:.4g} to {row.high:.4g}",
        "median": row.median,
        "best": row.best,
        "optimal": _percent(row.optimal_share),
        "loop": _percent(row.loop_share),
        "training reward": row.training_reward,
        "steps used": None if row.steps is None else round(row.steps),
    }


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}".replace(".0%", "%")
