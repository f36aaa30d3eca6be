"""Bellman backups: the compiled sweeps that the solver is made of."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabq_engine.mdp import CONTINUES, Flags, Floats, Ints, Mdp
from tabq_engine.native.compiler import compiled, kernel

STOP = -1  # in a policy: take the state's floor in place of any action
ROUNDING = 8 * float(np.finfo(np.float64).eps)


class Model(NamedTuple):
    """Q(pair) = reward + Σ weight·V(successor), with the states renumbered in sweep order."""

    n_actions: int
    first: NDArray[np.uint32]
    successor: NDArray[np.uint32]
    weight: Floats
    reward: Floats  # -inf for an illegal pair


@compiled
def build_model(mdp: Mdp, order: Ints, discount: float, skip_waiting: bool) -> Model:
    """With `skip_waiting`, an action that may stay put is repeated until it doesn't."""
    number = np.empty(mdp.n_states, np.int32)
    for place in range(len(order)):
        number[order[place]] = place
    pairs, size = len(order) * mdp.n_actions, 0
    first, reward = np.empty(pairs + 1, np.uint32), np.empty(pairs, np.float64)
    successor, weight = np.empty(len(mdp.reward), np.uint32), np.empty(len(mdp.reward), np.float64)
    for place in range(len(order)):
        for action in range(mdp.n_actions):
            old, new = order[place] * mdp.n_actions + action, place * mdp.n_actions + action
            first[new], expected, leaving = size, 0.0, 1 - discount
            for outcome in range(mdp.first[old], mdp.first[old + 1]):
                chance, goes_on = mdp.probability[outcome], mdp.ending[outcome] == CONTINUES
                expected += chance * mdp.reward[outcome]
                if not (skip_waiting and goes_on and mdp.next_state[outcome] == order[place]):
                    leaving += discount * chance
                    if goes_on:
                        successor[size] = number[mdp.next_state[outcome]]
                        weight[size] = discount * chance
                        size += 1
            for outcome in range(first[new], size):
                weight[outcome] /= leaving
            reward[new] = expected / leaving if expected else 0.0
            if mdp.first[old] == mdp.first[old + 1]:
                reward[new] = -math.inf
    first[pairs] = size
    return Model(mdp.n_actions, first, successor[:size], weight[:size], reward)


@kernel
def backup(model: Model, values: Floats, state: int, action: int) -> Any:
    """r(s, a) + γ·Σ p(s′ | s, a)·V(s′)."""
    pair = np.uint32(state * model.n_actions + action)
    value = model.reward[pair]
    for outcome in range(np.int64(model.first[pair]), np.int64(model.first[np.uint32(pair + 1)])):
        value += model.weight[np.uint32(outcome)] * values[model.successor[np.uint32(outcome)]]
    return value


@compiled
def improve(model: Model, values: Floats, policy: Ints, scale: float) -> float:
    """A Gauss-Seidel sweep that only raises values. Returns the largest rise beyond rounding.

    An action is given up only for a better one. So at discount 1, the policy can come to
    circle for ever only where circling pays.
    """
    largest = 0.0
    for state in range(len(values)):
        best, choice, kept = -math.inf, STOP, values[state]
        for action in range(model.n_actions):
            value = backup(model, values, state, action)
            kept = max(kept, value) if action == policy[state] else kept
            choice = action if value > best else choice
            best = max(best, value)
        noise = ROUNDING * (abs(kept) + scale)
        if best > kept + noise:
            policy[state], kept = choice, best
        largest = max(largest, kept - values[state] - noise)
        values[state] = kept
    return largest


@compiled
def evaluate(model: Model, values: Floats, policy: Ints, sweeps: int) -> None:
    """Cheaper sweeps, that back up the policy's action alone."""
    for _ in range(sweeps):
        for state in range(len(values)):
            if policy[state] != STOP:
                values[state] = backup(model, values, state, policy[state])


@compiled
def look_ahead(model: Model, values: Floats, q: Floats, best: Floats) -> None:
    """Fill in every Q-value and each state's best, one step before `values`."""
    for state in range(len(values)):
        best[state] = -math.inf
        for action in range(model.n_actions):
            q[state, action] = backup(model, values, state, action)
            best[state] = max(best[state], q[state, action])


@compiled
def keep_free(model: Model, free: Flags) -> None:
    """Narrow `free` to the states where some way of acting pays exactly nothing from there on."""
    changed = True
    while changed:
        changed = False
        for state in range(len(free)):
            found = False
            if not free[state]:
                continue
            for pair in range(state * model.n_actions, (state + 1) * model.n_actions):
                stays = model.reward[pair] == 0
                for outcome in range(model.first[pair], model.first[pair + 1]):
                    stays &= free[model.successor[outcome]]
                found |= stays
            changed |= free[state] != found
            free[state] = found
