"""How likely each of a world's starts is."""

from collections.abc import Sequence

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.worlds.outcomes import LARGEST_REWARD


def check_start_weights(spec: WorldSpec) -> None:
    weights = np.array(spec.start_weights)
    if not len(weights):
        return
    if len(weights) != len(spec.start):
        raise InvalidInput(
            f"start_weights needs one number for each start: {len(spec.start)}, not {len(weights)}"
        )
    if not ((weights >= 0) & (weights <= LARGEST_REWARD)).all() or not weights.any():
        raise InvalidInput("the starts' weights must be finite and at least 0, and one above 0")


def start_weights(spec: WorldSpec, states: Sequence[int], n_states: int) -> Floats:
    """Each state's weight, given the states that `spec.start` names, in its order."""
    if spec.start_weights:
        return np.bincount(states, spec.start_weights, n_states).astype(np.float64)
    return (np.bincount(states, minlength=n_states) > 0).astype(np.float64)
