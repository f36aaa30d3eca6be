"""A Q-table or a policy from anywhere, laid out to be played in a simulator."""

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabq.results.q_tables import Policy, QTable
from tabq.simulators.observations import name_of
from tabq.sources.arrays import as_floats
from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats, with_ties_settled
from tabq_engine.simulators.states import States
from tabq_proto.simulators import Table, axes_of, labelled_table
from tabq_proto.v1.simulators_pb2 import SimulatorSpec

_FORMS = (
    "give a run, a QTable, a mapping from states to actions or to their values, or a DataFrame "
    "with a row for each state; an array needs an observation_space of whole numbers"
)


def table_to_play(simulator: SimulatorSpec, q_table: object, policy: object) -> Table:
    """What has labels is matched by them, and an array by position."""
    if isinstance(q_table, str | os.PathLike) or isinstance(policy, str | os.PathLike):
        raise InvalidInput(f"a simulator can't score a file; {_FORMS}")
    if isinstance(policy, Policy) and policy.q_table:
        return _of_values(simulator, policy.q_table)
    return _of_values(simulator, q_table) if policy is None else _of_policy(simulator, policy)


def has_labels(given: object) -> bool:
    """Whether a Q-table says which state each of its values is for."""
    return isinstance(given, QTable | Mapping) or hasattr(given, "to_dict")


def _of_values(simulator: SimulatorSpec, given: Any) -> Table:
    if not has_labels(given):
        return _by_position(simulator, as_floats(given, "q_table"))
    if isinstance(given, QTable):
        q = with_ties_settled(given.values, given.policy)
        if observer := given.observer:
            return Table(observer.states, q, list(observer.spec.actions))
        return _by_labels(simulator, given.states, q, given.actions)
    if hasattr(given, "columns"):
        frame = _indexed_by_state(given).drop(columns="policy", errors="ignore")
        return _by_labels(simulator, frame.index, as_floats(frame, "q_table"), frame.columns)
    rows = _rows_of(given, simulator.actions[:])
    actions = list(dict.fromkeys(action for row in rows.values() for action in row))
    values = [[row.get(action, np.nan) for action in actions] for row in rows.values()]
    return _by_labels(simulator, rows, as_floats(values, "q_table"), actions)


def _rows_of(given: Mapping[Any, Any], actions: list[str]) -> dict[Any, dict[str, Any]]:
    """Values by state and action, from a dictionary or a Series in any of the usual forms."""
    rows: dict[Any, dict[str, Any]] = defaultdict(dict)
    for key, entry in given.items():
        if isinstance(entry, Mapping):
            rows[key] = {name_of(action): value for action, value in entry.items()}
        elif (values := as_floats(entry, "q_table")).shape == (len(actions),):
            rows[key] = dict(zip(actions, values, strict=True))
        elif values.ndim == 0 and isinstance(key, tuple) and len(key) == 2:
            state, action = key
            rows[state][name_of(action)] = entry
        else:
            raise InvalidInput(
                f"q_table: {key!r:.80} must be a state with a value for each of the "
                f"{len(actions):,} actions, or a (state, action) pair with one value"
            )
    return rows


def _of_policy(simulator: SimulatorSpec, given: Any) -> Table:
    """As a table that has 1 for each chosen action, and 0 for the others."""
    if hasattr(given, "columns"):
        if "policy" not in given.columns:
            raise InvalidInput("a policy's DataFrame needs a column titled policy")
        given = _indexed_by_state(given)["policy"]
    if hasattr(given, "to_dict"):  # a pandas Series, whose index has the states
        given = given.dropna().to_dict()
    if isinstance(given, Mapping):
        choices = list(map(name_of, given.values()))
        actions = list(dict.fromkeys(choices))
        is_chosen = [[choice == action for action in actions] for choice in choices]
        return _by_labels(simulator, given, np.array(is_chosen, np.float64), actions)
    indices, width = as_floats(given, "policy"), len(simulator.actions)
    if not np.isin(indices, range(-1, width)).all():
        raise InvalidInput(f"policy must have action indices below {width}, or -1 for no action")
    # Like a state that a mapping leaves out, one with no action takes the first legal one.
    return _by_position(simulator, np.equal.outer(indices, np.arange(width)).astype(np.float64))


def _indexed_by_state(frame: Any) -> Any:
    return frame.set_index("state") if "state" in frame.columns else frame


def _by_labels(simulator: SimulatorSpec, states: Any, q: Floats, actions: Any) -> Table:
    if not q.size:
        raise InvalidInput(f"there is nothing to score; {_FORMS}")
    q = np.where(np.isnan(q), -np.inf, q)  # a blank is never chosen
    return labelled_table(simulator, list(map(name_of, states)), q, list(map(name_of, actions)))


def _by_position(simulator: SimulatorSpec, q: Floats) -> Table:
    states, width = States(axes_of(simulator.axes)), len(simulator.actions)
    if q.shape == (*(axis.bins for axis in states.axes), width):
        q = q.reshape(-1, width)
    if not simulator.axes or q.shape != (len(states), width):
        raise InvalidInput(f"in a simulator, {_FORMS}")
    return Table(states, q, list(simulator.actions))
