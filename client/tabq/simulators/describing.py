"""A user's simulator as the spec of its world."""

import hashlib
import math

import numpy as np

from tabq.display.progress import counter
from tabq.simulators.adapters import Adapter, adapter_for, as_python, global_generators_kept
from tabq.simulators.axes import find_axes
from tabq.simulators.constants import constants_of
from tabq.simulators.observations import action_to_json, name_of
from tabq.simulators.probing import PROBE_STEPS, Trace, probe
from tabq.simulators.simulator import Simulator
from tabq.simulators.wrappers import without_drawing
from tabq_engine.errors import InvalidInput
from tabq_engine.simulators.bins import Axes
from tabq_engine.simulators.states import NAME_AXES
from tabq_proto.simulators import axis_messages
from tabq_proto.v1.simulators_pb2 import SimulatorSpec

_REPEATS, _REPEATED_STEPS = 4, 400
_SHORTEST_DEFAULT_LIMIT = 1_000
_MOST_GRID_VALUES = 200_000  # in a table with every combination of bins, at its coarsest
_COARSEST_BINS = 4


def describe(simulator: object, max_steps: int | None, bounds_given: int = 0) -> SimulatorSpec:
    """Play it at random. `bounds_given` is for how many dimensions the user gave bounds."""
    adapter = adapter_for(simulator)
    max_steps = max_steps or adapter.max_steps
    with global_generators_kept(), without_drawing(simulator):
        with counter("Playing at random", "episodes") as count_one:
            trace = probe(adapter, max_steps, after_episode=count_one)
        constants, repeats = constants_of(adapter.code()), []
        for _ in range(_REPEATS):
            repeats.append(probe(adapter, max_steps, _REPEATED_STEPS).digests)
            constants &= constants_of(adapter.code())  # what play changes is no rule
    if not trace.total_rewards:
        raise InvalidInput(
            f"an episode didn't end in {PROBE_STEPS:,} random steps, and the simulator has no "
            "step limit; give one with the option max_steps"
        )

    ignores_seed = any(digests != trace.digests[: len(digests)] for digests in repeats)
    compiled = _is_compiled(simulator, trace.first_state)
    axes = find_axes(trace, adapter.ranges, compiled, all_real=False)
    size = len(trace.observations[0]) if axes else len(NAME_AXES)
    if bounds_given and bounds_given != sum(not axis.whole for axis in axes):
        axes = find_axes(trace, adapter.ranges, compiled, all_real=True)
        size = len(axes) or size
    actions = adapter.sorted_actions()
    identity = "" if ignores_seed else trace.digests[-1], sorted(constants), adapter.ranges
    return SimulatorSpec(
        axes=axis_messages(axes),
        observation_size=size,
        actions=map(name_of, actions),
        action_values=map(action_to_json, actions),
        action_dtype=actions[0].dtype.name if isinstance(actions[0], np.ndarray) else "",
        max_steps=max_steps or _default_limit(trace),
        random_reward=float(np.mean(trace.total_rewards)),
        compiled=compiled and bool(axes),
        lists_states=trace.has_masks or not _fits_a_grid(axes, len(actions)),
        deterministic=trace.is_deterministic,
        digest=hashlib.sha256(repr(identity).encode()).hexdigest(),
        ignores_seed=ignores_seed,
        trace_digest="" if ignores_seed else repeats[0][-1],
    )


def check_copy(adapter: Adapter, spec: SimulatorSpec) -> None:
    """Raise unless a simulator does what the one that was described did."""
    if spec.trace_digest:
        digests = probe(adapter, spec.max_steps, _REPEATED_STEPS).digests
        if digests[-1] != spec.trace_digest:
            raise InvalidInput(
                "a worker's copy of the simulator doesn't do what the original did. A function "
                "that makes it must make the same one each time, an object must survive pickling, "
                "a set of texts must be sorted before it is used in order, and an edited file "
                "must be imported again"
            )


def _default_limit(trace: Trace) -> int:
    """A round number, well above the episodes that were seen."""
    return max(int(10 ** math.ceil(math.log10(2 * trace.longest_episode))), _SHORTEST_DEFAULT_LIMIT)


def _fits_a_grid(axes: Axes, n_actions: int) -> bool:
    states = math.prod(axis.bins if axis.whole else _COARSEST_BINS for axis in axes)
    return bool(axes) and 0 < states * n_actions <= _MOST_GRID_VALUES


def _is_compiled(simulator: object, first_state: object) -> bool:
    if not isinstance(simulator, Simulator):
        return False
    functions = filter(callable, (simulator.reset, simulator.step, simulator.actions))
    is_flat = not isinstance(first_state, tuple) or all(map(np.isscalar, first_state))
    return is_flat and all(as_python(function) is not function for function in functions)
