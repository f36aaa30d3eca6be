"""A world: something to learn in, with its labels, identified by its content."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import orjson
from numpy.typing import ArrayLike

from tabq_engine.environments.environment import Environment
from tabq_engine.mdp import Flags, Floats
from tabq_engine.memo import cached_property
from tabq_engine.settings import Choices
from tabq_engine.turns import in_pieces
from tabq_proto.labels import cell_labels, label_type

Description = dict[str, Any]  # by the names in the World message, and whatever else a kind needs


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
        return self.names or cell_labels(self.grid)

    @cached_property
    def are_text(self) -> bool:
        """Whether the states are text in Python, and not whole numbers or tuples of them."""
        return label_type(self.names) is str

    def to_lists(self) -> list[list[str]]:
        return [self.actions, self.names, self.grid]


@dataclass(frozen=True, eq=False)
class World(ABC):
    """What every kind of world has. kinds.py lists the kinds."""

    kind: ClassVar[str]

    labels: Labels
    _: KW_ONLY
    suggested: Choices = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what its creator should know

    @property
    @abstractmethod
    def id(self) -> str:
        """A digest of the content."""

    @property
    @abstractmethod
    def environment(self) -> Environment:
        """What learners step. It is made once, and keeps what is worked out about the world."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many transitions it holds in memory."""

    @abstractmethod
    def acting_states(self) -> Flags:
        """For each of the labelled states, whether it has an action."""

    def counts(self) -> Floats | None:
        """How many observed steps lie behind each state and action, if it was made from any."""
        return None

    def describe(self) -> Description:
        """What was understood. It is stored, and shown to users."""
        return {
            "kind": self.kind,
            "actions": self.labels.actions,
            "text_states": self.labels.are_text,
            "suggested": self.suggested,
            "notes": self.notes,
        }

    @abstractmethod
    def to_arrays(self) -> Mapping[str, memoryview]:
        """What is stored besides the description and the labels, by name."""

    @classmethod
    @abstractmethod
    def from_stored(
        cls, description: Description, labels: Labels, arrays: Mapping[str, bytes]
    ) -> Self:
        """The world that gave these."""


def digest(arrays: Iterable[ArrayLike], rest: object) -> str:
    """A world's id, from its arrays and from the rest of it as JSON."""
    content = hashlib.sha256()
    for array in in_pieces(arrays, 1):
        content.update(np.ascontiguousarray(array).data)
    content.update(orjson.dumps(rest, option=orjson.OPT_SORT_KEYS))
    return content.hexdigest()[:16]
