"""A Q-table from elsewhere, put in its world's order: by its labels, or else by position."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats, Longs, with_ties_settled
from tabq_engine.memo import cached_property
from tabq_engine.turns import in_pieces
from tabq_engine.wording import did_you_mean, listed, quoted
from tabq_proto.labels import UNKNOWN, LabelIndex, essence, unless_shared
from tabq_server.worlds.tables.columns import Locator, text_column
from tabq_server.worlds.world import Labels

_HEADINGS = {
    "UP": "u n north ↑ ^",
    "DOWN": "d s south ↓ v",
    "RIGHT": "r e east → >",
    "LEFT": "l w west ← <",
}
# As in Q(up) and action_up.
_TITLE_PREFIX = re.compile(r"^(q(_?values?)?|action)([ _]+|(?=[(\[]))", re.IGNORECASE)
_NUMBERED = re.compile(r"\D*?(\d{1,9})\W*")  # 2, a2 or Q[2]


class QValues(NamedTuple):
    """A Q-table as its source has it."""

    values: Floats  # the last axis is the actions; NaN is a blank
    states: Sequence[str] | None = None
    actions: Sequence[str] | None = None
    locate: Locator | None = None
    policy: Sequence[str] | None = None  # each row's action, which settles ties


class Matched(NamedTuple):
    q: Floats  # [states, actions], with NaN for what is blank or missing
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Matcher:
    """Finds a world's states and actions under the names that another program gave them.

    Where the world `may_differ`, as one month's log does from the next, what it lacks is passed
    over. `bins` is the shape of the states in a simulator.
    """

    labels: Labels
    may_differ: bool = False
    bins: tuple[int, ...] = ()

    @property
    def state_shape(self) -> tuple[int, ...]:
        if grid := self.labels.grid:
            return len(grid), len(grid[0])
        return self.bins or (len(self.labels.names),)

    def matched(self, given: QValues) -> Matched:
        values, notes = self._as_rows(given), list[str]()
        rows = self.rows(given.states, given.locate, notes)
        columns = self._columns(given.actions, values.shape[1], notes)
        q = np.full((math.prod(self.state_shape), len(self.labels.actions)), np.nan)
        known_rows, known_columns = rows != UNKNOWN, columns != UNKNOWN
        q[np.ix_(rows[known_rows], columns[known_columns])] = values[known_rows][:, known_columns]
        if given.policy is not None:
            names = text_column("", given.policy)
            policy = np.full(len(q), UNKNOWN)
            policy[rows[known_rows]] = self.find_actions(names.texts)[names.codes][known_rows]
            q = with_ties_settled(q, policy)
        return Matched(q, notes)

    def find_states(self, names: Sequence[str]) -> Longs:
        """The index of the state that each name stands for, or UNKNOWN."""
        return self._states.find_all(names)

    def find_actions(self, names: Sequence[str]) -> Longs:
        """Likewise. Letter case counts only where it tells two actions apart."""
        exact, loose = self._action_by_label, self._action_by_essence
        bare = (essence(_TITLE_PREFIX.sub("", name)).casefold() for name in in_pieces(names))
        found = [
            exact.get(name, loose.get(essence(name).casefold(), loose.get(word, UNKNOWN)))
            for name, word in zip(names, bare, strict=True)
        ]
        return np.array(found, np.int64)

    def rows(self, names: Sequence[str] | None, locate: Locator | None, notes: list[str]) -> Longs:
        """The state of each row. It adds to the notes if they are matched by position."""
        n_states = math.prod(self.state_shape)
        first = listed([self.labels.state(state) for state in range(min(n_states, 3))])
        by_position = f"rows were matched to the states by position: {first}"
        by_position += " and so on" if n_states > 3 else ""
        if names is None:
            notes.append(by_position)
            return np.arange(n_states)
        found = self.find_states(names)
        if (found == UNKNOWN).all() and not self.may_differ and _are_numbers(names, n_states):
            notes.append(by_position.replace("by position", "by their numbers, from 0"))
            found = np.array(names, np.int64)
        if UNKNOWN in found and not self.may_differ:
            row = np.flatnonzero(found == UNKNOWN)[:1]
            name = names[row[0]]
            hint = did_you_mean(name, self.labels.states[:1000]) or f", whose states begin {first}"
            where = locate(row) if locate else "the Q-table's states aren't this world's"
            raise InvalidInput(f"{where}: state {quoted(name)} isn't in the world{hint}")
        _refuse_repeats("state", names, found)
        return found

    def _as_rows(self, given: QValues) -> Floats:
        """As [rows, columns], once its shape is known to fit on each axis that has no labels."""
        values, n_actions = given.values, len(self.labels.actions)
        n_states = math.prod(self.state_shape)
        if values.shape == (*self.state_shape, n_actions):
            values = values.reshape(n_states, n_actions)
        rows = n_states if given.states is None else len(given.states)
        columns = n_actions if given.actions is None else len(given.actions)
        if values.shape != (rows, columns):
            shapes = dict.fromkeys([(*self.state_shape, n_actions), (n_states, n_actions)])
            raise InvalidInput(
                "the Q-table must have a row for each state and a column for each action: "
                f"{' or '.join(map(_shown, shapes))}, not {_shown(values.shape)}"
                + ("; give the bins that it was trained with" if self.bins else "")
            )
        return values

    def _columns(self, names: Sequence[str] | None, count: int, notes: list[str]) -> Longs:
        actions = self.labels.actions
        if names is None:
            notes.append(f"columns were matched to the actions by position: {listed(actions)}")
            return np.arange(count)
        found = self.find_actions(names)
        is_known = found != UNKNOWN
        if is_known.all() or (self.may_differ and is_known.any()):
            _refuse_repeats("action", names, found)
            return found
        order = _order_by_number(names)
        if order is None and not is_known.any() and all(map(str.isdecimal, actions)):
            order = np.arange(count)
        if order is None or count != len(actions):
            name = names[int(np.argmin(is_known))]
            raise InvalidInput(
                f"the Q-table's actions aren't this world's: {quoted(name)} isn't among "
                f"{listed(list(map(quoted, actions)))}; rename its columns, or give its values "
                "alone to match them by position"
            )
        pairs = [f"{quoted(name)} as {actions[at]}" for name, at in zip(names, order, strict=True)]
        notes.append(f"columns were matched to the actions by position: {listed(pairs)}")
        return order

    @cached_property
    def _states(self) -> LabelIndex:
        return LabelIndex(self.labels.states)

    @cached_property
    def _action_by_label(self) -> dict[str, int]:
        return {label: action for action, label in enumerate(self.labels.actions)}

    @cached_property
    def _action_by_essence(self) -> dict[str, int]:
        found = unless_shared([essence(label).casefold() for label in self.labels.actions])
        if self.labels.grid:
            for heading, words in _HEADINGS.items():
                found |= dict.fromkeys(words.split(), self._action_by_label[heading])
        return found


def _are_numbers(names: Sequence[str], below: int) -> bool:
    return all(name.isdecimal() and len(name) < 10 and int(name) < below for name in names)


def _order_by_number(names: Sequence[str]) -> Longs | None:
    """Where each title belongs, if they are numbered from 0 or from 1."""
    matches = [match for name in names if (match := _NUMBERED.fullmatch(name))]
    numbers = np.array([int(match[1]) for match in matches], np.int64)
    for first in (0, 1):
        if sorted(numbers - first) == list(range(len(names))):
            return numbers - first
    return None


def _refuse_repeats(kind: str, names: Sequence[str], found: Longs) -> None:
    counts = np.bincount(found[found != UNKNOWN], minlength=1)
    if counts.max() > 1:
        name = names[np.flatnonzero(found == counts.argmax())[1]]
        raise InvalidInput(f"in the Q-table, {kind} {quoted(name)} comes twice; remove one")


def _shown(shape: Sequence[int]) -> str:
    return " by ".join(map(str, shape)) or "one number"
