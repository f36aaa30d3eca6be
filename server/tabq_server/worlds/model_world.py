"""A world whose outcomes and their probabilities are all known."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tabq_engine.environments.finite_model import FiniteModel
from tabq_engine.mdp import (
    CONTINUES,
    GOAL,
    Flags,
    Mdp,
    acting_states,
    has_endings,
    is_deterministic,
)
from tabq_engine.memo import cached_property
from tabq_engine.turns import give_way
from tabq_server import limits
from tabq_server.worlds.world import Description, Labels, World, digest

_STORED_TYPES = {
    "first": "<i4",
    "next_state": "<i4",
    "probability": "<f8",
    "reward": "<f8",
    "ending": "u1",
    "start": "<f8",
}
_STORED_AS_DIFFERENCES = ("first", "next_state")  # which repeat in a grid, and so compress
_STARTS_NAMED = 100
DEFAULT_MAX_STEPS = 1000  # unless a goal is far away


@dataclass(frozen=True, eq=False)
class ModelWorld(World):
    kind = "model"

    mdp: Mdp
    estimated: bool = False
    horizon: int = 0  # the number of steps, if the states tell the time
    limit_is_given: bool = False  # set only where the step limit could pass for the default
    thin_walls: list[str] = field(default_factory=list)  # as in the Picture message

    @cached_property
    def environment(self) -> FiniteModel:
        return FiniteModel(self.mdp, limits.SOLVER_WORK, self.open_ended, self.horizon)

    @property
    def open_ended(self) -> bool:
        """Whether nothing ends and the user set no step limit, so that the aim is the average."""
        has_default_limit = self.mdp.max_steps == DEFAULT_MAX_STEPS and not self.limit_is_given
        return has_default_limit and not has_endings(self.mdp)

    @cached_property
    def id(self) -> str:
        rest: list[object] = [*self.labels.to_lists(), self.estimated, self.suggested]
        if self.horizon or self.limit_is_given:
            rest += [self.horizon, self.limit_is_given]
        return digest(self.mdp, rest)

    @property
    def size(self) -> int:
        return len(self.mdp.reward)

    def acting_states(self) -> Flags:
        return acting_states(self.mdp)

    def describe(self) -> Description:
        give_way()
        mdp, starts = self.mdp, np.flatnonzero(self.mdp.start)
        goals = np.unique(mdp.next_state[mdp.ending == GOAL])
        other_endings = np.setdiff1d(mdp.next_state[mdp.ending != CONTINUES], goals)
        goal_count = max(len(goals), "".join(self.labels.grid).count("G"))  # also out of reach
        return (
            super().describe()
            | self.describe_aim()
            | self.describe_look()
            | {
                "state_count": mdp.n_states,
                "transition_count": len(mdp.reward),
                "starts": [self.labels.state(state) for state in starts[:_STARTS_NAMED].tolist()],
                "start_count": len(starts),
                "ending_count": len(other_endings) + goal_count,
                "goal_count": goal_count,
                "has_goals": mdp.has_goals,
                "deterministic": is_deterministic(mdp),
                "limit_is_given": self.limit_is_given,
            }
        )

    def describe_aim(self) -> Description:
        """The part of the description that a verdict needs, which is quick to make."""
        return {
            "max_steps": self.mdp.max_steps,
            "horizon": self.horizon,
            "open_ended": self.open_ended,
            "estimated": self.estimated,
            "notes": self.notes,
        }

    def describe_look(self) -> Description:
        """The part that a picture needs."""
        return {"horizon": self.horizon, "thin_walls": self.thin_walls}

    def to_arrays(self) -> dict[str, memoryview]:
        stored = {}
        for name, dtype in _STORED_TYPES.items():
            give_way()
            array = getattr(self.mdp, name)
            if name in _STORED_AS_DIFFERENCES:
                array = np.diff(array, prepend=np.int32(0))
            stored[name] = array.astype(dtype, copy=False).data.cast("B")
        return stored

    @classmethod
    def from_stored(
        cls, description: Description, labels: Labels, arrays: Mapping[str, bytes]
    ) -> Self:
        columns: dict[str, Any] = {}
        for name, dtype in _STORED_TYPES.items():
            give_way()
            array = np.frombuffer(arrays[name], dtype)
            is_differences = name in _STORED_AS_DIFFERENCES
            columns[name] = array.cumsum(dtype=np.int32) if is_differences else array.copy()
        mdp = Mdp(
            n_states=description["state_count"],
            n_actions=len(labels.actions),
            has_goals=description["has_goals"],
            max_steps=description["max_steps"],
            **columns,
        )
        return cls(
            labels,
            mdp,
            estimated=description["estimated"],
            horizon=description["horizon"],
            limit_is_given=description["limit_is_given"],
            thin_walls=description.get("thin_walls", []),
            suggested=description["suggested"],
            notes=description["notes"],
        )
