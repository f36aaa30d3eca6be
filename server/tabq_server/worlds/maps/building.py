"""A map and its options as a world."""

import math

import numpy as np
from numpy.typing import NDArray

from tabq_engine import mdp as codes
from tabq_engine.errors import InvalidInput
from tabq_engine.graph import route_length
from tabq_engine.mdp import Floats, Mdp
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits
from tabq_server.worlds.maps.moves import HEADINGS, Moves, moves_on, stop_at_thin_walls
from tabq_server.worlds.maps.reading import Map
from tabq_server.worlds.maps.terrain import (
    CLIFF,
    GOAL,
    GOAL_REWARD,
    PIT,
    PIT_REWARD,
    START,
    Terrain,
    cell_numbers,
    terrain_of,
)
from tabq_server.worlds.maps.thin_walls import as_digits
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.outcomes import LARGEST_REWARD, Outcomes, check_size, merged, to_mdp
from tabq_server.worlds.presets import ExtraRules
from tabq_server.worlds.starts import start_weights
from tabq_server.worlds.step_limit import with_step_limit
from tabq_server.worlds.world import Labels

_CELLS_AT_ONCE = 4096  # so that sorting their outcomes stays in the processor's cache


def map_world(drawn: Map, spec: WorldSpec, rules: ExtraRules) -> ModelWorld:
    check_size(len(drawn.rows) * len(drawn.rows[0]), len(HEADINGS))
    chances = _heading_chances(spec.slip)
    terrain = terrain_of(drawn, spec)
    edge_reward = terrain.step_reward if rules.edge_reward is None else rules.edge_reward
    moves = moves_on(terrain, spec.wind, edge_reward)
    if drawn.thin_walls:
        if any(spec.wind):
            raise InvalidInput("wind can't blow in a maze with thin walls; leave it out")
        wall_reward = spec.wall_reward if spec.HasField("wall_reward") else terrain.step_reward
        stop_at_thin_walls(moves, drawn.thin_walls, wall_reward)
    for jump in rules.jumps:
        moves.target[jump.source] = jump.target
        moves.reward[jump.source] = jump.reward

    start = (terrain.kind == START).ravel().astype(np.float64)
    if spec.start:
        start = start_weights(spec, cell_numbers(terrain, "start", spec.start), len(start))
    outcomes = _outcomes(terrain, moves, chances, start)
    mdp = to_mdp(outcomes, len(HEADINGS), start, GOAL in terrain.kind)
    notes = drawn.notes + _lower_pit_reward(mdp, terrain, spec.slip)
    if not mdp.has_goals and mdp.reward.max() <= 0:
        notes.append("the map has no goal; mark one, or give the goal option as ROW,COLUMN")
    labels = Labels(list(HEADINGS), grid=terrain.drawing())
    thin_walls = as_digits(drawn.thin_walls) if drawn.thin_walls else []
    world = ModelWorld(labels, mdp, thin_walls=thin_walls, notes=notes)
    return with_step_limit(world, (terrain.kind == GOAL).ravel(), spec)


def _heading_chances(slip: float) -> Floats:
    """The chance that each action takes each heading, as [actions, headings]."""
    if not 0 <= slip <= 1:
        raise InvalidInput(f"slip must be from 0 to 1, not {slip:g}")
    directions = np.array(list(HEADINGS.values()))
    cosine = directions @ directions.T
    ahead, sideways = cosine == 1, cosine == 0
    return np.select([ahead, sideways], [1 - slip, slip / 2], 0.0)


def _outcomes(terrain: Terrain, moves: Moves, chances: Floats, start: Floats) -> Outcomes:
    kind = terrain.kind.ravel()
    cells = np.flatnonzero(terrain.walkable()).astype(np.int32)
    action, heading = np.argwhere(chances).T.astype(np.int32)  # each way that a step can go
    ending = np.select([kind == GOAL, kind == PIT], [codes.GOAL, codes.ENDS]).astype(np.uint8)

    falls_by_heading = (kind == CLIFF)[moves.target[cells]].sum(axis=0)
    falls = int(falls_by_heading[heading].sum())
    most_outcomes = len(cells) * len(heading) + falls * (int(np.count_nonzero(start)) - 1)
    limits.TRANSITIONS.check(most_outcomes, "use a smaller map or fewer starts")

    # Filling one array for each column, batch by batch, takes half the memory of joining batches.
    columns = [np.empty(most_outcomes, dtype) for dtype in ("i4", "i4", "f8", "f8", "u1")]
    filled = 0
    for batch in np.array_split(cells, math.ceil(len(cells) / _CELLS_AT_ONCE)):
        target = moves.target[batch].take(heading, axis=1).ravel()
        outcomes = Outcomes(
            pair=(batch[:, None] * len(HEADINGS) + action).ravel(),
            next_state=target,
            probability=np.tile(chances[action, heading], len(batch)),
            reward=moves.reward[batch].take(heading, axis=1).ravel(),
            ending=ending.take(target),
        )
        outcomes = merged(_falls_to_starts(outcomes, kind, start) if falls else outcomes)
        for column, values in zip(columns, outcomes, strict=True):
            column[filled : filled + len(outcomes.pair)] = values
        filled += len(outcomes.pair)
    return Outcomes._make(column[:filled] for column in columns)


def _falls_to_starts(outcomes: Outcomes, kind: NDArray[np.uint8], start: Floats) -> Outcomes:
    """Each fall from the cliff becomes one outcome for each start, by its weight."""
    starts = np.flatnonzero(start)
    copies = np.where(kind[outcomes.next_state] == CLIFF, len(starts), 1)
    copied = outcomes.take(np.repeat(np.arange(len(copies)), copies))
    fell = kind[copied.next_state] == CLIFF
    copied.next_state[fell] = np.tile(starts, fell.sum() // len(starts))
    copied.probability[fell] *= start[copied.next_state[fell]]
    copied.probability[fell] /= start.sum()
    return copied


def _lower_pit_reward(mdp: Mdp, terrain: Terrain, slip: float) -> list[str]:
    """Lower the default reward of pits until jumping in is no way to save a long walk."""
    if not (mdp.has_goals and terrain.default_pits.any()):
        return []
    # A generous estimate: a slip wastes its move, and keeping clear of pits wastes as many more.
    steps = route_length(mdp) / max(1 - slip, 0.25) ** 2
    worst_step = min(terrain.reward[terrain.walkable()].min(), 0)
    goal_reward = min(terrain.reward[terrain.kind == GOAL].min(), GOAL_REWARD)
    reward = max(np.floor(2 * (goal_reward + steps * worst_step)), -LARGEST_REWARD)
    if reward >= PIT_REWARD:
        return []
    mdp.reward[terrain.default_pits.ravel()[mdp.next_state]] = reward
    return [f"pits pay {reward:g}, so that a walk to the goal is better; pit_reward changes that"]
