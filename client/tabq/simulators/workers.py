"""What runs in a worker process, or on a Dask worker."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import cloudpickle

from tabq.simulators.adapters import adapter_for, global_generators_kept, made
from tabq.simulators.describing import check_copy
from tabq.simulators.modules import users_modules
from tabq.simulators.observations import action_from_json, name_of
from tabq.simulators.probing import probe
from tabq.simulators.simulator import Maker, Simulator
from tabq.simulators.steppers import PythonStepper
from tabq.simulators.wrappers import register, registration_of, stop_drawing
from tabq_engine.errors import InvalidInput, NotPossible
from tabq_engine.scoring.score import Score
from tabq_engine.simulators.hosted import Hosted
from tabq_engine.training.batches import Batch, Sliced, train_slice
from tabq_engine.training.race import Contender, race
from tabq_proto.simulators import traits_of
from tabq_proto.v1.simulators_pb2 import SimulatorSpec

_latest = threading.local()  # each thread's latest simulator, which may be slow to make


class Parcel(NamedTuple):
    """A simulator on its way to a worker. It never passes through a tabq server."""

    pickle: bytes
    spec: bytes


def ignore_ctrl_c() -> None:
    """A terminal sends it to the workers too, but only the client knows what it should stop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def pickled(source: object) -> bytes:
    """With the code of the user's own modules, which a worker may lack or have an old copy of."""
    simulator = made(source)
    source = source.function if isinstance(source, Maker) else source
    core, registered = getattr(simulator, "unwrapped", simulator), registration_of(simulator)
    if simulator is not source and hasattr(simulator, "close"):
        simulator.close()
    functions = vars(simulator).values() if isinstance(simulator, Simulator) else ()
    names = {getattr(part, "__module__", "") for part in (source, type(core), *functions)}
    own = [module for module in users_modules() if module.__name__ in names]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps((source, registered)))
    except Exception as error:
        raise InvalidInput(
            f"the simulator can't be sent to a worker ({error}); give a function that makes it"
        ) from error
    finally:
        for module in own:
            with suppress(ValueError):
                cloudpickle.unregister_pickle_by_value(module)


def opened(pickle: bytes, spec: SimulatorSpec) -> Hosted:
    unpickled, registered = cloudpickle.loads(pickle)
    if registered:
        register(registered)
    simulator = made(unpickled)
    stop_drawing(simulator)
    check_copy(adapter_for(simulator), spec)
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
    with _errors_made_portable(), _in_use(parcel) as environment:
        # A Dask worker may run a task twice on one input, and a slice changes its batch.
        return train_slice(environment, deepcopy(batch), seconds)


def run_race(parcel: Parcel, contenders: list[Contender]) -> dict[int, Score]:
    with _errors_made_portable(), _in_use(parcel) as environment:
        return race(environment, contenders)


@contextmanager
def _in_use(parcel: Parcel) -> Iterator[Hosted]:
    """A worker's threads take turns at Python simulators, which may share the global generators."""
    if getattr(_latest, "parcel", None) != parcel:
        with global_generators_kept():
            _latest.environment = opened(parcel.pickle, SimulatorSpec.FromString(parcel.spec))
        _latest.parcel = parcel
    environment: Hosted = _latest.environment
    with nullcontext() if environment.traits.compiled else global_generators_kept():
        yield environment


@contextmanager
def _errors_made_portable() -> Iterator[None]:
    """An exception that the client can't unpickle would break the pool, as if a worker had died."""
    try:
        yield
    except Exception as error:
        try:
            cloudpickle.loads(cloudpickle.dumps(error))
        except Exception:
            raise NotPossible(f"the simulator raised {type(error).__name__}: {error}") from error
        raise
