"""A policy in forms that are for looking at: as a chart, and at work in one episode."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tabq.display import text
from tabq_engine.wording import counted
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import showing_pb2


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Chart:
    """A policy as a tile for each combination of the values that make a state.

    Attributes:
        dimensions: What each place is called, by the name of each of those values.
        actions: What each action is called.
        tiles: Indices into `actions`, with an axis for each dimension. A tile is -1 where all of
            a state's actions are equal, and -2 where no state has an action.
    """

    dimensions: dict[str, list[str]]
    actions: list[str]
    tiles: NDArray[np.int32]

    @classmethod
    def from_message(cls, message: showing_pb2.Chart) -> Self:
        """Convert the service's message."""
        dimensions = {dimension.name: dimension.ticks[:] for dimension in message.dimensions}
        tiles = np.array(message.tiles, np.int32).reshape(list(map(len, dimensions.values())))
        return cls(dimensions=dimensions, actions=message.actions[:], tiles=tiles)

    def __repr__(self) -> str:
        sizes = (f"{name} ({len(ticks):,})" for name, ticks in self.dimensions.items())
        return f"Chart of {counted(len(self.actions), 'action')} over {', '.join(sizes)}"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Episode:
    """One episode of a greedy policy in a built-in simulator, for 10,000 steps at most.

    Attributes:
        observations: What was observed at the start, and after each step, a row for each.
        coordinates: At the same moments, what each axis measures. An angle is one number here.
        state_indices: At the same moments, the row of the Q-table.
        action_indices: Each step's action, as an index into the world's actions.
        rewards: What each step paid.
        ending: "goal" or "ending"; or "" if the episode was cut off.
    """

    observations: NDArray[np.float64]
    coordinates: NDArray[np.float64]
    state_indices: list[int]
    action_indices: list[int]
    rewards: list[float]
    ending: str

    @classmethod
    def from_message(cls, message: showing_pb2.Episode) -> Self:
        """Convert the service's message."""
        fields = to_dict(message)
        for name in ("observations", "coordinates"):
            fields[name] = np.array(fields[name])
        return cls(**fields)

    def __repr__(self) -> str:
        steps, total = counted(len(self.rewards), "step"), text.shown(sum(self.rewards))
        return f"Episode: {steps}, total reward {total}, {self.ending or 'cut off'}"
