"""A table of transitions and its options as a world: where it starts, and where it ends."""

import re
from collections.abc import Sequence

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import CONTINUES, ENDS, GOAL, Flags, Floats, Ints
from tabq_engine.wording import counted, did_you_mean, quoted
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.worlds.outcomes import Outcomes, merged, to_mdp
from tabq_server.worlds.step_limit import with_step_limit
from tabq_server.worlds.tables.transitions import Table, check_rows
from tabq_server.worlds.world import Labels, World

_LONGEST_LOOSE_END = 100  # steps; a longer trail of states seen once is no model of anything
_MOST_SUGGESTIONS = 20_000  # labels searched for a near miss, which is slow
_PUNCTUATION = re.compile(r"[\s()\[\]]")


def table_world(table: Table, spec: WorldSpec) -> World:
    notes = table.notes + check_rows(table)
    is_log = table.probability is None
    weight = np.ones(len(table.state)) if table.probability is None else table.probability
    done = np.zeros(len(weight), np.bool_) if table.done is None else table.done

    goals = _named(table, "goal", spec.goal)
    endings = goals | _named(table, "endings", spec.endings)
    if not is_log:  # a log shows too little of a state to say that it always ends
        endings |= _endings(table, weight > 0, done)
    ends = done | endings[table.next_state]
    rows = (weight > 0) & ~endings[table.state]
    if is_log:
        notes.append(f"the model was estimated by counting {counted(rows.sum(), 'observed step')}")
        rows, cut = _without_loose_ends(table, rows, ends)
        notes += cut
    acting = _any(table, table.state[rows])
    _refuse_dead_ends(table, rows & ~ends & ~acting[table.next_state], acting)
    start = _start(table, spec, acting, endings)

    wins = goals[table.next_state]
    if table.best_endings_are_goals and not spec.goal and (rows & ends).any():
        wins = ends & (table.reward == table.reward[rows & ends].max())
    ending = np.select([wins, ends], [GOAL, ENDS], CONTINUES).astype(np.uint8)
    given = Outcomes(table.pairs(), table.next_state, weight, table.reward, ending)
    outcomes = merged(given.take(rows))
    totals = np.bincount(outcomes.pair, outcomes.probability)
    outcomes = outcomes._replace(probability=outcomes.probability / totals[outcomes.pair])
    if is_log and (untried := acting.sum() * len(table.actions) - np.count_nonzero(totals)):
        notes.append(f"{counted(untried, 'state-action pair')} never tried can't be chosen")

    mdp = to_mdp(outcomes, len(table.actions), start, bool(spec.goal or wins.any()))
    labels = Labels(table.actions, table.states)
    world = World(mdp, labels, estimated=is_log or table.estimated, notes=notes)
    return with_step_limit(world, goals, spec)


def _any(table: Table, states: Ints) -> Flags:
    """For each of the table's states, whether it is among these."""
    return np.bincount(states, minlength=len(table.states)) > 0


def _named(table: Table, option: str, names: Sequence[str]) -> Flags:
    chosen = np.zeros(len(table.states), np.bool_)
    exact = {label: state for state, label in enumerate(table.states)} if names else {}
    loose = {}
    if not exact.keys() >= set(names):  # "3,4" and "(3, 4)" are one cell
        loose = {_PUNCTUATION.sub("", label): state for label, state in exact.items()}
    for name in names:
        state = exact.get(name, loose.get(_PUNCTUATION.sub("", name)))
        if state is None:
            raise InvalidInput(
                f"{option}: there is no state {quoted(name)}"
                + (_nearest(name, table.states) or f"; the first is {quoted(table.states[0])}")
            )
        chosen[state] = True
    return chosen


def _nearest(name: str, labels: list[str]) -> str:
    same_letters = [label for label in labels if label.casefold() == name.casefold()]
    if same_letters:
        return f"; did you mean {quoted(same_letters[0])}?"
    return did_you_mean(name[:100], filter(str.isprintable, labels[:_MOST_SUGGESTIONS]))


def _endings(table: Table, possible: Flags, done: Flags) -> Flags:
    """The states that `done` marks: those with no rows, or only Gymnasium's placeholder loops."""
    placeholder = done & (table.next_state == table.state) & (table.reward == 0)
    has_rows = _any(table, table.state)
    has_choices = _any(table, table.state[possible & ~placeholder])
    ended_in = _any(table, table.next_state[possible & done])
    continued_in = _any(table, table.next_state[possible & ~done])
    return ended_in & (~has_rows | ~(has_choices | continued_in))


def _without_loose_ends(table: Table, rows: Flags, ends: Flags) -> tuple[Flags, list[str]]:
    """Leave out the steps into states where the log stops before it shows what happens next.

    As endings they would be free exits. Without a `done` column, only the log's last state is
    taken to be cut off, since any other is more likely an ending that the user didn't mark.
    """
    kept = rows.copy()
    for step in range(_LONGEST_LOOSE_END):
        loose = kept & ~ends & ~_any(table, table.state[kept])[table.next_state]
        if not loose.any():
            break
        if table.done is None and np.flatnonzero(loose).tolist() != [len(rows) - 1 - step]:
            return rows, []
        kept &= ~loose
    if loose.any() or not kept.any() or len(cut := np.flatnonzero(rows & ~kept)) == 0:
        return rows, []
    return kept, [f"{table.locate(cut)}: left out, as the log doesn't show what happens next"]


def _refuse_dead_ends(table: Table, dead_ends: Flags, acting: Flags) -> None:
    if dead_ends.any():
        rows = np.flatnonzero(dead_ends)[:1]
        name = table.states[table.next_state[rows[0]]]
        others = [table.states[state] for state in np.flatnonzero(acting)]
        raise InvalidInput(
            f"{table.locate(rows)}: state {quoted(name)} has no rows of its own; if it ends the "
            f"episode, mark it with done, or the goal or endings option{_nearest(name, others)}"
        )


def _start(table: Table, spec: WorldSpec, acting: Flags, endings: Flags) -> Floats:
    if spec.start:
        start = _named(table, "start", spec.start).astype(np.float64)
    elif table.start is None:
        start = _any(table, table.state[:1]).astype(np.float64)
    elif table.probability is None and table.start[acting].any():
        start = table.start * (acting | endings)  # a sampled start may have been a loose end
    else:
        start = table.start
    if len(stuck := np.flatnonzero((start > 0) & ~acting)):
        raise InvalidInput(
            f"the start, state {quoted(table.states[stuck[0]])}, "
            f"{'is an ending' if endings[stuck[0]] else 'has no actions'}; "
            "choose another with the start option"
        )
    return start
