"""An experiment: the runs that one call of `train` asked for."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from tabq.display import text
from tabq.results.runs import Run, Runs
from tabq_engine.wording import counted
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import runs_pb2


@dataclass(frozen=True, repr=False, kw_only=True)
class Experiment:
    """One or more settings, each trained from the same seeds, as it stood when it was fetched.

    Attributes:
        id: Counts up from 1, and is never reused.
        name: A name to find it by.
        labels: Labels to find it by.
        world: Its world's id.
        status: "running", "succeeded", "cancelled", "failed" if no run succeeded, or
            "interrupted" if the client that was training it on its own simulator has gone.
        seed: The first seed of each setting.
        run_count: The runs of all settings together.
        succeeded_count: How many runs have succeeded.
        failed_count: How many runs have failed.
        progress: The share of the budget that is spent, from 0 to 1.
        steps: The steps that all runs have taken.
        swept: The names of the settings that were given several values.
        best: The run with the highest total reward so far. None in lists.
        compiling: Whether the server is compiling, which it does once for each kind of learner.
        notes: From `train`: what you should know about the world. Later: what it is waiting for.
        create_time: When it was queued.
        end_time: When its last run ended, or None until then.
        runs: Its runs, in order of setting and seed. Empty in lists and with `fetch_runs=False`.
    """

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
    best: Run | None = None
    compiling: bool
    notes: list[str]
    create_time: datetime | None = None
    end_time: datetime | None = None
    runs: Runs = field(default_factory=Runs)

    @classmethod
    def from_message(cls, message: runs_pb2.Experiment) -> Self:
        """Convert the service's message."""
        fields = to_dict(message)
        if message.HasField("best"):
            fields["best"] = Run.from_message(message.best)
        return cls(**fields)

    def __repr__(self) -> str:
        title = f"Experiment {self.id}"
        if self.name:
            title += f" ({text.shown(self.name)})"
        facts = [] if self.status == "succeeded" else [self.status]
        facts.append(f"{self.succeeded_count:,} of {counted(self.run_count, 'run')} succeeded")
        if self.failed_count:
            facts.append(f"{self.failed_count:,} failed")
        lines = [f"{title}: {', '.join(facts)}", *text.notes(self.notes)]
        if self.best:
            lines.append(f"Best: {self.best!r}")
        return "\n".join(lines)
