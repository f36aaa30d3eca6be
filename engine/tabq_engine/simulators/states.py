"""Which state each row of a simulator's Q-table stands for."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabq_engine.simulators.bins import Axes, label_of, whole_axis
from tabq_engine.simulators.listing import Keys

# A state that isn't numbers is observed as a digest of its name, in halves that floats can hold.
NAME_AXES = whole_axis(0), whole_axis(1)
_HALF_BYTES = 6


def digest_of(name: str) -> tuple[int, int]:
    digest = hashlib.blake2b(name.encode(errors="replace"), digest_size=2 * _HALF_BYTES).digest()
    return int.from_bytes(digest[:_HALF_BYTES]), int.from_bytes(digest[_HALF_BYTES:])


@dataclass(frozen=True, eq=False)
class States:
    """Every combination of the axes' bins; or, given `keys`, those that are listed there."""

    axes: Axes
    keys: Keys | None = None
    names: Sequence[str] | None = None  # one for each key, where the axes are NAME_AXES

    @classmethod
    def from_labels(cls, labels: Sequence[str], axes: Axes) -> "States":
        """The states of these labels, in their order. With no axes, the labels are names."""
        if not axes:
            digests = np.array(list(map(digest_of, labels)), np.int64)
            return cls(NAME_AXES, digests.reshape(-1, len(NAME_AXES)), labels)
        numbers = np.array([label.strip("()").split(",") for label in labels], np.int64)
        lowest = [int(axis.low) if axis.whole else 0 for axis in axes]
        return cls(axes, numbers.reshape(len(labels), len(axes)) - lowest)

    def __len__(self) -> int:
        return math.prod(self._shape) if self.keys is None else len(self.keys)

    def label(self, row: int) -> str:
        if self.names is not None:
            return self.names[row]
        if self.keys is not None:
            return label_of(self.axes, self.keys[row].tolist())
        return label_of(self.axes, list(map(int, np.unravel_index(row, self._shape))))

    def labels(self) -> list[str]:
        if self.names is not None:
            return list(self.names)
        rows = np.ndindex(self._shape) if self.keys is None else self.keys.tolist()
        return [label_of(self.axes, bins) for bins in rows]

    def first(self, count: int) -> "States":
        """Rows are only ever added, so an earlier snapshot has the first of them."""
        if self.keys is None:
            return self
        names = None if self.names is None else self.names[:count]
        return States(self.axes, self.keys[:count], names)

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(axis.bins for axis in self.axes)
