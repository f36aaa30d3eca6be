"""A world's labels: their type in Python, and finding them however they are spelled."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Longs
from tabq_engine.memo import cached_property
from tabq_engine.turns import in_pieces
from tabq_engine.wording import listed, quoted

UNKNOWN = -1
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,30}")
_TUPLE = re.compile(rf"\(({_WHOLE.pattern})(,({_WHOLE.pattern}))*\)")
_VISIBLE_ASCII = re.compile("[!-~]*")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")  # as in str((np.int64(1), 2))
_ONE_SPELLING = str.maketrans("[]", "()", "'\"")
_PADDING = re.compile(r"(?<=[(,]) | (?=[),])")
_NUMBERS_OR_BRACKETS = re.compile(r"[-\d. ]+|\(.*\)")
_DELIMITER = re.compile(r"([(),])")
_ZERO_DECIMALS = re.compile(r"(?<=\d)\.0*$")
_TRUTH_VALUES = {"True": "1", "False": "0", "np.True_": "1", "np.False_": "0"}


def label_type(labels: Sequence[str]) -> type:
    """int if all are whole numbers, tuple if all are tuples of them, and otherwise str.

    It depends on all of a world's labels, not on those at hand.
    """
    if all(map(_WHOLE.fullmatch, labels)):
        return int
    return tuple if all(map(_TUPLE.fullmatch, labels)) else str


def cell_labels(grid: Sequence[str]) -> list[str]:
    """The labels of a grid's states."""
    columns = [f"{column})" for column in range(len(grid[0]))] if grid else []
    return [row + column for row in map("({},".format, range(len(grid))) for column in columns]


class LabelIndex:
    """Finds a label as it is written, or else by its essence if no other label shares that."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._exact = {label: place for place, label in enumerate(labels)}

    def find(self, name: str) -> int:
        """The place of the label that a name stands for, or UNKNOWN."""
        if name in self._exact:
            return self._exact[name]
        bare = essence(name)
        flat = bare.replace("(", "").replace(")", "")  # a horizon labels ((2,5),3) as (2,5,3)
        return self._by_essence.get(bare, self._by_essence.get(flat, UNKNOWN))

    def find_all(self, names: Iterable[str]) -> Longs:
        return np.fromiter(map(self.find, in_pieces(names)), np.int64)

    @cached_property
    def _by_essence(self) -> dict[str, int]:
        return unless_shared(list(map(essence, in_pieces(self._labels))))


def legal_places(legal: Sequence[str], actions: Sequence[str]) -> list[int]:
    """The place among a table's actions of each that a caller says is legal."""
    places: list[int] = LabelIndex(actions).find_all(legal).tolist()
    if UNKNOWN in places:
        name, known = legal[places.index(UNKNOWN)], listed(list(map(quoted, actions)))
        raise InvalidInput(f"legal: {quoted(name)} isn't among the actions, {known}")
    return places


def legal_mask(legal: Sequence[str], actions: Sequence[str]) -> Flags:
    """For each of a table's actions, whether a caller says that it is legal."""
    mask = np.zeros(len(actions), np.bool_)
    mask[legal_places(legal, actions)] = True
    return mask


def essence(label: str) -> str:
    """What is left of a label however it is printed: "(1, 2.0, True)" and "[1 2 1]" as "1,2,1"."""
    [text] = tidied([_NUMPY_SCALAR.sub(r"\1", label).translate(_ONE_SPELLING)])
    text = _PADDING.sub("", text)
    if "," not in text and _NUMBERS_OR_BRACKETS.fullmatch(text):  # as NumPy prints an array
        text = text.replace(" ", ",")
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1].removesuffix(",")
    parts = _DELIMITER.split(text.replace(",)", ")"))
    return "".join(_ZERO_DECIMALS.sub("", _TRUTH_VALUES.get(part, part)) for part in parts)


def tidied(texts: list[str]) -> list[str]:
    """Without the differences that can't be seen: padding, and how an accent is encoded."""
    if _VISIBLE_ASCII.fullmatch("".join(texts)):
        return texts
    return [unicodedata.normalize("NFC", " ".join(text.split())) for text in in_pieces(texts)]


def unless_shared(keys: list[str]) -> dict[str, int]:
    """Each key's place, or UNKNOWN for one that comes twice."""
    places: dict[str, int] = {}
    for place, key in enumerate(keys):
        places[key] = UNKNOWN if key in places else place
    return places
