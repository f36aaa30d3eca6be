"""What an experiment trains."""

from dataclasses import dataclass
from typing import Any, Self

from tabq.display import text
from tabq.settings import as_given, whole_if_possible
from tabq_engine.wording import counted
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import plans_pb2


@dataclass(frozen=True, repr=False, kw_only=True)
class Plan:
    """All that an experiment trains, with its defaults filled in.

    Attributes:
        settings: The values of each setting that applies: one, unless runs differ in it.
        chosen: The names of the settings that were given or swept.
        combination_count: How many different combinations of settings are trained.
        runs: How many seeds each combination gets.
        seed: The first seed.
        from_run: The id of the run that it continues.
        from_table: Whether it starts from a Q-table that was given.
        suggested_snapshot_every: Before training: a `snapshot_every` that keeps enough tables to
            watch the learning, or 0 if a run's length isn't known or its table is too large.
    """

    settings: dict[str, list[Any]]
    chosen: list[str]
    combination_count: int
    runs: int
    seed: int
    from_run: int | None = None
    from_table: bool
    suggested_snapshot_every: int

    @classmethod
    def from_message(cls, message: plans_pb2.Plan) -> Self:
        """Convert the service's message."""
        fields = to_dict(message)
        fields["chosen"] = [setting.name for setting in message.settings if setting.chosen]
        fields["settings"] = {
            setting["name"]: [
                as_given(setting["name"], whole_if_possible(value)) for value in setting["values"]
            ]
            for setting in fields["settings"]
        }
        return cls(**fields)

    def __repr__(self) -> str:
        size = f"{counted(self.combination_count, 'combination')} x {counted(self.runs, 'seed')}"
        rows = [
            (name, ", ".join(map(text.shown, values)), name in self.chosen)
            for name, values in self.settings.items()
        ]
        return f"Plan: {size}\n{text.columns(['setting', 'values', 'chosen'], rows)}"
