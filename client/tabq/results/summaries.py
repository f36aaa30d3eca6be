"""An experiment's settings, compared. runs.proto describes each field."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabq.display import text
from tabq.results.exports import data_frame, setting_titles, write_csv
from tabq.settings import Settings
from tabq_proto.dicts import to_dict

_CURVES = "reward_curve", "score_curve"


@dataclass(frozen=True, eq=False, kw_only=True)
class Band:
    episodes: NDArray[np.int64]
    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    run_count: int


@dataclass(frozen=True, eq=False, kw_only=True)
class SummaryRow:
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


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Summary:
    rows: list[SummaryRow]
    swept: list[str]
    verdict: str
    estimated: bool
    sampled: bool

    @classmethod
    def of(cls, message: Any) -> "Summary":
        plain = to_dict(message)
        for row in plain["rows"]:
            row["settings"] = Settings(row["settings"])
            for name in row.keys() & _CURVES:
                lines = {k: np.array(v) if isinstance(v, list) else v for k, v in row[name].items()}
                row[name] = Band(**lines)  # type: ignore[arg-type]
        plain |= {"rows": [SummaryRow(**row) for row in plain["rows"]]}
        return cls(**plain)

    def to_csv(self, path: str | Path) -> None:
        write_csv(path, *self._columns())

    def to_dataframe(self) -> Any:
        return data_frame(*self._columns())

    def _columns(self) -> tuple[list[str], list[list[Any]]]:
        own = [
            member.name
            for member in fields(SummaryRow)
            if member.name not in ("settings", *_CURVES)
        ]
        rows = [
            [*map(row.settings.get, self.swept), *(getattr(row, n) for n in own)]
            for row in self.rows
        ]
        return [*setting_titles(self.swept), *own], rows

    def __repr__(self) -> str:
        def share(value: float | None) -> str | None:
            return None if value is None else f"{value:.1%}".replace(".0%", "%")

        statistics = "runs", "mean", "95% interval", "median", "best", "optimal", "loop"
        rows = (
            [
                place,
                *map(row.settings.get, self.swept),
                f"{row.succeeded_count}"
                + f" (+{row.failed_count} failed)" * bool(row.failed_count),
                row.mean,
                None if row.low is None else f"{row.low:.4g} to {row.high:.4g}",
                *(row.median, row.best, share(row.optimal_share), share(row.loop_share)),
                row.training_reward,
                row.steps and round(row.steps),
            ]
            for place, row in enumerate(text.first_rows(self.rows), 1)
        )
        header = ["row", *self.swept, *statistics, "training reward", "steps used"]
        return f"{text.table(header, rows, len(self.rows))}\n{self.verdict}"
