"""Runs, and the snapshots and curves that they leave."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from tabq.display import text
from tabq.results.exports import data_frame, save_csv
from tabq.settings import NAMES, Settings
from tabq_engine.wording import counted
from tabq_proto import spreadsheets
from tabq_proto.arrays import to_array
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import runs_pb2

if TYPE_CHECKING:
    from pandas import DataFrame

_LISTED_FIELDS = (
    "id",
    "status",
    "total_reward",
    "success_rate",
    "gap",
    "optimal",
    "loops",
    "seed",
    "steps",
)
_LISTED_IF_SET = "margin", "estimated"


@dataclass(frozen=True, repr=False, kw_only=True)
class Run:
    """One setting trained from one seed.

    The scores are those of the greedy policy of its last Q-table or, in a simulator, of its best.
    They are None until it has succeeded.

    Attributes:
        id: Counts up from 1, and is never reused.
        experiment: Its experiment's id.
        world: Its world's id.
        seed: With the world, the settings and the version, it fixes the run bit for bit.
        status: "queued", "running", "succeeded", "failed" or "cancelled".
        settings: Every setting that applies to it, whether given or chosen by tabq.
        episodes: The episodes trained, counting one that was cut short.
        steps: The steps trained.
        stop_reason: Why training stopped: "budget", "optimal", "converged" (on a log),
            "settled" (in a simulator), "diverged" or "error".
        total_reward: The expected undiscounted reward within the step limit. It ranks runs.
        success_rate: The chance of reaching a goal within the step limit. None without goals.
        mean_steps: The expected length of an episode.
        average_reward: The long-run reward a step. None where the world has endings.
        value: The expected discounted reward with no step limit. None where not finite.
        gap: How far the value is below the optimum. None where either is not finite.
        optimal: Whether the gap is negligible and the policy doesn't loop short of a goal.
        shortfall: For an optimal policy, how much more another could earn in total or, where
            nothing ends and no step limit was set, on average. 0 unless it is over 1%.
        value_error: On a model, the largest error of a Q-value on the policy's own route, as a
            share of the values' scale.
        loops: Whether the policy can get caught where it never reaches an ending.
        margin: Half the 95% interval of total_reward if it isn't exact, and otherwise None.
        mistake_count: In how many reachable states another action is better.
        gain_margin: On a log, the margin of total_reward less the world's logged_reward.
        estimated: Whether the world is estimated, and so the scores.
        verdict: The result in words, with what to try where it is poor.
        training_reward: The mean reward of an episode while training.
        version: The version of tabq that trained it.
        from_run: The id of the run that this one continues, if any.
        create_time: When it was queued.
    """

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
    average_reward: float | None = None
    value: float | None = None
    gap: float | None = None
    optimal: bool | None = None
    shortfall: float | None = None
    value_error: float | None = None
    loops: bool | None = None
    margin: float | None = None
    gain_margin: float | None = None
    mistake_count: int | None = None
    estimated: bool
    verdict: str
    training_reward: float | None = None
    version: str
    from_run: int | None = None
    create_time: datetime | None = None

    @classmethod
    def from_message(cls, message: runs_pb2.Run) -> Self:
        """Convert the service's message."""
        fields = to_dict(message)
        fields["settings"] = Settings(fields["settings"])
        return cls(**fields)

    def __repr__(self) -> str:
        result = self.status if self.total_reward is None else text.scores(self)
        trained = f"{counted(self.episodes, 'episode')}, {counted(self.steps, 'step')}"
        notable = {name: value for name, value in self.settings.items() if _is_notable(name, value)}
        return (
            f"Run {self.id}: {result}\n{self.verdict}\n"
            f"Seed {self.seed}, {trained}; {text.assignments(notable)}"
        )


def _is_notable(setting: str, value: object) -> bool:
    """A setting that only says that a feature is off isn't worth a reader's time."""
    if setting == "snapshot_every":
        return value != 0
    return value is not False and value not in ("constant", "epsilon_greedy")


class Runs(list[Run]):
    """A list of runs that prints in columns, and can be saved or turned into a DataFrame."""

    def to_csv(self, path: str | Path) -> None:
        """Save a row for each run: its fields, then its settings.

        The settings `episodes` and `steps` are titled budget_episodes and budget_steps.
        """
        save_csv(self._spreadsheet(), path)

    def to_dataframe(self) -> DataFrame:
        """The rows and columns of `to_csv`, in pandas."""
        return data_frame(self._spreadsheet())

    def to_text(self, limit: int | None = None) -> str:
        """The first `limit` runs, or all, with their scores and the settings that differ."""
        if not self:
            return "No runs."
        runs = self[:limit]
        flags = [name for name in _LISTED_IF_SET if any(getattr(run, name) for run in runs)]
        fields = [*_LISTED_FIELDS, *flags]
        varied = [name for name in NAMES if len({run.settings.get(name) for run in runs}) > 1]
        rows = (
            [*(getattr(run, name) for name in fields), *map(run.settings.get, varied)]
            for run in runs
        )
        return text.columns([*fields, *spreadsheets.setting_titles(varied)], rows, len(self))

    def __repr__(self) -> str:
        return self.to_text(text.MOST_ROWS)

    def _spreadsheet(self) -> spreadsheets.Spreadsheet:
        return spreadsheets.of_runs([vars(run) for run in self])


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A moment at which a run's Q-table was kept. `Client.get_q_table` fetches its values.

    Attributes:
        episode: The episodes trained by then.
        steps: The steps trained by then.
        total_reward: The greedy policy's. None for the first table unless snapshot_every is set.
        is_best: In a simulator: whether it is the run's best table, with which the run answers.
    """

    episode: int
    steps: int
    total_reward: float | None = None
    is_best: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve:
    """A run's learning curve. Past 2,048 episodes, each point is the mean of several.

    Attributes:
        episodes: The last episode of each point.
        rewards: The reward earned in an episode while training.
        steps: The length of an episode.
        point_size: How many episodes each point is the mean of. The last may be of fewer.
    """

    episodes: NDArray[np.int64]
    rewards: NDArray[np.float64]
    steps: NDArray[np.float64]
    point_size: int = 1

    @classmethod
    def from_message(cls, message: runs_pb2.Curve) -> Self:
        """Convert the service's message."""
        return cls(
            episodes=to_array(message.episodes, np.int64),
            rewards=to_array(message.rewards, np.float64),
            steps=to_array(message.steps, np.float64),
            point_size=message.point_size,
        )

    def to_csv(self, path: str | Path) -> None:
        """Save a row for each point, with the columns episode, reward and steps."""
        save_csv(spreadsheets.of_curve(self.episodes, self.rewards, self.steps), path)
