"""Worlds, experiments and runs as the client returns them. The .proto files describe each field."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabq.display import text
from tabq.labels import from_labels
from tabq.results.exports import data_frame, setting_titles, write_csv
from tabq.settings import NAMES, Settings
from tabq_proto.arrays import to_array
from tabq_proto.dicts import to_dict

_QUIET_SETTINGS = ("constant", "epsilon_greedy", False)


def _time(message: Any, name: str) -> datetime | None:
    return getattr(message, name).ToDatetime(UTC) if message.HasField(name) else None


@dataclass(frozen=True, repr=False, kw_only=True)
class World:
    id: str
    name: str
    state_count: int
    actions: list[Any]
    transition_count: int
    starts: list[Any]
    start_count: int
    ending_count: int
    goal_count: int
    max_steps: int
    deterministic: bool
    estimated: bool
    grid: list[str]
    suggested: Settings
    notes: list[str]
    create_time: datetime | None

    @classmethod
    def of(cls, message: Any) -> "World":
        plain = to_dict(message)
        plain |= {name: from_labels(plain[name]) for name in ("actions", "starts")}
        plain |= {
            "suggested": Settings(plain["suggested"]),
            "create_time": _time(message, "create_time"),
        }
        return cls(**plain)

    def __repr__(self) -> str:
        size = (
            f"{len(self.grid)}x{len(self.grid[0])} grid"
            if self.grid
            else text.counted(self.state_count, "state")
        )
        facts = [
            size,
            text.counted(len(self.actions), "action"),
            f"start {text.shown(self.starts[0])}"
            if self.start_count == 1
            else f"{self.start_count:,} starts",
            text.counted(self.ending_count, "ending")
            + f" ({text.counted(self.goal_count, 'goal')})",
            f"step limit {self.max_steps:,}",
            *["estimated from samples"] * self.estimated,
        ]
        title = f"World {text.shown(self.name)} ({self.id})" if self.name else f"World {self.id}"
        return "\n".join(
            [f"{title}: {', '.join(facts)}", *(f"Note: {text.shown(n)}" for n in self.notes)]
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class Run:
    id: int
    experiment: int
    world: str
    seed: int
    status: str
    settings: Settings
    episodes: int
    steps: int
    stop_reason: str
    total_reward: float | None = None
    success_rate: float | None = None
    mean_steps: float | None = None
    value: float | None = None
    gap: float | None = None
    optimal: bool | None = None
    loops: bool | None = None
    margin: float | None = None
    mistake_count: int | None = None
    estimated: bool
    verdict: str
    training_reward: float | None = None
    version: str
    from_run: int | None = None
    create_time: datetime | None

    @classmethod
    def of(cls, message: Any) -> "Run":
        plain = to_dict(message)
        plain |= {
            "settings": Settings(plain["settings"]),
            "create_time": _time(message, "create_time"),
        }
        return cls(**plain)

    def __repr__(self) -> str:
        result = self.status if self.total_reward is None else text.scores(self)
        trained = f"{text.counted(self.episodes, 'episode')}, {text.counted(self.steps, 'step')}"
        notable = {
            name: value
            for name, value in self.settings.items()
            if not any(
                value is quiet or (isinstance(value, str) and value == quiet)
                for quiet in _QUIET_SETTINGS
            )
            and (name, value) != ("snapshot_every", 0)
        }
        return (
            f"Run {self.id}: {result}\n{self.verdict}\n"
            f"Seed {self.seed}, {trained}; {text.assignments(notable)}"
        )


class Runs(list[Run]):
    def to_csv(self, path: str | Path) -> None:
        write_csv(path, *self._columns())

    def to_dataframe(self) -> Any:
        return data_frame(*self._columns())

    def _columns(self) -> tuple[list[str], Iterator[list[Any]]]:
        """A run's own fields, then its settings."""
        own = [member.name for member in fields(Run) if member.name != "settings"]
        used = [name for name in NAMES if any(name in run.settings for run in self)]
        header = [*own, *setting_titles(used)]
        return header, (
            [*(getattr(run, n) for n in own), *map(run.settings.get, used)] for run in self
        )

    def table(self, limit: int | None = None) -> str:
        rows = self[:limit]
        varied = [n for n in NAMES if len({run.settings.get(n) for run in rows}) > 1]
        columns = [
            "id",
            "status",
            "total_reward",
            "success_rate",
            "gap",
            "optimal",
            "loops",
            "seed",
            "steps",
        ]
        columns += [n for n in ("margin", "estimated") if any(getattr(run, n) for run in rows)]
        body = (
            [*(getattr(run, n) for n in columns), *map(run.settings.get, varied)] for run in rows
        )
        return text.table([*columns, *setting_titles(varied)], body, len(self))

    def __repr__(self) -> str:
        return self.table(len(text.first_rows(self))) if self else "No runs."


@dataclass(frozen=True, repr=False, kw_only=True)
class Experiment:
    id: int
    name: str
    labels: dict[str, str]
    world: str
    status: str
    seed: int
    run_count: int
    succeeded_count: int
    failed_count: int
    progress: float
    steps: int
    swept: list[str]
    best: Run | None
    compiling: bool
    notes: list[str]
    create_time: datetime | None
    end_time: datetime | None
    runs: Runs = field(default_factory=Runs)  # in order of setting and seed; empty in lists

    @classmethod
    def of(cls, message: Any) -> "Experiment":
        times = {name: _time(message, name) for name in ("create_time", "end_time")}
        best = Run.of(message.best) if message.HasField("best") else None
        plain: dict[str, Any] = {**to_dict(message), **times, "best": best}
        return cls(**plain)

    def __repr__(self) -> str:
        title = f"Experiment {self.id}" + f" ({text.shown(self.name)})" * bool(self.name)
        counts = f"{self.succeeded_count:,} of {text.counted(self.run_count, 'run')} succeeded"
        failed = f", {self.failed_count:,} failed" * bool(self.failed_count)
        status = f"{self.status}, " * (self.status != "succeeded")
        lines = [
            f"{title}: {status}{counts}{failed}",
            *(f"Note: {text.shown(n)}" for n in self.notes),
        ]
        return "\n".join([*lines, f"Best: {self.best!r}"] if self.best else lines)


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    episode: int
    steps: int
    total_reward: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve:
    episodes: NDArray[np.int64]
    rewards: NDArray[np.float64]
    steps: NDArray[np.float64]

    @classmethod
    def of(cls, message: Any) -> "Curve":
        rewards, steps = (
            to_array(column, np.float64) for column in (message.rewards, message.steps)
        )
        return cls(episodes=to_array(message.episodes, np.int64), rewards=rewards, steps=steps)
