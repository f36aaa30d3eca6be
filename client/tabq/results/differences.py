"""Where two policies differ, state by state."""

from __future__ import annotations

from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tabq.display import text
from tabq.labels import label
from tabq.results.exports import data_frame, save_csv
from tabq.results.q_tables import QTable
from tabq_engine.errors import InvalidInput
from tabq_engine.wording import counted
from tabq_proto.spreadsheets import Spreadsheet

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Difference:
    """A state in which two policies take different actions.

    Attributes:
        state: The state's label.
        first_action: What the first policy does.
        second_action: What the second does.
        first_advantage: How much more the first table expects from its action than from the
            second's: 0 where they tie, and infinite where it lacks the other.
        second_advantage: Likewise for the second table.
    """

    state: Any
    first_action: Any
    second_action: Any
    first_advantage: float
    second_advantage: float


@dataclass(frozen=True, repr=False)
class Differences:
    """Where two policies differ.

    Attributes:
        rows: One for each such state, in the first table's order.
        state_count: How many states were compared: those in which both have an action.
    """

    rows: list[Difference]
    state_count: int

    def to_csv(self, path: str | Path) -> None:
        """Save a row for each state, with the fields of Difference."""
        save_csv(_spreadsheet(self.rows), path)

    def to_dataframe(self) -> DataFrame:
        """The rows and columns of `to_csv`, in pandas."""
        return data_frame(_spreadsheet(self.rows))

    def __repr__(self) -> str:
        total = f"They differ in {len(self.rows):,} of {counted(self.state_count, 'state')}."
        if not self.rows:
            return total
        return (
            f"{text.columns(*_spreadsheet(self.rows[: text.MOST_ROWS]), len(self.rows))}\n{total}"
        )


def _spreadsheet(rows: list[Difference]) -> Spreadsheet:
    return Spreadsheet([field.name for field in fields(Difference)], map(astuple, rows))


def compare_policies(first: QTable, second: QTable) -> Differences:
    """List the states in which two tables' policies differ. Both are matched by their labels.

    Args:
        first: From `client.get_q_table`, or a Solution's.
        second: Another, which may be of another world with some of the same states.
    """
    if not (isinstance(first, QTable) and isinstance(second, QTable)):
        raise InvalidInput("compare two QTables, as `client.get_q_table(run)` gives them")
    if [*map(tuple, first.edges)] != [*map(tuple, second.edges)]:
        raise InvalidInput("the tables have different bins, so their states aren't the same")
    ours, theirs = _acting_rows(first), _acting_rows(second)
    shared = [(row, theirs[state]) for state, row in ours.items() if state in theirs]
    if not shared:
        raise InvalidInput("the tables have no state in common")

    our_policy, their_policy = first.policy.tolist(), second.policy.tolist()
    rows = []
    for our_row, their_row in shared:
        actions = first.actions[our_policy[our_row]], second.actions[their_policy[their_row]]
        if label(actions[0]) != label(actions[1]):
            advantages = (
                _advantage(first, our_row, actions[1]),
                _advantage(second, their_row, actions[0]),
            )
            rows.append(Difference(first.states[our_row], *actions, *advantages))
    return Differences(rows, len(shared))


def _acting_rows(table: QTable) -> dict[str, int]:
    return {label(table.states[row]): row for row in np.flatnonzero(table.policy >= 0).tolist()}


def _advantage(table: QTable, row: int, other_action: object) -> float:
    values = dict(zip(map(label, table.actions), table.values[row].tolist(), strict=True))
    return float(table.values[row, table.policy[row]] - values.get(label(other_action), -np.inf))
