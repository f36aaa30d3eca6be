"""Rows of transitions as their source gave them, and the checks that each row must pass."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import filterfalse

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats, Ints, Longs
from tabq_engine.wording import numbered, quoted
from tabq_proto.arrays import to_array
from tabq_proto.v1.worlds_pb2 import Transitions
from tabq_server import limits
from tabq_server.worlds.outcomes import LARGEST_REWARD, REWARD_RULE, check_size

_SUM_TOLERANCE = 0.002 + 1e-12  # three times 0.333 is as near to 1 as people type
_ROUNDING_ERROR = 1e-6


@dataclass(frozen=True)
class Table:
    states: list[str]
    actions: list[str]
    state: Ints
    action: Ints
    next_state: Ints
    probability: Floats | None  # None in a log of observed steps
    reward: Floats
    done: Flags | None
    locate: Callable[[Longs], str]  # where some rows are in the source, for messages
    start: Floats | None = None
    estimated: bool = False
    best_endings_are_goals: bool = False
    notes: list[str] = field(default_factory=list)

    def pairs(self) -> Ints:
        return self.state * np.int32(len(self.actions)) + self.action

    def name_pair(self, row: int) -> str:
        state, action = self.states[self.state[row]], self.actions[self.action[row]]
        return f"state {quoted(state)}, action {quoted(action)}"


def check_rows(table: Table) -> list[str]:
    """Refuse impossible rewards and probabilities. Returns notes on those let through."""
    check_size(len(table.states), len(table.actions))
    _check_each(table, "reward", table.reward, abs(table.reward) <= LARGEST_REWARD, REWARD_RULE)
    notes = _case_notes(table.states, "states") + _case_notes(table.actions, "actions")
    if table.probability is None:
        return notes
    _check_each(table, "probability", table.probability, table.probability >= 0, "from 0 to 1")

    pairs = table.pairs()
    totals = np.bincount(pairs, table.probability)[pairs]
    errors = abs(totals - 1)
    if errors.max() > _SUM_TOLERANCE:
        row = int(np.argmax(errors > _SUM_TOLERANCE))
        raise InvalidInput(
            f"{table.locate(np.flatnonzero(pairs == pairs[row]))}: the probabilities for "
            f"{table.name_pair(row)} sum to {totals[row]:g}, not 1"
            + "".join(f"; {note}" for note in notes)
        )
    if errors.max() > _ROUNDING_ERROR:
        notes.append(f"probabilities that missed a sum of 1 by {errors.max():.2g} were rescaled")
    return notes


def _case_notes(names: list[str], noun: str) -> list[str]:
    """A name typed in two cases may be meant as one."""
    first: dict[str, str] = {}
    for name in filterfalse(str.isdecimal, names):
        if (twin := first.setdefault(name.casefold(), name)) != name:
            return [f"{quoted(twin)} and {quoted(name)} are read as different {noun}"]
    return []


def _check_each(table: Table, what: str, values: Floats, sound: Flags, rule: str) -> None:
    if not sound.all():
        rows = np.flatnonzero(~sound)[:1]
        raise InvalidInput(
            f"{table.locate(rows)}: the {what} for {table.name_pair(rows[0])} is "
            f"{values[rows[0]]:g}; it must be {rule}"
        )


def unpack(message: Transitions) -> Table:
    if not message.state:
        raise InvalidInput("transitions has no rows; give at least one")
    limits.TRANSITIONS.check(len(message.state))
    check_size(len(message.states), len(message.actions))
    _check_lengths(message)
    return Table(
        states=_labels(message, "states"),
        actions=_labels(message, "actions"),
        state=_indices(message, "state", len(message.states)),
        action=_indices(message, "action", len(message.actions)),
        next_state=_indices(message, "next_state", len(message.states)),
        probability=to_array(message.probability, np.float64) if message.probability else None,
        reward=to_array(message.reward, np.float64),
        done=to_array(message.done, np.bool_) if message.done else None,
        locate=lambda rows: f"transitions, {numbered('row', (rows + 1).tolist())}",
        start=_start(message) if message.start_probability else None,
        estimated=message.estimated,
        best_endings_are_goals=message.best_endings_are_goals,
    )


def _check_lengths(message: Transitions) -> None:
    required = dict.fromkeys(("action", "next_state", "reward"), "state")
    optional = {"probability": "state", "done": "state", "start_probability": "states"}
    for name, model in (required | optional).items():
        length, expected = len(getattr(message, name)), len(getattr(message, model))
        if length != expected and (length or name in required):
            raise InvalidInput(
                f"transitions.{name} has length {length:,} but transitions.{model} has "
                f"{expected:,}; make them equal"
            )


def _labels(message: Transitions, name: str) -> list[str]:
    labels: list[str] = list(getattr(message, name))
    if len(set(labels)) < len(labels):
        last = {label: place for place, label in enumerate(labels)}
        twice = next(label for place, label in enumerate(labels) if last[label] != place)
        raise InvalidInput(f"transitions.{name} lists {quoted(twice)} twice; rename one")
    return labels


def _indices(message: Transitions, name: str, count: int) -> Ints:
    indices = to_array(getattr(message, name), np.int32)
    if len(strays := indices[(indices < 0) | (indices >= count)]):
        raise InvalidInput(
            f"transitions.{name} holds {strays[0]}, which is no index into its {count:,} labels"
        )
    return indices


def _start(message: Transitions) -> Floats:
    start: Floats = to_array(message.start_probability, np.float64)
    if not (((start >= 0) & (start <= 1)).all() and abs(start.sum() - 1) <= _SUM_TOLERANCE):
        raise InvalidInput("transitions.start_probability must be from 0 to 1 and sum to 1")
    return np.abs(start)  # -0.0 would change the world's id
