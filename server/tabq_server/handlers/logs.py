"""Policies and Q-tables on a log.

Next month's log seldom has just the states and actions of the last. So here they are matched by
their labels as far as they go, where on a model a mismatch is a mistake.
"""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from tabq_engine.errors import InvalidInput, NotPossible
from tabq_engine.mdp import Floats, Ints, legal_actions, masked
from tabq_engine.scoring.paths import trace_path
from tabq_engine.wording import counted, listed, quoted
from tabq_proto.labels import UNKNOWN, LabelIndex
from tabq_proto.v1.policies_pb2 import Evaluation
from tabq_server.experiments.log_verdicts import COUNTED_BY_FIRST_VERSION, log_verdict
from tabq_server.worlds.logs.world import LogWorld
from tabq_server.worlds.world import Labels, World


def refuse_if_only_counted(world: World) -> None:
    """The best policy for such a log's counts is likely to be worse than doing nothing."""
    if isinstance(world, LogWorld) and world.evidence is None:
        raise NotPossible(COUNTED_BY_FIRST_VERSION)


def policy_on_log(world: LogWorld, choices: Mapping[str, str]) -> Ints:
    """Each state's action, or -1 where there is no choice or the log doesn't know the action."""
    labels = world.labels
    actions = LabelIndex(labels.actions).find_all(choices.values())
    choice_of_state = LabelIndex(list(choices)).find_all(labels.states)
    policy = np.append(actions, UNKNOWN)[choice_of_state]  # a state with no choice gets the last
    if policy.max() < 0:
        raise _nothing_in_common("policy", world)
    return policy.astype(np.int32)


def table_on_log(world: LogWorld, q: Floats, labels: Labels) -> Floats:
    """A Q-table with these labels, in the log's order. What it lacks is as low as its row gets."""
    rows = LabelIndex(labels.states).find_all(world.labels.states)
    columns = LabelIndex(labels.actions).find_all(world.labels.actions)
    aligned = np.pad(q, (0, 1), constant_values=np.nan)[np.ix_(rows, columns)]  # -1 is the padding
    is_known = np.isfinite(aligned) & legal_actions(world.mdp)
    if not is_known.any():
        raise _nothing_in_common("Q-table", world)
    lowest = aligned.min(axis=1, keepdims=True, initial=np.inf, where=is_known)
    filler = np.where(np.isfinite(lowest), lowest, aligned[is_known].mean())
    return masked(world.mdp, np.where(is_known, aligned, filler))


def _nothing_in_common(what: str, world: LogWorld) -> InvalidInput:
    state, action = quoted(world.labels.state(0)), quoted(world.labels.actions[0])
    return InvalidInput(
        f"the {what} has none of the log's states with one of its actions; "
        f"they have names such as {state} and {action}"
    )


def log_evaluation(
    world: LogWorld, policy: Ints, discount: float, is_own: bool = True
) -> Evaluation:
    """`is_own` says that the policy is known to have been learned or solved on this log."""
    log, labels = world.environment, world.labels
    chosen_here = is_own or log.looks_chosen_here(policy, discount)
    score = log.estimate(policy, chosen_here)
    legal = legal_actions(world.mdp)
    is_covered = (policy >= 0) & legal[np.arange(len(policy)), policy]
    verdict = log_verdict(score, world.describe())
    if not chosen_here and not score.at_face_value:
        verdict += " This holds unless the policy was chosen from some of the same steps."
    uncovered = []
    if world.evidence:
        uncovered = list(compress(labels.states, log.estimator.uncovered(policy)))
    if uncovered:
        verdict += (
            f" In {counted(len(uncovered), 'state')} the policy has no action that the log has "
            f"tried, so it is scored as logged there: {listed(list(map(quoted, uncovered)))}."
        )
    playable = np.where(is_covered, policy, legal.argmax(axis=1)).astype(np.int32)
    path, loop = trace_path(world.mdp, playable, score.loops)
    loop = loop if score.loops else []
    if not loop and path[-2:-1] == path[-1:]:  # an ending for which the log names no state
        path = path[:-1]
    return Evaluation(
        total_reward=score.total_reward,
        success_rate=score.success_rate,
        mean_steps=score.mean_steps,
        loops=score.loops,
        margin=score.margin,
        gain_margin=score.gain_margin,
        estimated=True,
        verdict=verdict,
        discount=discount,
        text_states=labels.are_text,
        path=map(labels.state, path),
        loop=map(labels.state, loop),
        path_indices=path,
        loop_indices=loop,
    )
