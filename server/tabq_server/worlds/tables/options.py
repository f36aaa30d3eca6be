"""The options that name states: start, goal and endings."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import CONTINUES, ENDS, GOAL, Flags, Floats
from tabq_engine.wording import did_you_mean, quoted
from tabq_proto.labels import UNKNOWN, LabelIndex
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.worlds.starts import start_weights
from tabq_server.worlds.tables.transitions import Transitions

_MOST_SUGGESTIONS = 20_000  # labels searched for a near miss, which is slow


def named_endings(rows: Transitions, spec: WorldSpec) -> tuple[Flags, Flags]:
    """The states that are goals, and those that are endings of either kind."""
    goals = states_named(rows, "goal", spec.goal)
    return goals, goals | states_named(rows, "endings", spec.endings)


def ending_codes(
    rows: Transitions, spec: WorldSpec, enters_goal: Flags, ends: Flags
) -> tuple[NDArray[np.uint8], bool]:
    """What each row does to its episode, and whether the world has goals."""
    if rows.best_endings_are_goals and not spec.goal and ends.any():
        enters_goal = ends & (rows.reward == rows.reward[ends].max())
    codes = np.select([enters_goal, ends], [GOAL, ENDS], CONTINUES).astype(np.uint8)
    return codes, bool(spec.goal or enters_goal.any())


def given_start(rows: Transitions, spec: WorldSpec) -> Floats | None:
    """Each state's weight as a start, if the options say."""
    if not spec.start:
        return None
    return start_weights(spec, _numbers_of(rows, "start", spec.start), len(rows.states))


def check_start(rows: Transitions, start: Floats, acting: Flags, endings: Flags) -> None:
    stuck = np.flatnonzero((start > 0) & ~acting)
    if len(stuck):
        raise InvalidInput(
            f"the start, state {quoted(rows.states[stuck[0]])}, "
            f"{'is an ending' if endings[stuck[0]] else 'has no actions'}; "
            "choose another with the start option"
        )


def states_named(rows: Transitions, option: str, names: Sequence[str]) -> Flags:
    chosen = np.zeros(len(rows.states), np.bool_)
    chosen[_numbers_of(rows, option, names)] = True
    return chosen


def _numbers_of(rows: Transitions, option: str, names: Sequence[str]) -> list[int]:
    numbers: list[int] = LabelIndex(rows.states).find_all(names).tolist() if names else []
    if UNKNOWN in numbers:
        name = names[numbers.index(UNKNOWN)]
        raise InvalidInput(
            f"{option}: there is no state {quoted(name)}"
            + (nearest_label(name, rows.states) or f"; the first is {quoted(rows.states[0])}")
        )
    return numbers


def nearest_label(name: str, labels: list[str]) -> str:
    """The end of a message that suggests the likeliest label, or nothing."""
    same_letters = [label for label in labels if label.casefold() == name.casefold()]
    if same_letters:
        return f"; did you mean {quoted(same_letters[0])}?"
    return did_you_mean(name[:100], filter(str.isprintable, labels[:_MOST_SUGGESTIONS]))
