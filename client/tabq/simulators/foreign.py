"""A Q-table or a policy from anywhere, laid out to be played in a simulator."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from tabq.results.q_tables import Policy, QTable
from tabq.simulators.observations import name_of
from tabq.sources.arrays import as_floats
from tabq_engine.errors import InvalidInput
from tabq_engine.simulators.states import States
from tabq_proto.simulators import Table, axes_of, labelled_table
from tabq_proto.v1.simulators_pb2 import SimulatorSpec


def table_to_play(simulator: SimulatorSpec, q_table: object, policy: object) -> Table:
    """What has labels is matched by them, and an array by position."""
    if isinstance(policy, Policy) and policy.q_table:
        q_table, policy = policy.q_table, None
    if isinstance(q_table, QTable):
        columns = list(map(name_of, q_table.actions))
        if observer := q_table._observer:
            return Table(observer.states, q_table.values, list(observer.spec.actions))
        return labelled_table(
            simulator, list(map(name_of, q_table.states)), q_table.values, columns
        )
    if isinstance(policy, Mapping):
        columns = list(dict.fromkeys(map(name_of, policy.values())))
        chosen = np.array([columns.index(name_of(action)) for action in policy.values()])
        return labelled_table(
            simulator, list(map(name_of, policy)), np.eye(len(columns))[chosen], columns
        )

    states, width = States(axes_of(simulator.axes)), len(simulator.actions)
    if hasattr(q_table, "columns"):  # which np.asarray would strip of its labels
        frame = cast(Any, q_table).drop(columns="policy", errors="ignore")
        rows, columns = list(map(name_of, frame.index)), list(map(name_of, frame.columns))
        return labelled_table(simulator, rows, as_floats(frame, "q_table"), columns)
    try:
        q = np.asarray(q_table, np.float64) if policy is None else np.eye(width)[np.asarray(policy)]
    except (TypeError, ValueError, IndexError):
        q = np.zeros(0)
    if q.shape == (*(axis.bins for axis in states.axes), width):
        q = q.reshape(-1, width)
    if not simulator.axes or q.shape != (len(states), width):
        raise InvalidInput(
            "in a simulator, give a run, a QTable or a mapping from states to actions; or, if its "
            "observations are whole numbers, an array with a row for each"
        )
    return Table(states, q, list(simulator.actions))
