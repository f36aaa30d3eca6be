"""Modified policy iteration for worlds with somewhere to go, sweeping outward from the goals.

Each sweep uses the values that it has just computed (Gauss-Seidel), so one sweep carries a goal's
reward all the way back to the start. Values begin at a lower bound and only rise. Below discount 1,
a sweep that raises none by more than δ leaves each within δ·γ / (1 − γ) of the optimum. At discount
1 there is no such bound, and the sweeps go on until only rounding is left.
"""

import itertools
import math

import numpy as np

from tabq_engine.graph import graph_of, leads_to, steps_to, steps_to_ending
from tabq_engine.mdp import CONTINUES, ENDS, GOAL, Flags, Floats, Ints, Mdp, acting_states
from tabq_engine.native.compiler import compiled_unless_small
from tabq_engine.solving.equations import NO_ACTION, ROUNDING, Equations, PolicyEquations, backup
from tabq_engine.solving.linear import LinearSolver, never_ending
from tabq_engine.solving.work import Work
from tabq_engine.turns import give_way

_ENDLESS_COST = 1e9  # in largest rewards: the lower bound that stands for -inf at discount 1
_POLICY_SWEEPS = 4  # after each sweep over all the actions


class _PayingLoop(Exception):
    """At discount 1, a policy was found that earns without end from some states."""

    def __init__(self, states: Ints) -> None:
        self.states = states


def optimal_values(
    mdp: Mdp, equations: Equations, scale: float, residual: float, work: Work
) -> Floats:
    """Each state's optimal value, by sweeps that go on until none rises by more than `residual`.

    At discount 1 a value is +inf where a paying loop can be reached, and -inf where costs without
    end can't be avoided. `scale` is the size of a typical reward.
    """
    values = np.zeros(mdp.n_states)
    order = _sweep_order(mdp, equations.discount)
    while len(order):
        give_way()
        try:
            values[order] = _Sweeps(mdp, equations, order, scale, work).run(residual)
            break
        except _PayingLoop as loop:
            # The other states can't come here, so they can be solved by themselves.
            values[loop.states] = math.inf
            values[leads_to(graph_of(mdp), values == math.inf)] = math.inf
            order = order[values[order] != math.inf]
    return values


def _sweep_order(mdp: Mdp, discount: float) -> Ints:
    """The states that have an action, nearest to a goal first."""
    if discount == 1 and _only_goes_forward(mdp):  # as with a horizon, where one sweep then does
        return np.flatnonzero(acting_states(mdp))[::-1].astype(np.int32)
    to_goal = steps_to_ending(mdp, GOAL if mdp.has_goals else ENDS)
    paying_steps = (mdp.reward > 0) & (mdp.ending == CONTINUES)
    if discount == 1 and paying_steps.any():
        # Going backward from where a step pays, one sweep finds even a long loop through it.
        order = np.lexsort((steps_to(graph_of(mdp), paying_steps), to_goal))
    else:
        order = np.argsort(to_goal, kind="stable")
    return order[acting_states(mdp)[order]].astype(np.int32)


def _only_goes_forward(mdp: Mdp) -> bool:
    """Whether every step that goes on leads to a state with a higher number."""
    graph = graph_of(mdp)
    sources = np.repeat(np.arange(mdp.n_states, dtype=np.int32), np.diff(graph.first))
    return not (graph.is_open & (graph.successor <= sources)).any()


class _Sweeps:
    """The iteration over some states, which are renumbered in the order of a sweep."""

    def __init__(
        self, mdp: Mdp, equations: Equations, order: Ints, scale: float, work: Work
    ) -> None:
        self.order, self.scale, self.work = order, scale, work
        self.equations = _renumbered(mdp, equations, order)
        give_way()
        self.undiscounted = equations.discount == 1
        self.values = self._lower_bounds(mdp)
        # A state has no action until one does better than its lower bound.
        self.policy = np.full(len(order), NO_ACTION, np.int32)

    def run(self, residual: float) -> Floats:
        equations, values, policy = self.equations, self.values, self.policy
        linear_solver = LinearSolver(self.work)
        rounds_of_sweeps = 40 + math.isqrt(len(values)) // 2
        for rounds in itertools.count(1):
            self.work.add(equations.size * (1 + _POLICY_SWEEPS / equations.n_actions))
            if _improve(equations, values, policy, self.scale) <= residual:
                break
            give_way()
            if rounds >= rounds_of_sweeps:
                np.maximum(values, linear_solver.solve(self._chain(), values), out=values)
            elif rounds > 1:  # where moves are certain, the first sweep has often done it all
                _evaluate(equations, values, policy, _POLICY_SWEEPS)
        if self.undiscounted:
            self._mark_endless_costs()
        return values

    def _lower_bounds(self, mdp: Mdp) -> Floats:
        equations = self.equations
        if not self.undiscounted:
            return np.full(len(self.order), min(0, mdp.reward.min()) / (1 - equations.discount))
        paid_to_stay = np.flatnonzero(equations.reward == math.inf) // equations.n_actions
        if len(paid_to_stay):
            raise _PayingLoop(self.order[paid_to_stay])
        is_free = np.ones(len(self.order), np.bool_)
        while _keep_free(equations, is_free):
            give_way()
        return np.where(is_free, 0, -_ENDLESS_COST * (abs(mdp.reward).max() or 1))

    def _chain(self) -> Equations:
        """The policy's equations, in which a state with no action keeps its value."""
        chain = PolicyEquations(self.equations).of(self.policy)
        np.copyto(chain.reward, self.values, where=self.policy == NO_ACTION)
        # An action is given up only for a better one, so a loop forms only if it pays.
        if self.undiscounted and (looping := never_ending(chain)).any():
            raise _PayingLoop(self.order[looping])
        return chain

    def _mark_endless_costs(self) -> None:
        at_lower_bound = (self.policy == NO_ACTION) & (self.values < 0)
        if at_lower_bound.any():
            graph = PolicyEquations(self.equations).of(self.policy).graph()
            self.values[leads_to(graph, at_lower_bound)] = -math.inf


