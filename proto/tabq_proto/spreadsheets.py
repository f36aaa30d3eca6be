"""Results as rows and columns. The client saves these, and the server sends them as CSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TextIO

import numpy as np
import orjson
from google.protobuf.descriptor import Descriptor
from numpy.typing import NDArray

from tabq_engine.turns import in_pieces
from tabq_proto.dicts import is_list
from tabq_proto.v1.runs_pb2 import Run, SummaryRow
from tabq_proto.v1.settings_pb2 import Settings

Fields = Mapping[str, Any]  # a message's, by name; those that are absent may be left out
CSV_ENCODING = "utf-8-sig"  # with a byte-order mark, without which Excel garbles accents
# Not a negative number; but also what looks guarded already, so that a guard can be taken off.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)'*(\s*[=+\-@]|[\t\r])")
_NEEDS_CARE = re.compile(r"""[\s"'=+\-@]""")
_ROWS_AT_ONCE = 20_000


class Csv(Protocol):
    """Whatever can be saved as CSV."""

    def write_csv(self, file: TextIO) -> None:
        """Write to a file that was opened with newline=""."""


class Spreadsheet(NamedTuple):
    """A header and its rows, which may be made as they are read. None stands for a blank."""

    header: Sequence[object]
    rows: Iterable[Sequence[object]]

    def write_csv(self, file: TextIO) -> None:
        """Write to a file that was opened with newline=""."""
        writer = csv.writer(file)
        writer.writerow(map(_kept_as_text, self.header))
        writer.writerows(map(_kept_as_text, row) for row in self.rows)


class QTableCsv(NamedTuple):
    """The file of `of_q_table`, written ten times as fast by formatting many numbers at once."""

    states: Sequence[str]
    actions: Sequence[str]
    values: NDArray[np.float64]
    policy: NDArray[np.int32]

    def write_csv(self, file: TextIO) -> None:
        """Write to a file that was opened with newline=""."""
        if not (self.values < np.inf).all():  # a run that diverged, whose values JSON can't write
            return of_q_table(*self).write_csv(file)
        Spreadsheet(["state", *self.actions, "policy"], []).write_csv(file)
        line_ends = np.array(
            [f",{field}\r\n" for field in [*text_fields(self.actions), ""]], object
        )
        for first in range(0, len(self.values), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            pieces = [","] * (4 * len(self.values[rows]))
            pieces[0::4] = text_fields(self.states[rows])
            pieces[2::4] = number_fields(self.values[rows])
            pieces[3::4] = line_ends[self.policy[rows]].tolist()
            file.write("".join(pieces))
        return None


def of_runs(runs: Sequence[Fields]) -> Spreadsheet:
    """A row for each run: its own fields, then the settings that any of the runs has."""
    own = _single_fields(Run.DESCRIPTOR)
    used = {name for run in runs for name in run["settings"]}
    settings = [field.name for field in Settings.DESCRIPTOR.fields if field.name in used]
    rows = ([*map(run.get, own), *map(run["settings"].get, settings)] for run in runs)
    return Spreadsheet([*own, *setting_titles(settings)], rows)


def of_summary(summary_rows: Iterable[Fields], swept: Sequence[str]) -> Spreadsheet:
    """A row for each setting of an experiment: the swept values, then the statistics."""
    own = _single_fields(SummaryRow.DESCRIPTOR)
    rows = ([*map(row["settings"].get, swept), *map(row.get, own)] for row in summary_rows)
    return Spreadsheet([*setting_titles(swept), *own], rows)


def of_curve(
    episodes: Iterable[int], rewards: Iterable[float], steps: Iterable[float]
) -> Spreadsheet:
    """A row for each point of a learning curve."""
    return Spreadsheet(["episode", "reward", "steps"], zip(episodes, rewards, steps, strict=True))


def of_q_table(
    states: Iterable[object],
    actions: Sequence[object],
    values: NDArray[np.float64],
    policy: Iterable[int],
) -> Spreadsheet:
    """A row for each state: its Q-values, blank for illegal actions, and the policy's action."""

    def rows() -> Iterator[list[object]]:
        blanked = values.astype(object)
        blanked[np.isneginf(values)] = None
        for state, row, action in zip(states, blanked.tolist(), policy, strict=True):
            yield [state, *row, actions[action] if action >= 0 else None]

    return Spreadsheet(["state", *actions, "policy"], rows())


def setting_titles(names: Iterable[str]) -> list[str]:
    """Settings as column titles. A budget is named apart from the episodes or steps trained."""
    return [f"budget_{name}" if name in ("episodes", "steps") else name for name in names]


def _single_fields(message: Descriptor) -> list[str]:
    """The fields that fit in one column: numbers, text and times."""
    return [
        field.name
        for field in message.fields
        if not is_list(field)
        and (field.message_type is None or field.message_type.name == "Timestamp")
    ]


def _kept_as_text(value: object) -> object:
    """A spreadsheet would run text that looks like a formula; an apostrophe keeps it text."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def without_guard(field: str) -> str:
    """The text that was saved as this field."""
    return field[1:] if field.startswith("'") and _FORMULA.match(field, 1) else field


def text_fields(texts: Sequence[str]) -> list[str]:
    """The texts as they stand in a CSV file."""
    if not _NEEDS_CARE.search("".join(texts)):
        return [f'"{text}"' if "," in text else text for text in texts]
    guarded = (str(_kept_as_text(text)).replace('"', '""') for text in in_pieces(texts))
    return [f'"{text}"' if re.search('[,"\r\n]', text) else text for text in guarded]


def number_fields(values: NDArray[np.float64]) -> list[str]:
    """Each of one or more rows, as its numbers between commas. One that isn't finite is blank."""
    as_json = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    return as_json.decode()[2:-2].replace("null", "").split("],[")
