"""What type a world's labels have in Python. It depends on all of them, not on those at hand."""

import re
from collections.abc import Sequence

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,30}")
_TUPLE = re.compile(rf"\(({_WHOLE.pattern})(,({_WHOLE.pattern}))*\)")


def label_type(labels: Sequence[str]) -> type:
    """int if all are whole numbers, tuple if all are tuples of them, and otherwise str."""
    if all(map(_WHOLE.fullmatch, labels)):
        return int
    return tuple if all(map(_TUPLE.fullmatch, labels)) else str


def cell_labels(grid: Sequence[str]) -> list[str]:
    """The labels of a grid's states."""
    columns = [f"{column})" for column in range(len(grid[0]))] if grid else []
    return [row + column for row in map("({},".format, range(len(grid))) for column in columns]
