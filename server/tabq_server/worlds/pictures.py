"""What it takes to draw a world's policies, beyond their labels.

It is recognised from the world's content, so it is no part of the world's id, and a world gets it
whatever form it came in.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from tabq_engine.mdp import CONTINUES, GOAL, Mdp
from tabq_proto.v1.policies_pb2 import Picture
from tabq_proto.v1.simulators_pb2 import SimulatorSpec
from tabq_server.worlds.blackjack import blackjack
from tabq_server.worlds.world import Description, Labels

_LAKE_ACTIONS = "LEFT", "DOWN", "RIGHT", "UP"  # as Gymnasium numbers them
_LAKE_MOVES = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
_LARGEST_LAKE = 100_000
_BLACKJACK = Picture(
    dimensions=["Player's sum", "Dealer's card", "Hand"],
    actions=["Stick", "Hit"],
    panels=["No usable ace", "Usable ace", "Natural"],
)
_BUILT_IN = {
    "cartpole": Picture(
        dimensions=["Position", "Speed", "Angle", "Angular speed"], actions=["Left", "Right"]
    ),
    "acrobot": Picture(
        dimensions=["Shoulder angle", "Elbow angle", "Shoulder speed", "Elbow speed"],
        actions=["Torque −1", "No torque", "Torque +1"],
    ),
    "mountain-car": Picture(dimensions=["Position", "Speed"], actions=["Left", "Coast", "Right"]),
    "pendulum": Picture(
        dimensions=["Angle", "Angular speed"],
        actions=["Torque −2", "Torque −1", "No torque", "Torque +1", "Torque +2"],
    ),
}


def of_simulator(simulator: SimulatorSpec) -> Picture:
    return _BUILT_IN.get(simulator.built_in, Picture())


def picture_of(labels: Labels, description: Description, load: Callable[[], Mdp]) -> Picture:
    """For a model. `load` is called only where the labels could be a lake's."""
    if horizon := description["horizon"]:
        return Picture(horizon=horizon)
    if labels.grid:
        return Picture(thin_walls=description.get("thin_walls"))
    if labels.actions == list("01") and labels.names == _blackjack_states():
        return _BLACKJACK
    if _is_numbered_like_a_lake(labels) and (rows := _lake(load())):
        return Picture(lake=rows, actions=_LAKE_ACTIONS)
    return Picture()


@cache
def _blackjack_states() -> list[str]:
    return list(blackjack().transitions.states)


def _is_numbered_like_a_lake(labels: Labels) -> bool:
    count = len(labels.names)
    has_the_size = labels.actions == list("0123") and 1 < count <= _LARGEST_LAKE
    return has_the_size and labels.names == list(map(str, range(count)))


def _lake(mdp: Mdp) -> list[str]:
    """The map's rows, if the states are cells in reading order and each action heads its way."""
    symbols = np.full(mdp.n_states, ".")
    symbols[mdp.start > 0] = "S"
    symbols[mdp.next_state[mdp.ending != CONTINUES]] = "H"
    symbols[mdp.next_state[mdp.ending == GOAL]] = "G"
    pairs = np.repeat(np.arange(mdp.n_states * mdp.n_actions), np.diff(mdp.first))
    on_ice = np.isin(symbols, ["S", "."])[pairs // mdp.n_actions]
    pairs, entered = pairs[on_ice], mdp.next_state[on_ice]
    states, actions = np.divmod(pairs, mdp.n_actions)

    longest_move = int(abs(entered - states).max(initial=0))
    for width in (longest_move, mdp.n_states):  # the second is for a lake of one row
        if not width or mdp.n_states % width:
            continue
        here, there = (np.column_stack(np.divmod(cells, width)) for cells in (states, entered))
        aimed_at = np.clip(here + _LAKE_MOVES[actions], 0, (mdp.n_states // width - 1, width - 1))
        are_neighbours = abs(there - here).sum(axis=1).max(initial=0) <= 1
        can_go_its_way = np.isin(pairs, pairs[(there == aimed_at).all(axis=1)]).all()
        slips_backward = ((there - here) * _LAKE_MOVES[actions] < 0).any()
        if are_neighbours and can_go_its_way and not slips_backward:
            return ["".join(row) for row in symbols.reshape(-1, width)]
    return []
