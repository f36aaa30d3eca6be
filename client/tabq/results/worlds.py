"""A world, as the server understood it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from google.protobuf.json_format import MessageToDict

from tabq.display import text
from tabq.labels import from_labels
from tabq.settings import Settings
from tabq_engine.wording import counted
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import worlds_pb2


@dataclass(frozen=True, repr=False, kw_only=True)
class World:
    """Something to learn in: a finite model, a simulator or a log. It never changes.

    Attributes:
        id: A digest of the content, so the same content is always the same world.
        name: The name that last pointed here. Empty once all its names have moved on.
        names: All the names that point here, the latest first.
        options: Those that it was first stored with, and its preset or its file's name.
        bounds: In a simulator, the low and the high of each real dimension that is cut into bins.
        kind: "model", "simulator" or "log".
        state_count: How many states it has. In a grid, every cell is one. In a simulator, 0
            where that depends on the run.
        actions: The actions' labels, in the order of a Q-table's columns.
        transition_count: How many outcomes all the actions have together.
        starts: The first hundred start states.
        start_count: How many states an episode can start in.
        ending_count: How many states an episode can end in, goals included.
        goal_count: How many of the endings are goals.
        max_steps: The step limit of an episode.
        horizon: The deadline in steps, if the states tell the time; or else 0.
        deterministic: Whether every action has one outcome.
        estimated: Whether the probabilities were counted from samples, so scores are estimates.
        logged_reward: For a log, the total reward that its own behaviour earns.
        grid: A grid's rows: S start, G goal, # wall, H pit, C cliff, . open. Empty for other
            worlds, and in lists.
        suggested: The settings that training uses where none are given.
        notes: What you should know, such as a goal that can't be reached.
        create_time: When it was first stored, or None if it isn't stored.
    """

    id: str
    name: str
    names: list[str]
    options: dict[str, Any]
    kind: str
    bounds: list[tuple[float, float]]
    state_count: int
    actions: list[Any]
    transition_count: int
    starts: list[Any]
    start_count: int
    ending_count: int
    goal_count: int
    max_steps: int
    horizon: int
    deterministic: bool
    estimated: bool
    logged_reward: float | None = None
    grid: list[str]
    suggested: Settings
    notes: list[str]
    create_time: datetime | None = None

    @classmethod
    def from_message(cls, message: worlds_pb2.World) -> Self:
        """Convert the service's message."""
        fields = to_dict(message)
        fields.pop("simulator", None)
        fields["bounds"] = [
            (axis.low, axis.high) for axis in message.simulator.axes if not axis.whole
        ]
        fields["actions"] = from_labels(fields["actions"])
        fields["starts"] = from_labels(fields["starts"], fields.pop("text_states"))
        fields["options"] = MessageToDict(message.options, preserving_proto_field_name=True)
        fields["suggested"] = Settings(fields["suggested"])
        return cls(**fields)

    def __repr__(self) -> str:
        title = f"World {text.shown(self.name)} ({self.id})" if self.name else f"World {self.id}"
        return "\n".join([f"{title}: {', '.join(self._facts())}", *text.notes(self.notes)])

    def _facts(self) -> list[str]:
        if self.kind == "simulator":
            ranges = ", ".join(f"{low:.4g} to {high:.4g}" for low, high in self.bounds)
            facts = [
                "a simulator",
                counted(len(self.actions), "action"),
                f"step limit {self.max_steps:,}",
            ]
            return [*facts, f"bins over {ranges}"] if ranges else facts
        size = counted(self.state_count, "state")
        if self.grid:
            size = f"{len(self.grid)}x{len(self.grid[0])} grid"
        starts = counted(self.start_count, "start")
        if self.start_count == 1:
            starts = f"start {text.shown(self.starts[0])}"
        facts = [
            size,
            counted(len(self.actions), "action"),
            starts,
            f"{counted(self.ending_count, 'ending')} ({counted(self.goal_count, 'goal')})",
            f"{'horizon' if self.horizon else 'step limit'} {self.max_steps:,}",
        ]
        if self.logged_reward is not None:
            facts.append(f"logged behaviour earns {text.shown(self.logged_reward)} (estimated)")
        elif self.estimated:
            facts.append("estimated from samples")
        return facts
