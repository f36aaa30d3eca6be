"""The optimum of a world: modified policy iteration, from below, sweeping outward from the goals.

Below discount 1, a full sweep that raises no value by more than δ leaves each within
δ·γ / (1 − γ) of the optimum. At discount 1 the sweeps go on until only rounding is left.
"""

import math
from typing import NamedTuple

import numpy as np

from tabq_engine.errors import Limit, NotPossible
from tabq_engine.graph import NEVER, action_toward, reachable, steps_to, steps_to_ending
from tabq_engine.mdp import (
    CONTINUES,
    ENDS,
    GOAL,
    Flags,
    Floats,
    Ints,
    Mdp,
    acting_states,
    legal_actions,
    masked,
    typical_reward,
)
from tabq_engine.solving import backups
from tabq_engine.solving.backups import ROUNDING, STOP, Model
from tabq_engine.solving.linear import solve_values

DEFAULT_TOLERANCE = 1e-9  # of a typical reward
_RUIN = -1e9  # of the largest reward: what stands for never ending, at discount 1
_CHEAP_SWEEPS = 4
_LONGEST_EPISODE = 10_000_000  # the steps over which an error may add up, at discount 1
_TIE = 1e-13


class Solution(NamedTuple):
    q: Floats
    policy: Ints
    value: float  # at the start
    tolerance: float


def solve(
    mdp: Mdp, discount: float, tolerance: float | None = None, work_limit: Limit | None = None
) -> Solution:
    scale, acts = typical_reward(mdp), acting_states(mdp)
    to_goal = steps_to_ending(mdp, GOAL if mdp.has_goals else ENDS)
    order = np.argsort(to_goal, kind="stable").astype(np.int32)
    order = order[acts[order]]
    model = backups.build_model(mdp, order, discount, True)
    horizon = discount / (1 - discount) if discount < 1 else _LONGEST_EPISODE
    wanted = tolerance or DEFAULT_TOLERANCE * scale

    values = _floors(mdp, model, discount)
    policy = _iterate(model, values, scale, wanted / max(horizon, 1), discount == 1, work_limit)
    if discount == 1:
        values[_leads_to(model, policy, (policy == STOP) & (values < 0))] = -np.inf

    q, best = np.empty((len(order), mdp.n_actions)), np.empty(len(order))
    backups.look_ahead(backups.build_model(mdp, order, discount, False), values, q, best)
    starts = mdp.start[order] > 0
    value = float(best[starts] @ mdp.start[order][starts])
    if not math.isfinite(value):
        raise NotPossible(
            "at discount 1 the optimal value isn't finite: no policy is sure to end; "
            "use a discount below 1"
        )
    rounding = 2 * ROUNDING * (abs(best[np.isfinite(best)]).max() + scale)
    reached = max(wanted, float(rounding) * (1 + horizon * (discount < 1)))
    if tolerance and reached > tolerance:
        raise NotPossible(f"float64 can't reach that tolerance here; ask for {2 * reached:.0e}")

    table, ties = np.zeros((mdp.n_states, mdp.n_actions)), legal_actions(mdp)
    table[order] = q
    ties[order] &= q >= (best - _TIE * (abs(best) + scale))[:, None]
    return Solution(masked(mdp, table), _break_ties(mdp, ties), value, reached)


def _floors(mdp: Mdp, model: Model, discount: float) -> Floats:
    """A lower bound on each state's value."""
    count = len(model.reward) // model.n_actions
    if discount < 1:
        return np.full(count, min(0, mdp.reward.min()) / (1 - discount))
    if (model.reward == np.inf).any():
        raise _unbounded()
    free = np.ones(count, np.bool_)
    backups.keep_free(model, free)
    return np.where(free, 0, _RUIN * (abs(mdp.reward).max() or 1))


