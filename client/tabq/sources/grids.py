"""Maps written in Python."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tabq.labels import label
from tabq_engine.errors import InvalidInput


@dataclass(frozen=True)
class Grid:
    """A map: S start, G goal, # or 1 wall, . or 0 open, H pit, C cliff.

    Give it as one text, a list of rows, or an array of rows and columns.

    >>> client.create_world(Grid("S..\\n..#\\n..G"), slip=0.2)
    >>> client.create_world(Grid([[0, 0], [1, 0]]), start=(0, 0), goal=(1, 1))
    """

    text: str | ArrayLike

    def to_text(self) -> str:
        """The map as a file would have it."""
        if isinstance(self.text, str):
            return self.text
        rows: Any = np.asarray(self.text).tolist() if hasattr(self.text, "shape") else self.text
        if isinstance(rows, list | tuple):
            if all(isinstance(row, str | bytes) for row in rows):
                return "\n".join(map(_symbols, rows))
            if all(isinstance(row, list | tuple | np.ndarray) for row in rows):
                return _between_commas(rows)
        raise InvalidInput(
            'Grid takes one text, such as "S..\\n..G", a list of rows, or an array of them'
        )


def _between_commas(rows: Iterable[Iterable[object]]) -> str:
    cells = [[_symbols(cell) for cell in row] for row in rows]
    for row in cells:
        for cell in row:
            if len(cell) > 1:
                raise InvalidInput(
                    f"a Grid's cell is one character or digit, not {cell!r:.80}; "
                    "replace it with one, and give its meaning in the legend option"
                )
    text = io.StringIO()
    csv.writer(text).writerows(cells)
    return text.getvalue()


def _symbols(value: object) -> str:
    """Gymnasium holds its maps as bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else label(value)
