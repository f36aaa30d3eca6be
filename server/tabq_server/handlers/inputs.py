"""Q-tables and policies from elsewhere, checked against their world."""

from collections.abc import Mapping

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats, Ints, Longs, greedy, legal_actions, masked
from tabq_engine.scoring.chains import follow
from tabq_engine.turns import in_pieces
from tabq_engine.wording import counted, did_you_mean, quoted
from tabq_proto.arrays import to_array
from tabq_proto.labels import UNKNOWN, LabelIndex
from tabq_proto.v1.policies_pb2 import Matrix
from tabq_proto.v1.service_pb2 import EvaluateRequest, TrainRequest
from tabq_proto.v1.worlds_pb2 import Frame
from tabq_server.handlers.fields import optional
from tabq_server.handlers.logs import policy_on_log, table_on_log
from tabq_server.worlds.logs.world import LogWorld
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.q_tables.columns import GivenPolicy, read_columns
from tabq_server.worlds.q_tables.matching import Matched, Matcher, QValues
from tabq_server.worlds.q_tables.reading import read_q_file
from tabq_server.worlds.tables.frames import read_frame
from tabq_server.worlds.world import Labels


def given_to_train(request: TrainRequest, matcher: Matcher) -> QValues:
    """The request's Q-table, as its source has it."""
    given = _given(request.from_table, request.from_file, request.from_frame, matcher)
    if isinstance(given, GivenPolicy):
        raise InvalidInput("training starts from a Q-table, and this holds only a policy")
    return given


def table_to_start_from(world: ModelWorld, request: TrainRequest) -> Matched:
    matcher = _matcher(world)
    q, notes = matcher.matched(given_to_train(request, matcher))
    if isinstance(world, LogWorld):
        return Matched(table_on_log(world, q, world.labels), notes)
    is_missing = np.isnan(q).all(axis=1) & world.acting_states()
    if is_missing.any():
        q[is_missing] = 0
        notes.append(f"the Q-table lacks {counted(is_missing.sum(), 'state')}, which start at 0")
    return Matched(_checked_table(world, q), notes)


def policy_to_score(world: ModelWorld, request: EvaluateRequest) -> tuple[Ints, list[str]]:
    """The request's policy, and notes on how it was matched to the world."""
    if request.action_indices:
        return _checked_policy(world, to_array(request.action_indices, np.int32)), []
    if request.policy:
        return policy_by_labels(world, request.policy), []
    matcher = _matcher(world)
    prefer_policy = optional(request, "prefer_policy", isinstance(world, LogWorld))
    given = _given(request.q_table, request.file, request.frame, matcher, prefer_policy)
    if isinstance(given, GivenPolicy):
        return _chosen(world, given, matcher)
    q, notes = matcher.matched(given)
    if isinstance(world, LogWorld):
        return policy_on_log(world, choices_of(q, world.labels)), notes
    # A table that grew as states were met lacks the others, which matters only if it goes there.
    is_missing = np.isnan(q).all(axis=1) & world.acting_states()
    policy = greedy(_checked_table(world, np.where(is_missing[:, None], 0, q)))
    if is_missing.any():
        policy = _checked_policy(world, np.where(is_missing, np.int32(-1), policy))
    return policy, notes


def _matcher(world: ModelWorld) -> Matcher:
    return Matcher(world.labels, may_differ=isinstance(world, LogWorld))


def _given(
    matrix: Matrix, file: bytes, frame: Frame, matcher: Matcher, prefer_policy: bool = False
) -> QValues | GivenPolicy:
    if file:
        return read_q_file(file, matcher, prefer_policy)
    if frame.columns:
        return read_columns(read_frame(frame, "the DataFrame"), matcher, prefer_policy)
    return QValues(values_of(matrix), matrix.states[:] or None, matrix.actions[:] or None)


def _chosen(world: ModelWorld, given: GivenPolicy, matcher: Matcher) -> tuple[Ints, list[str]]:
    labels, notes = world.labels, list[str]()
    states = matcher.rows(given.states, given.locate, notes)
    if len(states) != len(given.actions):
        raise InvalidInput(
            f"the policy needs a column titled state, or a row for each of {len(states):,} states"
        )
    names = list(dict.fromkeys(filter(None, given.actions)))
    found = zip(names, matcher.find_actions(names).tolist(), strict=True)
    own_name = {name: name if at == UNKNOWN else labels.actions[at] for name, at in found}
    pairs = zip(states.tolist(), given.actions, strict=True)
    choices = {labels.state(at): own_name[name] for at, name in pairs if name and at != UNKNOWN}
    return policy_by_labels(world, choices), notes


def choices_of(q: Floats, labels: Labels) -> dict[str, str]:
    """A Q-table's greedy policy, as actions by state. A blank is never chosen."""
    policy = greedy(np.where(np.isnan(q), -np.inf, q)).tolist()
    states = np.flatnonzero(np.isfinite(q).any(axis=1)).tolist()
    return {labels.state(state): labels.actions[policy[state]] for state in in_pieces(states)}


def policy_by_labels(world: ModelWorld, choices: Mapping[str, str]) -> Ints:
    if isinstance(world, LogWorld):
        return policy_on_log(world, choices)
    return _checked_policy(world, _indices(world, choices))


def values_of(matrix: Matrix) -> Floats:
    if matrix.columns < 1 or len(matrix.values) % matrix.columns:
        raise InvalidInput("the Q-table must have one or more rows, all of one length")
    return to_array(matrix.values, np.float64).reshape(-1, matrix.columns)


def _checked_table(world: ModelWorld, q: Floats) -> Floats:
    """Whatever it holds for illegal actions is ignored."""
    mdp, labels = world.mdp, world.labels
    is_missing = legal_actions(mdp) & ~np.isfinite(q)
    if is_missing.any():
        state, action = np.argwhere(is_missing)[0].tolist()
        raise InvalidInput(
            f"the Q-table has no finite number for state {quoted(labels.state(state))}, "
            f"action {quoted(labels.actions[action])}"
        )
    return masked(mdp, q)


def _indices(world: ModelWorld, choices: Mapping[str, str]) -> Ints:
    labels = world.labels
    states = _places("state", list(choices), labels.states)
    if (counts := np.bincount(states, minlength=1)).max() > 1:
        twice = quoted(labels.state(int(counts.argmax())))
        raise InvalidInput(f"policy: state {twice} comes twice, in two spellings; remove one")
    policy = np.full(len(labels.states), -1, np.int32)
    policy[states] = _places("action", list(choices.values()), labels.actions)
    return policy


def _places(kind: str, names: list[str], labels: list[str]) -> Longs:
    places = LabelIndex(labels).find_all(names)
    if UNKNOWN in places:
        name = names[int(places.argmin())]
        hint = did_you_mean(name, labels[:1000])
        raise InvalidInput(f"policy: the world has no {kind} {quoted(name)}{hint}")
    return places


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
    if unsound := reached[~sound[reached]].tolist():
        state = unsound[0]
        fault = (
            "has no action"
            if policy[state] < 0
            else f"{quoted(labels.actions[policy[state]])} is illegal"
        )
        raise InvalidInput(
            f"policy: it reaches state {quoted(labels.state(state))}, but {fault} there"
        )
    return mended