def _iterate(
    model: Model,
    values: Floats,
    scale: float,
    enough: float,
    undiscounted: bool,
    work_limit: Limit | None,
) -> Ints:
    policy = np.full(len(values), STOP, np.int32)
    sweep_work = len(model.weight) + len(model.reward)
    rounds, work = 0, 0.0
    while backups.improve(model, values, policy, scale) > enough:
        rounds += 1
        if rounds < 50 + math.isqrt(len(values)):
            backups.evaluate(model, values, policy, _CHEAP_SWEEPS)
            work += sweep_work * (1 + _CHEAP_SWEEPS / model.n_actions)
        else:
            # Sweeps are slow to settle here, so solve for the policy's values outright.
            np.maximum(values, _exact_values(model, policy, values, undiscounted), out=values)
            work += 300 * sweep_work + 1e6
        if work_limit and work > work_limit.most:
            raise work_limit.exceeded("use a lower discount or a looser tolerance")
    return policy


def _exact_values(model: Model, policy: Ints, values: Floats, undiscounted: bool) -> Floats:
    rows, outcomes = _entries(model, policy)
    weights = model.weight[outcomes]
    if undiscounted:
        leaks = np.bincount(rows, weights, len(policy)) < 1 - 1e-14
        if not _leads_to(model, policy, leaks).all():
            raise _unbounded()
    rewards = model.reward.reshape(len(policy), -1)[np.arange(len(policy)), policy]
    rewards = np.where(policy == STOP, values, rewards)
    return solve_values(rows, model.successor[outcomes].astype(np.int32), weights, rewards)


def _entries(model: Model, policy: Ints) -> tuple[Ints, Flags]:
    """The outcomes of the policy's actions: the state of each, and a mask over all outcomes."""
    counts = (model.first[1:] - model.first[:-1]).astype(np.int32)
    taken = _taken(model, policy)
    rows = np.repeat(np.flatnonzero(taken) // model.n_actions, counts[taken])
    return rows.astype(np.int32), np.repeat(taken, counts)


def _taken(model: Model, policy: Ints) -> Flags:
    return np.equal(np.arange(model.n_actions), policy[:, None]).ravel()


def _leads_to(model: Model, policy: Ints, targets: Flags) -> Flags:
    """The states from which the policy may come to a target state."""
    if not targets.any():
        return targets
    links = model.first.astype(np.int32), model.successor.astype(np.int32)
    going_on = np.full(len(model.weight), CONTINUES, np.uint8)
    unused = model.weight  # only the links matter to a search
    graph = Mdp(len(policy), model.n_actions, *links, unused, unused, going_on, unused, False, 0)
    steps = steps_to(graph, targets[model.successor], _taken(model, policy))
    return targets | (steps < NEVER)


def _break_ties(mdp: Mdp, ties: Flags) -> Ints:
    """Among the best actions, one that heads for a goal, or else for any ending, or the first."""
    policy = np.where(ties.any(axis=1), ties.argmax(axis=1), -1).astype(np.int32)
    for ending in (ENDS, GOAL)[: 1 + mdp.has_goals]:
        targets = mdp.ending >= ending
        action_toward(mdp, targets, ties.ravel(), steps_to(mdp, targets, ties.ravel()), policy)
    return policy


def _unbounded() -> NotPossible:
    return NotPossible(
        "at discount 1 the optimal value is unbounded: a loop pays a positive reward; "
        "use a discount below 1"
    )


def reward_bound(mdp: Mdp, work_limit: Limit | None = None) -> float:
    """The most that can be earned within the step limit, by backward induction."""
    order = reachable(mdp)
    model = backups.build_model(mdp, order, 1.0, False)
    values, earlier = np.zeros(len(order)), np.empty(len(order))
    q = np.empty((len(order), mdp.n_actions))
    for steps in range(mdp.max_steps):
        if (
            work_limit
            and steps * (len(model.weight) + len(model.reward) + 10_000) > work_limit.most
        ):
            raise work_limit.exceeded("lower the world's max_steps")
        backups.look_ahead(model, values, q, earlier)
        values, earlier = earlier, values
        if np.array_equal(values, earlier):
            break
    return float(values @ mdp.start[order])
