"""Plain ways to build a world and look inside it."""

import numpy as np
import pytest

from tabq.sources import Grid, to_spec
from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import CONTINUES, legal_actions, outcome_counts
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.worlds.build import build_world


def built(spec):
    """The spec's world, once it has shown all that Mdp promises."""
    world = build_world(spec)
    if world.kind == "simulator":
        return world
    mdp = world.mdp
    assert [part.dtype.str[1:] for part in mdp[2:8]] == ["i4", "i4", "f8", "f8", "u1", "f8"]
    assert all(part.flags.c_contiguous and part.flags.writeable for part in mdp[2:8])
    assert [type(part) for part in mdp[:2] + mdp[8:]] == [int, int, bool, int]
    assert (len(world.labels.states), len(world.labels.actions)) == outcome_counts(mdp).shape

    acting = legal_actions(mdp).any(axis=1)
    assert (mdp.probability > 0).all() and np.isfinite(mdp.reward).all()
    assert np.allclose(by_pair(mdp, mdp.probability), legal_actions(mdp), atol=1e-12)
    assert acting[mdp.next_state[mdp.ending == CONTINUES]].all()
    assert acting[mdp.start > 0].all() and mdp.start.sum() == pytest.approx(1)
    return world


def world_of(source, **options):
    return built(to_spec(source, **options))


def grid(text, **options):
    return world_of(Grid(text), **options)


def saved(content, name="world.csv", **options):
    """The world in a file with this text or these bytes."""
    content = content.encode() if isinstance(content, str) else content
    return built(WorldSpec(file=content, file_name=name, **options))


def refusal(build, *args, kind=InvalidInput, **options):
    with pytest.raises(kind) as raised:
        build(*args, **options)
    return str(raised.value)


def outcomes(world, state, action):
    """A list of (next state, probability, reward, ending), with states by label."""
    mdp, labels = world.mdp, world.labels
    pair = labels.states.index(state) * mdp.n_actions + labels.actions.index(action)
    return [
        (
            labels.state(mdp.next_state[i]),
            round(mdp.probability[i], 9),
            mdp.reward[i],
            mdp.ending[i],
        )
        for i in range(mdp.first[pair], mdp.first[pair + 1])
    ]


def by_pair(mdp, values):
    counts = outcome_counts(mdp)
    pairs = np.repeat(np.arange(counts.size), counts.ravel())
    return np.bincount(pairs, values, counts.size).reshape(counts.shape)


def optimal_q(world, discount):
    """Plain value iteration."""
    mdp, legal = world.mdp, legal_actions(world.mdp)
    q = np.zeros(legal.shape)
    for _ in range(10_000):
        values = np.where(legal.any(axis=1), q.max(axis=1), 0)
        future = np.where(mdp.ending == CONTINUES, values[mdp.next_state], 0)
        backup = by_pair(mdp, mdp.probability * (mdp.reward + discount * future))
        before, q = q, np.where(legal, backup, -np.inf)
        if abs(q[legal] - before[legal]).max() < 1e-11:
            return q
    raise AssertionError("value iteration didn't converge")


def optimal_value(world, discount):
    starts = world.mdp.start > 0
    return optimal_q(world, discount)[starts].max(axis=1) @ world.mdp.start[starts]
