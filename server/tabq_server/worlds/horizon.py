"""A deadline that the policy can see."""

from dataclasses import replace
from itertools import product

from tabq_engine.errors import InvalidInput
from tabq_engine.solving.finite_horizon import with_clock
from tabq_engine.turns import in_pieces
from tabq_engine.wording import at_step
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.world import Labels, World

_ADVICE = "there is a copy of the world for each step, so use a shorter horizon"


def with_horizon(world: World, spec: WorldSpec) -> ModelWorld:
    """The world with a state for each of its states at each step, which ends after the last."""
    horizon = spec.horizon
    if not isinstance(world, ModelWorld) or world.kind != "model":
        raise InvalidInput(f"horizon applies only to models; for a {world.kind}, give max_steps")
    if horizon < 1:
        raise InvalidInput(f"horizon must be at least 1, not {horizon}")
    if spec.HasField("max_steps") and spec.max_steps != horizon:
        raise InvalidInput("a horizon is the step limit too; leave out max_steps")
    mdp = world.mdp
    limits.STATES.check(mdp.n_states * (horizon + 1), _ADVICE)
    limits.TABLE_VALUES.check(mdp.n_states * (horizon + 1) * mdp.n_actions, _ADVICE)
    limits.TRANSITIONS.check(len(mdp.reward) * horizon, _ADVICE)

    states = world.labels.states
    limits.STATE_NAMES.check(sum(map(len, states)) * (horizon + 1), _ADVICE)
    if len({at_step(state, 0) for state in states}) < len(states):
        raise InvalidInput("with a horizon, two states can't differ only by their parentheses")
    names = [at_step(state, step) for step, state in in_pieces(product(range(horizon + 1), states))]
    return replace(
        world,
        labels=Labels(world.labels.actions, names),
        mdp=with_clock(mdp, horizon),
        horizon=horizon,
        limit_is_given=False,
        suggested={},  # a preset's settings are for the world without a deadline
    )
