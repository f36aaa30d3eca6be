"""A world that can only be stepped: a built-in simulator, or what a client says of a user's own."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Flags
from tabq_engine.memo import cached_property
from tabq_engine.simulators.built_in import BuiltIn
from tabq_engine.simulators.control import TASKS
from tabq_engine.simulators.hosted import MOST_VALUES, Hosted
from tabq_engine.simulators.simulation import Simulation
from tabq_engine.simulators.states import NAME_AXES
from tabq_engine.wording import counted
from tabq_proto.dicts import to_dict
from tabq_proto.simulators import axis_messages, traits_of
from tabq_proto.v1.simulators_pb2 import Axis, SimulatorSpec
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits
from tabq_server.worlds.world import Description, Labels, World, digest

_OPTIONS = {"name", "preset", "simulator", "max_steps", "bounds"}
_NUMERIC_KINDS = "biuf"  # of NumPy's types
_UNSEEDED = (
    "some of this simulator's chance doesn't follow the seed, so its runs can't be repeated, "
    "explained or resumed bit for bit; draw it from the generator that reset seeds"
)


@dataclass(frozen=True, eq=False)
class SimulatorWorld(World):
    """Its labels name only the actions, since each run has bins or a listing of its own."""

    kind = "simulator"

    spec: SimulatorSpec
    given_bounds: Sequence[float] = ()

    @cached_property
    def environment(self) -> Simulation:
        traits, task = traits_of(self.spec), self.spec.built_in
        return BuiltIn(task, traits) if task else Hosted(traits)

    @cached_property
    def id(self) -> str:
        """Without what was only seen in random play, which varies where the seed is ignored."""
        spec = self.spec
        kind = spec.built_in or [spec.digest, spec.compiled, len(spec.axes)]
        options = [spec.max_steps, list(self.given_bounds)]
        return digest([], [kind, self.labels.actions, options, self.suggested])

    @property
    def size(self) -> int:
        return 0

    def acting_states(self) -> Flags:
        return np.zeros(0, np.bool_)

    def describe(self) -> Description:
        is_fixed = not (self.spec.lists_states or self.environment.real_axes)
        return super().describe() | {
            "state_count": math.prod(axis.bins for axis in self.spec.axes) if is_fixed else 0,
            "max_steps": self.spec.max_steps,
            "deterministic": self.spec.deterministic,
            "estimated": False,
            "simulator": to_dict(self.spec),
            "given_bounds": list(self.given_bounds),
        }

    def to_arrays(self) -> Mapping[str, memoryview]:
        return {}

    @classmethod
    def from_stored(
        cls, description: Description, labels: Labels, arrays: Mapping[str, bytes]
    ) -> Self:
        spec, bounds = SimulatorSpec(**description["simulator"]), description["given_bounds"]
        suggested, notes = description["suggested"], description["notes"]
        return cls(labels, spec, bounds, suggested=suggested, notes=notes)


def built_in_spec(name: str) -> WorldSpec:
    task = TASKS[name]
    traits, torques = task.traits, task.torques
    simulator = SimulatorSpec(
        axes=axis_messages(traits.axes),
        observation_size=traits.observation_size,
        actions=[f"({torque:g})" for torque in torques] or map(str, range(traits.n_actions)),
        action_values=[f"[{torque}]" for torque in torques] or map(str, range(traits.n_actions)),
        action_dtype="float32" if torques else "",
        max_steps=traits.max_steps,
        random_reward=traits.random_reward,
        compiled=True,
        built_in=name,
    )
    return WorldSpec(simulator=simulator)


def simulator_world(spec: WorldSpec) -> SimulatorWorld:
    """The spec's simulator with its options."""
    for field, _ in spec.ListFields():
        if field.name not in _OPTIONS:
            raise InvalidInput(f"{field.name} doesn't apply to a simulator; leave it out")
    simulator = SimulatorSpec()
    simulator.CopyFrom(spec.simulator)
    _check(simulator)
    simulator.max_steps = spec.max_steps or simulator.max_steps
    if spec.bounds:
        _apply_bounds(simulator, spec.bounds)
    labels, notes = Labels(list(simulator.actions)), [_UNSEEDED] if simulator.ignores_seed else []
    return SimulatorWorld(labels, simulator, list(spec.bounds), notes=notes)


def _apply_bounds(simulator: SimulatorSpec, bounds: Sequence[float]) -> None:
    real = [axis for axis in simulator.axes if not axis.whole]
    if len(bounds) != 2 * len(real):
        raise InvalidInput(
            f"bounds has {counted(len(bounds), 'number')}, but must be a low and a high for each "
            f"of {counted(len(real), 'real dimension')}; a cosine with its sine is one, an angle"
        )
    for axis, low, high in zip(real, bounds[::2], bounds[1::2], strict=True):
        if not _is_a_range(low, high):
            raise InvalidInput(f"bounds: {low:g} to {high:g} isn't a finite range from low to high")
        axis.low, axis.high = low, high


def _is_a_range(low: float, high: float) -> bool:
    return 1e-100 < high - low < 1e100


def _check(simulator: SimulatorSpec) -> None:
    """Compiled code trusts these numbers, so they are checked like any other input."""
    if simulator.built_in:
        if (
            simulator.built_in not in TASKS
            or simulator != built_in_spec(simulator.built_in).simulator
        ):
            raise InvalidInput("a built-in simulator is given by its preset's name")
        return
    limits.ACTIONS.check(len(simulator.actions))
    limits.MAX_STEPS.check(simulator.max_steps)
    limits.OBSERVATION_SIZE.check(max(simulator.observation_size, len(simulator.axes)))
    size, actions = simulator.observation_size, simulator.actions
    rules = {
        "one or more actions with different names": 0 < len(set(actions)) == len(actions),
        "a value in JSON for each action": _are_actions(simulator),
        "a step limit": simulator.max_steps > 0,
        "a finite random_reward": math.isfinite(simulator.random_reward),
        "a digest": 0 < len(simulator.digest) <= 200 and len(simulator.trace_digest) <= 200,
        "axes, or else a listing of states that are named by two numbers": (
            bool(simulator.axes) or (simulator.lists_states and size == len(NAME_AXES))
        ),
        "axes within its observation": all(
            0 <= place < size for axis in simulator.axes for place in (axis.place, axis.sine_place)
        ),
        "axes with sound bounds": all(_is_sound(axis, simulator) for axis in simulator.axes),
    }
    for rule, holds in rules.items():
        if not holds:
            raise InvalidInput(f"a simulator needs {rule}")
    if not simulator.lists_states:
        states = math.prod(axis.bins for axis in simulator.axes if axis.whole)
        MOST_VALUES.check(min(states * len(actions), 10**18), "list its states as they are met")


def _are_actions(simulator: SimulatorSpec) -> bool:
    try:
        values = [json.loads(text) for text in simulator.action_values]
        if simulator.action_dtype:
            if np.dtype(simulator.action_dtype).kind not in _NUMERIC_KINDS:
                return False
            np.array(values, simulator.action_dtype)  # which refuses what doesn't fit it
    except (TypeError, ValueError, OverflowError, RecursionError, SyntaxError):
        return False
    return len(values) == len(simulator.actions)


def _is_sound(axis: Axis, simulator: SimulatorSpec) -> bool:
    if not axis.whole:
        return _is_a_range(axis.low, axis.high) and axis.bins == 0
    is_counted = (
        axis.bins == axis.high - axis.low + 1 and axis.low % 1 == 0 and abs(axis.low) < 2**53
    )
    return is_counted and axis.bins >= (0 if simulator.lists_states else 1)
