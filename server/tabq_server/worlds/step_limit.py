"""A world's step limit, which follows from how far its goals are, and notes on those too far."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from tabq_engine.graph import NEVER, reachable, steps_to_ending
from tabq_engine.mdp import GOAL, Flags, Ints, Mdp, has_endings, outcome_counts
from tabq_engine.turns import give_way
from tabq_engine.wording import counted, listed, quoted
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits
from tabq_server.worlds.model_world import DEFAULT_MAX_STEPS, ModelWorld

_World = TypeVar("_World", bound=ModelWorld)

_TIMES_THE_DISTANCE = 10
_NO_ROUTE, _TOO_FAR = "the goal is unreachable: ", "the goal is unreachable within max_steps"


def with_step_limit(world: _World, goals: Flags, spec: WorldSpec) -> _World:
    """The world with its max_steps, and with notes on goals that are out of reach."""
    give_way()
    mdp = world.mdp
    if not mdp.has_goals:
        limit_is_given = spec.max_steps == DEFAULT_MAX_STEPS and not has_endings(mdp)
        mdp = mdp._replace(max_steps=spec.max_steps or DEFAULT_MAX_STEPS)
        return replace(world, mdp=mdp, limit_is_given=limit_is_given)
    distances = steps_to_ending(mdp, GOAL)[mdp.start > 0]  # from each start to its nearest goal
    farthest = int(distances[distances != NEVER].max(initial=0))
    default = min(max(DEFAULT_MAX_STEPS, _TIMES_THE_DISTANCE * farthest), limits.MAX_STEPS.most)
    world = replace(world, mdp=mdp._replace(max_steps=spec.max_steps or default))
    return replace(world, notes=world.notes + _unreachable_notes(world, goals, distances))


def why_no_goal_is_reached(notes: list[str]) -> str | None:
    """The one of a world's notes that says so, if no policy can reach a goal."""
    return next((note for note in notes if note.startswith((_NO_ROUTE, _TOO_FAR))), None)


def _unreachable_notes(world: ModelWorld, goals: Flags, distances: Ints) -> list[str]:
    if distances.min() == NEVER:
        return [f"{_NO_ROUTE}no route leads to it from the start"]
    notes = []
    if stranded := np.count_nonzero(distances == NEVER):
        notes.append(f"the goal is unreachable from {stranded:,} of the {len(distances):,} starts")
    if distances.min() > world.mdp.max_steps:
        notes.append(
            f"{_TOO_FAR}, {world.mdp.max_steps:,}: "
            f"the shortest route takes {distances.min():,} steps"
        )
    if goals.sum() > 1:
        missed = np.flatnonzero(goals & ~_entered(world.mdp)).tolist()
        names = [quoted(world.labels.state(state)) for state in missed]
        if names:
            notes.append(f"{counted(len(names), 'unreachable goal')}: {listed(names)}")
    return notes


def _entered(mdp: Mdp) -> Flags:
    """The states that some episode can enter, if only to end there."""
    visited = np.zeros(mdp.n_states, np.bool_)
    visited[reachable(mdp)] = True
    can_happen = np.repeat(visited, outcome_counts(mdp).sum(axis=1))  # for each outcome
    entered = np.zeros(mdp.n_states, np.bool_)
    entered[mdp.next_state[can_happen]] = True
    return entered
