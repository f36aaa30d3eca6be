"""A world: an MDP with its labels, identified by its content."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import orjson

from tabq_engine.environments.finite_model import FiniteModel
from tabq_engine.mdp import GOAL, Mdp, is_deterministic
from tabq_engine.settings import Choices
from tabq_server import limits


@dataclass(frozen=True)
class Labels:
    """The names of a world's states and actions. A grid's states are named by its shape."""

    actions: list[str]
    names: list[str] = field(default_factory=list)
    grid: list[str] = field(default_factory=list)  # rows of S, G, #, H, C and .

    def state(self, index: int) -> str:
        if not self.grid:
            return self.names[index]
        row, column = divmod(index, len(self.grid[0]))
        return f"({row},{column})"

    @cached_property
    def states(self) -> list[str]:
        return self.names or [self.state(cell) for cell in range(sum(map(len, self.grid)))]


@dataclass(frozen=True, eq=False)
class World:
    mdp: Mdp
    labels: Labels
    estimated: bool = False
    suggested: Choices = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what its creator should know

    @cached_property
    def environment(self) -> FiniteModel:
        return FiniteModel(self.mdp, limits.SOLVER_WORK)

    @cached_property
    def id(self) -> str:
        digest = hashlib.sha256()
        for part in self.mdp:
            digest.update(np.ascontiguousarray(part).data)
        words = [self.labels.actions, self.labels.names, self.labels.grid]
        about = [*words, self.estimated, self.suggested]
        digest.update(orjson.dumps(about, option=orjson.OPT_SORT_KEYS))
        return digest.hexdigest()[:16]

    def describe(self) -> dict[str, Any]:
        """What was understood, under the names of the World message."""
        mdp, starts = self.mdp, np.flatnonzero(self.mdp.start)
        goals = set(np.unique(mdp.next_state[mdp.ending == GOAL]).tolist())
        drawn = "".join(self.labels.grid).count("G")  # which counts those out of reach too
        others = set(np.unique(mdp.next_state[mdp.ending > 0]).tolist()) - goals
        return {
            "state_count": mdp.n_states,
            "actions": self.labels.actions,
            "transition_count": len(mdp.reward),
            "starts": [self.labels.state(state) for state in starts[:100].tolist()],
            "start_count": len(starts),
            "ending_count": len(others) + max(len(goals), drawn),
            "goal_count": max(len(goals), drawn),
            "has_goals": mdp.has_goals,
            "max_steps": mdp.max_steps,
            "deterministic": is_deterministic(mdp),
            "estimated": self.estimated,
            "suggested": self.suggested,
            "notes": self.notes,
        }
