"""The ways to give a world, a run, an experiment, a Q-table or a policy, as request fields."""

from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from tabq.labels import label
from tabq.results.experiments import Experiment
from tabq.results.q_tables import Policy, QTable
from tabq.results.runs import Run
from tabq.results.worlds import World
from tabq.sources import is_file, to_spec
from tabq.sources.files import read_bytes
from tabq_engine.errors import InvalidInput
from tabq_proto.arrays import to_matrix

RunLike = Run | int | str
ExperimentLike = Experiment | int | str


def world_fields(world: object, options: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`world` for a World, an id or a name; `spec` for a source, or a preset with options."""
    given = {name: value for name, value in (options or {}).items() if value is not None}
    if world is None:
        if given:
            raise InvalidInput(
                f"{min(given)} is no option here; a world's options go with its source"
            )
        return {"world": ""}
    if isinstance(world, World):
        if given:
            raise InvalidInput(
                f"a stored world can't be changed; give {min(given)} with its source"
            )
        return {"world": world.id}
    if isinstance(world, str) and not given and not is_file(world) and "\n" not in world:
        return {"world": world}
    return {"spec": to_spec(world, **given)}


def run_id(run: RunLike) -> int:
    """The id of a Run, or of a number that may be written as text."""
    if isinstance(run, Run):
        return run.id
    if isinstance(run, Integral) or (isinstance(run, str) and run.isdecimal()):
        return int(run)
    raise InvalidInput(f"a run is a Run or its number, not {run!r:.80}")


def experiment_key(experiment: ExperimentLike) -> str:
    """An Experiment's id, or an id or a name as it was given."""
    return str(experiment.id if isinstance(experiment, Experiment) else experiment)


def q_table_fields(table: Any, field: str, file_field: str) -> dict[str, Any]:
    """An array, a DataFrame or a QTable in `field`; or a file's bytes in `file_field`."""
    if table is None:
        return {}
    if isinstance(table, str | Path):
        # Protobuf sends no empty bytes, so an empty file goes as a blank line, to be refused.
        return {file_field: read_bytes(Path(table)) or b"\n"}
    labels: dict[str, Any] = {}
    if isinstance(table, QTable):
        table, labels = table.values, {"states": table.states, "actions": table.actions}
    elif hasattr(table, "columns") and getattr(table.index, "name", None) == "state":
        table = table.drop(columns="policy", errors="ignore")  # as to_dataframe makes it
        labels = {"states": table.index, "actions": table.columns}
    try:
        values = np.asarray(table, np.float64)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.ndim != 2:
        raise InvalidInput(
            f"{field} must be numbers, with a row for each state and a column for each action"
        )
    matrix = to_matrix(values)
    for axis, names in labels.items():
        getattr(matrix, axis).extend(map(label, names))
    return {field: matrix}


def policy_fields(policy: object) -> dict[str, Any]:
    """A mapping from states to actions, each state's action index, or a path."""
    if isinstance(policy, str | Path):
        return q_table_fields(policy, "policy", "file")
    if isinstance(policy, Policy) and (table := policy.q_table):
        choices = zip(table.states, policy, strict=True)
        policy = {state: table.actions[action] for state, action in choices if action >= 0}
    if isinstance(policy, Mapping):
        return {"policy": {label(state): label(action) for state, action in policy.items()}}
    indices = np.asarray(policy)
    if indices.dtype.kind not in "iu":
        raise InvalidInput(
            "policy must be a mapping from states to actions, or each state's action index"
        )
    return {"action_indices": indices.ravel().tolist()}
