"""The ways to give a world, a run, an experiment, a Q-table or a policy, as request fields."""

import io
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from tabq.labels import label
from tabq.results.experiments import Experiment
from tabq.results.q_tables import Policy, QTable
from tabq.results.runs import Run
from tabq.results.worlds import World
from tabq.simulators.observations import flattened, name_of
from tabq.sources import is_file, to_spec
from tabq.sources.arrays import as_floats
from tabq.sources.files import read_bytes
from tabq.sources.frames import frame_message
from tabq.sources.options import check_known
from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import with_ties_settled
from tabq_proto.arrays import to_matrix

_WORLD_ID_LENGTH = 16  # and one may be all digits

RunLike = Run | int | str
ExperimentLike = Experiment | int | str


def world_fields(world: object, options: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`world` for a World, an id or a name; `spec` for a source, or a preset with options."""
    check_known(options or {})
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


def actor_fields(actor: RunLike | World) -> dict[str, Any]:
    """`run` for a Run or its id, and `world` for a World or a name."""
    if isinstance(actor, World):
        return {"world": actor.id}
    is_name = isinstance(actor, str) and not (actor.isdecimal() and len(actor) < _WORLD_ID_LENGTH)
    return {"world": actor} if is_name else {"run": run_id(actor)}


def experiment_key(experiment: ExperimentLike) -> str:
    """An Experiment's id, or an id or a name as it was given."""
    return str(experiment.id if isinstance(experiment, Experiment) else experiment)


def q_table_fields(table: Any, field: str, prefix: str = "") -> dict[str, Any]:
    """An array or a QTable in `field`; anything else in the field `file` or `frame`."""
    if table is None:
        return {}
    if isinstance(table, str | os.PathLike):
        # Protobuf sends no empty bytes, so an empty file goes as a blank line, to be refused.
        return {f"{prefix}file": read_bytes(Path(table)) or b"\n"}
    if isinstance(table, QTable):
        matrix = to_matrix(with_ties_settled(table.values, table.policy))
        matrix.states.extend(table.state_labels)
        matrix.actions.extend(map(label, table.actions))
        return {field: matrix}
    if hasattr(table, "reset_index"):
        frame = table if table.ndim == 2 else table.to_frame("q")
        return {f"{prefix}frame": frame_message(frame, with_index=True)}
    if isinstance(table, Mapping):
        return {f"{prefix}file": json.dumps(_labelled(table, field)).encode()}
    if hasattr(table, "columns"):
        raise InvalidInput(f"{field} has labels that would be lost; give it as a pandas DataFrame")
    values = as_floats(table, field)
    if values.ndim == 2:
        return {field: to_matrix(values)}
    file = io.BytesIO()
    np.save(file, values)
    return {f"{prefix}file": file.getvalue()}


def _labelled(values: object, field: str) -> object:
    """Nested dictionaries of numbers, as JSON can hold them."""
    if isinstance(values, Mapping):
        return {label(key): _labelled(inner, field) for key, inner in values.items()}
    return as_floats(values, field).tolist()


def policy_fields(policy: object) -> dict[str, Any]:
    """A mapping from states to actions, each state's action index, or a path."""
    if isinstance(policy, str | os.PathLike) or hasattr(policy, "columns"):
        return q_table_fields(policy, "policy")
    if hasattr(policy, "to_dict"):  # a pandas Series, whose index has the states
        policy = policy.dropna().to_dict()  # type: ignore[attr-defined]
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


def state_fields(state: object) -> dict[str, Any]:
    """Its name and, if it is made of numbers, those too: only the server knows which it needs."""
    fields: dict[str, Any] = {"state": name_of(state)}
    with suppress(TypeError, OverflowError):
        fields["observation"] = flattened(state)
    return fields
