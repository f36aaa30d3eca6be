"""Q-tables and policies from elsewhere, checked against their world."""

from collections.abc import Mapping

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats, Ints, greedy, legal_actions, masked
from tabq_engine.scoring.chains import follow
from tabq_engine.wording import did_you_mean, quoted
from tabq_proto.arrays import to_array
from tabq_proto.v1.policies_pb2 import Matrix
from tabq_proto.v1.service_pb2 import EvaluateRequest, TrainRequest
from tabq_server.handlers.logs import policy_on_log, table_on_log
from tabq_server.worlds.logs.world import LogWorld
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.policy_files import read_policy_file
from tabq_server.worlds.world import Labels


def table_to_start_from(world: ModelWorld, request: TrainRequest) -> Floats:
    is_log, matrix = isinstance(world, LogWorld), request.from_table
    if isinstance(world, LogWorld) and matrix.states and matrix.actions:
        return table_on_log(world, *_labelled(matrix))
    if not request.from_file:
        return _checked_table(world, _rows(world, matrix))
    given = read_policy_file(request.from_file, world.labels, may_differ=is_log)
    if isinstance(given, dict):
        raise InvalidInput("training starts from a Q-table, and the file holds only a policy")
    if isinstance(world, LogWorld) and given.shape == (world.mdp.n_states, world.mdp.n_actions):
        return table_on_log(world, given, world.labels)
    return _checked_table(world, given)


def policy_to_score(world: ModelWorld, request: EvaluateRequest) -> Ints:
    is_log, matrix = isinstance(world, LogWorld), request.q_table
    if request.action_indices:
        return _checked_policy(world, to_array(request.action_indices, np.int32))
    if is_log and matrix.states and matrix.actions:
        return policy_by_labels(world, choices_of(*_labelled(matrix)))
    given = (
        read_policy_file(request.file, world.labels, may_differ=is_log, prefer_policy=is_log)
        if request.file
        else dict(request.policy) or _rows(world, matrix)
    )
    if isinstance(given, dict):
        return policy_by_labels(world, given)
    if is_log and given.shape == (world.mdp.n_states, world.mdp.n_actions):
        return policy_by_labels(world, choices_of(given, world.labels))
    return greedy(_checked_table(world, given))


def choices_of(q: Floats, labels: Labels) -> dict[str, str]:
    """A Q-table's greedy policy, as actions by state. A blank is never chosen."""
    policy = greedy(np.where(np.isnan(q), -np.inf, q)).tolist()
    states = np.flatnonzero(np.isfinite(q).any(axis=1)).tolist()
    return {labels.state(state): labels.actions[policy[state]] for state in states}


def policy_by_labels(world: ModelWorld, choices: Mapping[str, str]) -> Ints:
    if isinstance(world, LogWorld):
        return policy_on_log(world, choices)
    return _checked_policy(world, _indices(world, choices))


def values_of(matrix: Matrix) -> Floats:
    if matrix.columns < 1 or len(matrix.values) % matrix.columns:
        raise InvalidInput("the Q-table must have one or more rows, all of one length")
    return to_array(matrix.values, np.float64).reshape(-1, matrix.columns)


def _labelled(matrix: Matrix) -> tuple[Floats, Labels]:
    q = values_of(matrix)
    if q.shape != (len(matrix.states), len(matrix.actions)):
        raise InvalidInput("the Q-table must have one label for each row and for each column")
    return q, Labels(list(matrix.actions), list(matrix.states))


def _rows(world: ModelWorld, matrix: Matrix) -> Floats:
    """In the world's own order, if the table has labels."""
    q = values_of(matrix)
    for axis, kind in enumerate(("states", "actions")):
        if given := {name: place for place, name in enumerate(getattr(matrix, kind))}:
            ours = getattr(world.labels, kind)
            if given.keys() != set(ours) or len(getattr(matrix, kind)) != q.shape[axis]:
                raise InvalidInput(
                    f"the Q-table's {kind} aren't this world's; to match them by position, "
                    "give its values alone"
                )
            q = q.take([given[name] for name in ours], axis)
    return q


def _checked_table(world: ModelWorld, q: Floats) -> Floats:
    """Whatever it holds for illegal actions is ignored."""
    mdp, labels = world.mdp, world.labels
    if q.shape != (mdp.n_states, mdp.n_actions):
        raise InvalidInput(
            "the Q-table must have a row for each state and a column for each action: "
            f"{mdp.n_states} by {mdp.n_actions}, not {' by '.join(map(str, q.shape))}"
        )
    for state, action in np.argwhere(legal_actions(mdp) & ~np.isfinite(q))[:1].tolist():
        raise InvalidInput(
            f"the Q-table has no finite number for state {quoted(labels.state(state))}, "
            f"action {quoted(labels.actions[action])}"
        )
    return masked(mdp, q)


def _indices(world: ModelWorld, choices: Mapping[str, str]) -> Ints:
    states = {name: index for index, name in enumerate(world.labels.states)}
    actions = {name: index for index, name in enumerate(world.labels.actions)}
    policy = np.full(len(states), -1, np.int32)
    for state, action in choices.items():
        for kind, name, known in (("state", state, states), ("action", action, actions)):
            if name not in known:
                hint = did_you_mean(name, list(known)[:1000])
                raise InvalidInput(f"policy: the world has no {kind} {quoted(name)}{hint}")
        policy[states[state]] = actions[action]
    return policy


def _checked_policy(world: ModelWorld, policy: Ints) -> Ints:
    """Only the states that it reaches need a legal action."""
    mdp, labels, legal = world.mdp, world.labels, legal_actions(world.mdp)
    if len(policy) != mdp.n_states or policy.max() >= mdp.n_actions:
        raise InvalidInput(
            f"policy must have {mdp.n_states} action indices, each below {mdp.n_actions}"
        )
    if isinstance(world, LogWorld):  # which says what it doesn't cover
        return np.maximum(policy, -1)
    sound = (policy >= 0) & legal[np.arange(len(policy)), np.maximum(policy, 0)]
    mended = np.where(sound, policy, legal.argmax(axis=1)).astype(np.int32)
    reached = follow(mdp, mended)[1]
    for state in reached[~sound[reached]][:1].tolist():
        fault = (
            "has no action"
            if policy[state] < 0
            else f"{quoted(labels.actions[policy[state]])} is illegal"
        )
        raise InvalidInput(
            f"policy: it reaches state {quoted(labels.state(state))}, but {fault} there"
        )
    return mended
