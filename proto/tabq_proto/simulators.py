"""The engine's simulators as messages. The server runs built-in ones, and the client a user's."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats
from tabq_engine.simulators import sampling
from tabq_engine.simulators.bins import NO_SINE, Axes, Axis
from tabq_engine.simulators.physics import Traits
from tabq_engine.simulators.playing import policy_of
from tabq_engine.simulators.simulation import Simulation
from tabq_engine.simulators.states import States
from tabq_engine.wording import counted, listed, quoted
from tabq_proto.v1 import simulators_pb2
from tabq_proto.v1.policies_pb2 import Evaluation

_OTHER_OBSERVATIONS = "the policy is for other observations than this simulator gives"


def axis_messages(axes: Axes, with_edges: bool = False) -> list[simulators_pb2.Axis]:
    return [
        simulators_pb2.Axis(
            place=axis.place,
            sine_place=None if axis.sine_place == NO_SINE else axis.sine_place,
            low=axis.low,
            high=axis.high,
            whole=axis.whole,
            bins=axis.bins,
            edges=axis.edges.tolist() if with_edges and not axis.whole else (),
        )
        for axis in axes
    ]


def axes_of(messages: Iterable[simulators_pb2.Axis]) -> Axes:
    return tuple(
        Axis(
            axis.place,
            axis.low,
            axis.high,
            axis.whole,
            axis.sine_place if axis.HasField("sine_place") else NO_SINE,
            axis.bins,
        )
        for axis in messages
    )


def traits_of(spec: simulators_pb2.SimulatorSpec) -> Traits:
    return Traits(
        axes=axes_of(spec.axes),
        observation_size=spec.observation_size,
        n_actions=len(spec.actions),
        max_steps=spec.max_steps,
        random_reward=spec.random_reward,
        compiled=spec.compiled,
        lists_states=spec.lists_states,
        deterministic=spec.deterministic,
    )


class Table(NamedTuple):
    """A Q-table from any world, with what its rows and its columns stand for."""

    states: States
    q: Floats
    actions: Sequence[str]


def labelled_table(
    simulator: simulators_pb2.SimulatorSpec,
    states: Sequence[str],
    q: Floats,
    actions: Sequence[str],
) -> Table:
    """A table whose states are labelled as the simulator's observations would be."""
    axes = axes_of(simulator.axes)
    try:
        if all(axis.whole for axis in axes):
            return Table(States.from_labels(states, axes), q, actions)
    except (ValueError, OverflowError):
        pass
    raise InvalidInput(_OTHER_OBSERVATIONS)


def played_evaluation(
    simulation: Simulation, actions: Sequence[str], table: Table, seed: int = 0
) -> Evaluation:
    """Play a table's greedy policy. Its actions are matched to the simulator's by label."""
    states, q, columns = table
    traits = simulation.traits
    widest = max(max(axis.place, axis.sine_place) for axis in states.axes) + 1
    if widest != traits.observation_size or (states.names is None) != bool(traits.axes):
        raise InvalidInput(_OTHER_OBSERVATIONS)
    if unknown := [quoted(name) for name in columns if name not in actions]:
        raise InvalidInput(f"the policy has actions that this simulator lacks: {listed(unknown)}")
    matched = np.full((len(q), len(actions)), -np.inf)
    matched[:, [actions.index(name) for name in columns]] = q

    policy = policy_of(states, matched)
    trial = simulation.play(policy, sampling.RANKING_SEEDS, sampling.FEWEST_EPISODES)
    count = sampling.full_sample(trial["steps"].mean())
    score = sampling.score_of(traits, simulation.play(policy, sampling.score_seeds(seed), count))
    return Evaluation(
        total_reward=score.total_reward,
        success_rate=score.success_rate,
        mean_steps=score.mean_steps,
        margin=score.margin,
        verdict=f"Played for {counted(count, 'episode')}, to ±{score.margin:.3g} (95%).",
    )
