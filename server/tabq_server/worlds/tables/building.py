"""Transitions and their options as a world: where it starts, and where it ends."""

import re
from collections.abc import Sequence

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import CONTINUES, ENDS, GOAL, Flags, Floats, Ints
from tabq_engine.wording import counted, did_you_mean, quoted
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.outcomes import Outcomes, merged, to_mdp
from tabq_server.worlds.step_limit import with_step_limit
from tabq_server.worlds.tables.transitions import Transitions, check_rows
from tabq_server.worlds.world import Labels

_LONGEST_LOOSE_END = 100  # steps; a longer trail of states seen once is no model of anything
_MOST_SUGGESTIONS = 20_000  # labels searched for a near miss, which is slow
_PUNCTUATION = re.compile(r"[\s()\[\]]")


def table_world(rows: Transitions, spec: WorldSpec) -> ModelWorld:
    notes = rows.notes + check_rows(rows)
    is_log = rows.probability is None
    weight = np.ones(len(rows.state)) if rows.probability is None else rows.probability
    done = np.zeros(len(weight), np.bool_) if rows.done is None else rows.done

    goals = _states_named(rows, "goal", spec.goal)
    endings = goals | _states_named(rows, "endings", spec.endings)
    if not is_log:  # a log shows too little of a state to say that it always ends
        endings |= _marked_endings(rows, weight > 0, done)
    ends = done | endings[rows.next_state]
    used = (weight > 0) & ~endings[rows.state]
    if is_log:
        notes.append(f"the model was estimated by counting {counted(used.sum(), 'observed step')}")
        used, cut = _without_loose_ends(rows, used, ends)
        notes += cut
    acting = _among(rows, rows.state[used])
    _refuse_dead_ends(rows, used & ~ends & ~acting[rows.next_state], acting)
    start = _start(rows, spec, acting, endings)

    reaches_goal = goals[rows.next_state]
    if rows.best_endings_are_goals and not spec.goal and (used & ends).any():
        reaches_goal = ends & (rows.reward == rows.reward[used & ends].max())
    ending = np.select([reaches_goal, ends], [GOAL, ENDS], CONTINUES).astype(np.uint8)
    given = Outcomes(rows.pairs(), rows.next_state, weight, rows.reward, ending)
    outcomes = merged(given.take(used))
    totals = np.bincount(outcomes.pair, outcomes.probability)
    outcomes = outcomes._replace(probability=outcomes.probability / totals[outcomes.pair])
    if is_log and (untried := acting.sum() * len(rows.actions) - np.count_nonzero(totals)):
        notes.append(f"{counted(untried, 'state-action pair')} never tried can't be chosen")

    mdp = to_mdp(outcomes, len(rows.actions), start, bool(spec.goal or reaches_goal.any()))
    labels = Labels(rows.actions, rows.states)
    world = ModelWorld(labels, mdp, estimated=is_log or rows.estimated, notes=notes)
    return with_step_limit(world, goals, spec)


def _among(rows: Transitions, states: Ints) -> Flags:
    """For each state, whether it is among these."""
    return np.bincount(states, minlength=len(rows.states)) > 0


def _states_named(rows: Transitions, option: str, names: Sequence[str]) -> Flags:
    chosen = np.zeros(len(rows.states), np.bool_)
    exact = {label: state for state, label in enumerate(rows.states)} if names else {}
    unpunctuated = {}
    if not exact.keys() >= set(names):  # "3,4" and "(3, 4)" name the same state
        unpunctuated = {_PUNCTUATION.sub("", label): state for label, state in exact.items()}
    for name in names:
        state = exact.get(name, unpunctuated.get(_PUNCTUATION.sub("", name)))
        if state is None:
            raise InvalidInput(
                f"{option}: there is no state {quoted(name)}"
                + (_nearest(name, rows.states) or f"; the first is {quoted(rows.states[0])}")
            )
        chosen[state] = True
    return chosen


def _nearest(name: str, labels: list[str]) -> str:
    same_letters = [label for label in labels if label.casefold() == name.casefold()]
    if same_letters:
        return f"; did you mean {quoted(same_letters[0])}?"
    return did_you_mean(name[:100], filter(str.isprintable, labels[:_MOST_SUGGESTIONS]))


def _marked_endings(rows: Transitions, possible: Flags, done: Flags) -> Flags:
    """The states that `done` marks: those with no rows, or only Gymnasium's placeholder loops."""
    placeholder = done & (rows.next_state == rows.state) & (rows.reward == 0)
    has_rows = _among(rows, rows.state)
    has_choices = _among(rows, rows.state[possible & ~placeholder])
    ended_in = _among(rows, rows.next_state[possible & done])
    continued_in = _among(rows, rows.next_state[possible & ~done])
    return ended_in & (~has_rows | ~(has_choices | continued_in))


def _without_loose_ends(rows: Transitions, used: Flags, ends: Flags) -> tuple[Flags, list[str]]:
    """Leave out the steps into states where the log stops before it shows what happens next.

    As endings they would be free exits. Without a `done` column, only the log's last state is
    taken to be cut off, since any other is more likely an ending that the user didn't mark.
    """
    kept = used.copy()
    for step in range(_LONGEST_LOOSE_END):
        loose = kept & ~ends & ~_among(rows, rows.state[kept])[rows.next_state]
        if not loose.any():
            break
        if rows.done is None and np.flatnonzero(loose).tolist() != [len(used) - 1 - step]:
            return used, []
        kept &= ~loose
    if loose.any() or not kept.any() or len(cut := np.flatnonzero(used & ~kept)) == 0:
        return used, []
    return kept, [f"{rows.locate(cut)}: left out, as the log doesn't show what happens next"]


def _refuse_dead_ends(rows: Transitions, dead_ends: Flags, acting: Flags) -> None:
    if dead_ends.any():
        first = np.flatnonzero(dead_ends)[:1]
        name = rows.states[rows.next_state[first[0]]]
        others = [rows.states[state] for state in np.flatnonzero(acting)]
        raise InvalidInput(
            f"{rows.locate(first)}: state {quoted(name)} has no rows of its own; if it ends the "
            f"episode, mark it with done, or the goal or endings option{_nearest(name, others)}"
        )


def _start(rows: Transitions, spec: WorldSpec, acting: Flags, endings: Flags) -> Floats:
    if spec.start:
        start = _states_named(rows, "start", spec.start).astype(np.float64)
    elif rows.start is None:
        start = _among(rows, rows.state[:1]).astype(np.float64)
    elif rows.probability is None and rows.start[acting].any():
        start = rows.start * (acting | endings)  # a sampled start may have been a loose end
    else:
        start = rows.start
    stuck = np.flatnonzero((start > 0) & ~acting)
    if len(stuck):
        raise InvalidInput(
            f"the start, state {quoted(rows.states[stuck[0]])}, "
            f"{'is an ending' if endings[stuck[0]] else 'has no actions'}; "
            "choose another with the start option"
        )
    return start