@compiled_unless_small
def _renumbered(mdp: Mdp, equations: Equations, order: Ints) -> Equations:
    """The equations of the states in `order`, each solved for its own state's value.

    That is, an action that may stay put is repeated until it doesn't, which saves many sweeps.
    """
    n_actions, discount = mdp.n_actions, equations.discount
    number = np.empty(mdp.n_states, np.int32)
    for place in range(len(order)):
        number[order[place]] = place
    n_pairs, n_outcomes = len(order) * n_actions, len(mdp.reward)
    first, reward = np.empty(n_pairs + 1, np.uint32), np.empty(n_pairs, np.float64)
    successor, weight = np.empty(n_outcomes, np.uint32), np.empty(n_outcomes, np.float64)

    size = 0
    for place in range(len(order)):
        for action in range(n_actions):
            old, new = order[place] * n_actions + action, place * n_actions + action
            first[new] = size
            leaving = 1 - discount  # 1 − γ·p(stay), summed so that nothing cancels
            for outcome in range(mdp.first[old], mdp.first[old + 1]):
                goes_on = mdp.ending[outcome] == CONTINUES
                if goes_on and mdp.next_state[outcome] == order[place]:
                    continue
                leaving += discount * mdp.probability[outcome]
                if goes_on:
                    successor[size] = number[mdp.next_state[outcome]]
                    weight[size] = mdp.probability[outcome]
                    size += 1
            for term in range(first[new], size):
                weight[term] /= leaving
            reward[new] = equations.reward[old] / leaving if equations.reward[old] else 0.0
    first[n_pairs] = size
    return Equations(n_actions, first, successor[:size], weight[:size], reward, discount)


@compiled_unless_small
def _improve(equations: Equations, values: Floats, policy: Ints, scale: float) -> float:
    """A sweep over all the actions. Returns the largest rise of a value beyond rounding."""
    largest = 0.0
    for state in range(len(values)):
        best, best_action, kept = -math.inf, NO_ACTION, values[state]
        for action in range(equations.n_actions):
            value = backup(equations, values, state * equations.n_actions + action)
            kept = max(kept, value) if action == policy[state] else kept
            best_action = action if value > best else best_action
            best = max(best, value)
        noise = ROUNDING * (abs(kept) + scale)
        if best > kept + noise:
            policy[state], kept = best_action, best
        largest = max(largest, kept - values[state] - noise)
        values[state] = kept
    return largest


@compiled_unless_small
def _evaluate(equations: Equations, values: Floats, policy: Ints, sweeps: int) -> None:
    """Cheaper sweeps, that back up the policy's action alone."""
    for _ in range(sweeps):
        for state in range(len(values)):
            if policy[state] != NO_ACTION:
                pair = state * equations.n_actions + policy[state]
                values[state] = backup(equations, values, pair)


@compiled_unless_small
def _keep_free(equations: Equations, is_free: Flags) -> bool:
    """Drop the states where no action pays nothing and leads only to free ones. True if any was."""
    changed = False
    for state in range(len(is_free)):
        if not is_free[state]:
            continue
        has_free_action = False
        for pair in range(state * equations.n_actions, (state + 1) * equations.n_actions):
            stays_free = equations.reward[pair] == 0
            for term in range(equations.first[pair], equations.first[pair + 1]):
                stays_free &= is_free[equations.successor[term]]
            has_free_action |= stays_free
        is_free[state] = has_free_action
        changed |= not has_free_action
    return changed
