"""Transitions and their options as a world: where it starts, and where it ends."""

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags
from tabq_engine.wording import quoted
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.outcomes import Outcomes, merged, to_mdp
from tabq_server.worlds.step_limit import with_step_limit
from tabq_server.worlds.tables.options import (
    check_start,
    ending_codes,
    given_start,
    named_endings,
    nearest_label,
)
from tabq_server.worlds.tables.transitions import Transitions, check_rows
from tabq_server.worlds.world import Labels


def table_world(rows: Transitions, spec: WorldSpec) -> ModelWorld:
    assert rows.probability is not None  # or else it is a log
    notes = rows.notes + check_rows(rows)
    possible = rows.probability > 0
    done = np.zeros(len(possible), np.bool_) if rows.done is None else rows.done

    goals, endings = named_endings(rows, spec)
    endings |= _marked_endings(rows, possible, done)
    ends = done | endings[rows.next_state]
    used = possible & ~endings[rows.state]
    acting = rows.among(rows.state[used])
    refuse_dead_ends(rows, used & ~ends & ~acting[rows.next_state], acting)
    start = given_start(rows, spec)
    if start is None:
        start = rows.among(rows.state[:1]).astype(np.float64) if rows.start is None else rows.start
    check_start(rows, start, acting, endings)

    ending, has_goals = ending_codes(rows, spec, goals[rows.next_state], ends & used)
    given = Outcomes(rows.pairs(), rows.next_state, rows.probability, rows.reward, ending)
    outcomes = merged(given.take(used))
    totals = np.bincount(outcomes.pair, outcomes.probability)
    outcomes = outcomes._replace(probability=outcomes.probability / totals[outcomes.pair])

    mdp = to_mdp(outcomes, len(rows.actions), start, has_goals)
    world = ModelWorld(Labels(rows.actions, rows.states), mdp, rows.estimated, notes=notes)
    return with_step_limit(world, goals, spec)


def _marked_endings(rows: Transitions, possible: Flags, done: Flags) -> Flags:
    """The states that `done` marks: those with no rows, or only Gymnasium's placeholder loops."""
    placeholder = done & (rows.next_state == rows.state) & (rows.reward == 0)
    has_rows = rows.among(rows.state)
    has_choices = rows.among(rows.state[possible & ~placeholder])
    ended_in = rows.among(rows.next_state[possible & done])
    continued_in = rows.among(rows.next_state[possible & ~done])
    return ended_in & (~has_rows | ~(has_choices | continued_in))


def refuse_dead_ends(rows: Transitions, dead_ends: Flags, acting: Flags) -> None:
    if dead_ends.any():
        first = np.flatnonzero(dead_ends)[:1]
        name = rows.states[rows.next_state[first[0]]]
        others = [rows.states[state] for state in np.flatnonzero(acting)]
        hint = nearest_label(name, others)
        raise InvalidInput(
            f"{rows.locate(first)}: state {quoted(name)} has no rows of its own; if it ends the "
            f"episode, mark it with done, or the goal or endings option{hint}"
        )
