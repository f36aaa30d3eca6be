"""Transitions with labelled states and actions, and the checks that each must pass."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from itertools import filterfalse

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags, Floats, Ints
from tabq_engine.turns import in_pieces
from tabq_engine.wording import escaped, numbered, quoted
from tabq_proto.arrays import to_array
from tabq_proto.v1 import worlds_pb2
from tabq_server import limits
from tabq_server.worlds.outcomes import LARGEST_REWARD, REWARD_RULE, check_size
from tabq_server.worlds.tables.columns import Locator

_SUM_TOLERANCE = 0.002 + 1e-12  # three times 0.333 is as near to 1 as people type
_ROUNDING_ERROR = 1e-6


@dataclass(frozen=True)
class Transitions:
    """The Transitions message as arrays, with one entry for each row of the source."""

    states: list[str]
    actions: list[str]
    state: Ints
    action: Ints
    next_state: Ints
    probability: Floats | None  # None in a log of observed steps
    reward: Floats
    done: Flags | None
    locate: Locator
    start: Floats | None = None
    estimated: bool = False
    best_endings_are_goals: bool = False
    notes: list[str] = field(default_factory=list)

    def pairs(self) -> Ints:
        """Each row's state and action as one index, as in Mdp."""
        return self.state * np.int32(len(self.actions)) + self.action

    def among(self, states: Ints) -> Flags:
        """For each state, whether it is among these."""
        return np.bincount(states, minlength=len(self.states)) > 0

    def name_pair(self, row: int) -> str:
        state, action = self.states[self.state[row]], self.actions[self.action[row]]
        return f"state {quoted(state)}, action {quoted(action)}"


def check_rows(rows: Transitions) -> list[str]:
    """Refuse impossible rewards and probabilities. Returns notes on those let through."""
    check_size(len(rows.states), len(rows.actions))
    _check_each(rows, "reward", rows.reward, abs(rows.reward) <= LARGEST_REWARD, REWARD_RULE)
    notes = _twin_notes(rows.states, "states") + _twin_notes(rows.actions, "actions")
    if rows.probability is None:
        return notes
    _check_each(rows, "probability", rows.probability, rows.probability >= 0, "from 0 to 1")

    pairs = rows.pairs()
    totals = np.bincount(pairs, rows.probability)[pairs]
    errors = abs(totals - 1)
    if errors.max() > _SUM_TOLERANCE:
        row = int(np.argmax(errors > _SUM_TOLERANCE))
        raise InvalidInput(
            f"{rows.locate(np.flatnonzero(pairs == pairs[row]))}: the probabilities for "
            f"{rows.name_pair(row)} sum to {totals[row]:g}, not 1"
            + "".join(f"; {note}" for note in notes)
        )
    if errors.max() > _ROUNDING_ERROR:
        notes.append(f"probabilities that missed a sum of 1 by {errors.max():.2g} were rescaled")
    return notes


def _twin_notes(names: list[str], noun: str) -> list[str]:
    """Names that differ only in letter case, width or a closing mark may be meant as one."""
    first: dict[str, str] = {}
    for name in filterfalse(str.isdecimal, in_pieces(names)):
        essence = unicodedata.normalize("NFKC", name).casefold().rstrip(".,;")
        if (twin := first.setdefault(essence, name)) != name:
            return [f"{quoted(twin)} and {quoted(name)} are read as different {noun}"]
    return []


def _check_each(rows: Transitions, what: str, values: Floats, is_valid: Flags, rule: str) -> None:
    if not is_valid.all():
        row = int(np.argmin(is_valid))
        raise InvalidInput(
            f"{rows.locate(np.array([row]))}: the {what} for {rows.name_pair(row)} is "
            f"{values[row]:g}; it must be {rule}"
        )


def read_transitions(message: worlds_pb2.Transitions) -> Transitions:
    if not message.state:
        raise InvalidInput("transitions has no rows; give at least one")
    limits.TRANSITIONS.check(len(message.state))
    check_size(len(message.states), len(message.actions))
    limits.NOTE_CHARACTERS.check(sum(len(note) + 1 for note in in_pieces(message.notes)))
    _check_lengths(message)
    return Transitions(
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
        notes=list(map(escaped, message.notes)),
    )


def _check_lengths(message: worlds_pb2.Transitions) -> None:
    required = dict.fromkeys(("action", "next_state", "reward"), "state")
    optional = {"probability": "state", "done": "state", "start_probability": "states"}
    for name, as_long_as in (required | optional).items():
        length, expected = len(getattr(message, name)), len(getattr(message, as_long_as))
        if length != expected and (length or name in required):
            raise InvalidInput(
                f"transitions.{name} has length {length:,} but transitions.{as_long_as} has "
                f"{expected:,}; make them equal"
            )


def _labels(message: worlds_pb2.Transitions, name: str) -> list[str]:
    labels: list[str] = list(getattr(message, name))
    if len(set(labels)) < len(labels):
        [(twice, _)] = Counter(labels).most_common(1)
        raise InvalidInput(f"transitions.{name} lists {quoted(twice)} twice; rename one")
    return labels


def _indices(message: worlds_pb2.Transitions, name: str, count: int) -> Ints:
    indices = to_array(getattr(message, name), np.int32)
    outside = indices[(indices < 0) | (indices >= count)]
    if len(outside):
        raise InvalidInput(
            f"transitions.{name} holds {outside[0]}, which is no index into its {count:,} labels"
        )
    return indices


def _start(message: worlds_pb2.Transitions) -> Floats:
    start: Floats = to_array(message.start_probability, np.float64)
    in_range = ((start >= 0) & (start <= 1)).all()
    if not (in_range and abs(start.sum() - 1) <= _SUM_TOLERANCE):
        raise InvalidInput("transitions.start_probability must be from 0 to 1 and sum to 1")
    return np.abs(start)  # -0.0 would change the world's id
