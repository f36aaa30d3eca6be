"""What the routes to a world's goals mean for it: its step limit, and what to warn of."""

from dataclasses import replace

import numpy as np

from tabq_engine.graph import NEVER, reachable, steps_to_ending
from tabq_engine.mdp import GOAL, Flags, Ints, outcome_counts
from tabq_engine.wording import counted, listed, quoted
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits
from tabq_server.worlds.world import World

_FEWEST_STEPS = 1000
_STEPS_PER_ROUTE = 10


def with_step_limit(world: World, goals: Flags, spec: WorldSpec) -> World:
    """The world with its max_steps, and with notes on goals that are out of reach."""
    mdp = world.mdp
    if not mdp.has_goals:
        return replace(world, mdp=mdp._replace(max_steps=spec.max_steps or _FEWEST_STEPS))
    routes = steps_to_ending(mdp, GOAL)[mdp.start > 0]
    longest = int(routes[routes != NEVER].max(initial=0))
    default = min(max(_FEWEST_STEPS, _STEPS_PER_ROUTE * longest), limits.MAX_STEPS.most)
    world = replace(world, mdp=mdp._replace(max_steps=spec.max_steps or default))
    return replace(world, notes=world.notes + _warnings(world, goals, routes))


def _warnings(world: World, goals: Flags, routes: Ints) -> list[str]:
    if routes.min() == NEVER:
        return ["the goal is unreachable: no route leads to it from the start"]
    notes = []
    if stranded := np.count_nonzero(routes == NEVER):
        notes.append(f"the goal is unreachable from {stranded:,} of the {len(routes):,} starts")
    if routes.min() > world.mdp.max_steps:
        notes.append(
            f"the goal is unreachable within max_steps, {world.mdp.max_steps:,}: "
            f"the shortest route takes {routes.min():,} steps"
        )
    if goals.sum() > 1 and len(missed := np.flatnonzero(goals & ~_entered(world))):
        names = listed([quoted(world.labels.state(state)) for state in missed.tolist()])
        notes.append(f"{counted(len(missed), 'unreachable goal')}: {names}")
    return notes


def _entered(world: World) -> Flags:
    """The states that some episode can enter, if only to end there."""
    mdp = world.mdp
    visited, entered = np.zeros((2, mdp.n_states), np.bool_)
    visited[reachable(mdp)] = True
    entered[mdp.next_state[np.repeat(visited, outcome_counts(mdp).sum(axis=1))]] = True
    return entered
