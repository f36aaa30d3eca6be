"""What runs in a worker process, or on a Dask worker."""

import sys
import sysconfig
import threading
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import cloudpickle

from tabq.simulators.adapters import adapter_for, made
from tabq.simulators.observations import action_from_json, name_of
from tabq.simulators.probing import probe
from tabq.simulators.simulator import Simulator
from tabq.simulators.steppers import PythonStepper
from tabq_engine.errors import InvalidInput
from tabq_engine.scoring.score import Score
from tabq_engine.simulators.hosted import Hosted
from tabq_engine.training.batches import Batch, Sliced, train_slice
from tabq_engine.training.race import Contender, race
from tabq_proto.simulators import traits_of
from tabq_proto.v1.simulators_pb2 import SimulatorSpec

_OUR_PACKAGES = "tabq", "tabq_engine", "tabq_proto", "tabq_server"
_latest = threading.local()  # each thread's latest simulator, which may be slow to make


class Parcel(NamedTuple):
    """A simulator on its way to a worker. It never passes through a tabq server."""

    source: bytes
    spec: bytes


def pickled(source: object) -> bytes:
    """With the code of the user's own modules, which a worker may lack or have an old copy of."""
    core = getattr(source, "unwrapped", source)
    parts = [core, type(core), *(vars(source).values() if isinstance(source, Simulator) else ())]
    names = {getattr(part, "__module__", "") for part in parts}
    own = [module for module in _users_modules() if module.__name__ in names]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(source))
    except Exception as error:
        raise InvalidInput(
            f"the simulator can't be sent to a worker ({error}); give a function that makes it"
        ) from error
    finally:
        for module in own:
            with suppress(ValueError):
                cloudpickle.unregister_pickle_by_value(module)


def last_edit() -> float:
    """When a module of the user's own, among those that are loaded, was last saved."""
    paths = (Path(str(module.__file__)) for module in _users_modules())
    return max((path.stat().st_mtime for path in paths if path.is_file()), default=0.0)


def _users_modules() -> list[ModuleType]:
    installed = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
    found = []
    for name, module in list(sys.modules.items()):
        path = getattr(module, "__dict__", {}).get("__file__")
        if path and not path.startswith(installed) and name.partition(".")[0] not in _OUR_PACKAGES:
            found.append(module)
    return found


def opened(source: bytes, spec: SimulatorSpec) -> Hosted:
    simulator = made(cloudpickle.loads(source))
    adapter = adapter_for(simulator)
    if isinstance(simulator, Simulator) and not adapter.actions:
        adapter = adapter_for(_with_actions(simulator, spec))
    if spec.compiled and isinstance(simulator, Simulator):
        from tabq.simulators.compiled import CompiledStepper  # loads numba

        return Hosted(traits_of(spec), CompiledStepper(simulator, adapter, spec))
    return Hosted(traits_of(spec), PythonStepper(adapter, spec))


def _with_actions(simulator: Simulator, spec: SimulatorSpec) -> Simulator:
    """The same random play meets the same actions, as the objects that `step` takes."""
    adapter = adapter_for(simulator)
    probe(adapter, spec.max_steps)
    met = {name_of(action): action for action in adapter.actions}
    known = zip(spec.actions, map(action_from_json, spec.action_values), strict=True)
    return replace(simulator, all_actions=[met.get(name, value) for name, value in known])


def train(parcel: Parcel, batch: Batch, seconds: float) -> Sliced:
    # A Dask worker may run a task twice on one input, and a slice changes its batch.
    return train_slice(_environment(parcel), deepcopy(batch), seconds)


def run_race(parcel: Parcel, contenders: list[Contender]) -> dict[int, Score]:
    return race(_environment(parcel), contenders)


def _environment(parcel: Parcel) -> Hosted:
    if getattr(_latest, "parcel", None) != parcel:
        _latest.environment = opened(parcel.source, SimulatorSpec.FromString(parcel.spec))
        _latest.parcel = parcel
    environment: Hosted = _latest.environment
    return environment
