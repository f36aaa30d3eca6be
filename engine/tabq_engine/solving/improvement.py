"""Keeping a policy greedy for one set of values after another, with few backups.

No Q-value rises by more than the values do, so an action that was further behind than that can be
passed over (Hastings and van Nunen, 1977). Late in a solve, that is nearly all of them.
"""

import math
from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Floats, Ints
from tabq_engine.native.compiler import compiled_unless_small
from tabq_engine.solving.equations import ROUNDING, Equations, PolicyEquations, backup
from tabq_engine.solving.work import Work

# States with larger equations than this are tested action by action, and others as a whole.
_SIZE_TO_PICK_ACTIONS = 50


class _Known(NamedTuple):
    """Q-values as they were last computed, each less the rise until then."""

    q: Floats
    runner_up: Floats  # by state: the highest, but for that of the policy's action


class Improver:
    """A greedy policy, at first for values of zero.

    Attributes:
        policy: Each state's action.
        chain: The policy's equations.
        backed_up: Each state's best Q-value.
    """

    def __init__(self, equations: Equations, can_end: bool, scale: float, work: Work) -> None:
        n_states = equations.n_states
        self._equations, self._can_end, self._scale, self._work = equations, can_end, scale, work
        self._values = np.zeros(n_states)
        self._rise = 0.0  # the most that any Q-value can have risen since the start
        rewards = equations.reward.reshape(n_states, equations.n_actions)
        self._known = _Known(rewards.copy(), np.full(n_states, math.inf))
        self._chains = PolicyEquations(equations)
        self.policy, self.backed_up = np.empty(n_states, np.int32), np.empty(n_states)
        _first_best(rewards, self.policy, self.backed_up)
        self.chain = self._chains.of(self.policy)

    def improve(self, values: Floats) -> int:
        """Make the policy greedy for these values. Returns how many actions changed."""
        equations = self._equations
        # The end is one more state, whose value never changes.
        rise = (values - self._values).max(initial=0 if self._can_end else -math.inf)
        self._rise += equations.discount * float(rise)
        self._values = values
        picks_actions = equations.size > _SIZE_TO_PICK_ACTIONS * equations.n_states
        switched, visited = _improve(
            equations,
            self.chain,
            values,
            self._scale,
            self._known,
            self._rise,
            picks_actions,
            self.policy,
            self.backed_up,
        )
        self._work.add(self.chain.size + equations.size * visited / len(equations.reward))
        if switched:
            self.chain = self._chains.of(self.policy)
        return switched

    def finish(self) -> Floats:
        """All the Q-values one step before the last values. Nothing can be improved after this."""
        return self._equations.look_ahead(self._values, q=self._known.q)[0]


@compiled_unless_small
def _first_best(q: Floats, policy: Ints, best: Floats) -> None:
    for state in range(len(q)):
        best_action, highest = 0, q[state, 0]
        for action in range(1, q.shape[1]):
            best_action = action if q[state, action] > highest else best_action
            highest = q[state, action] if q[state, action] > highest else highest
        policy[state], best[state] = best_action, highest


@compiled_unless_small
def _improve(
    equations: Equations,
    chain: Equations,
    values: Floats,
    scale: float,
    known: _Known,
    rise: float,
    picks_actions: bool,
    policy: Ints,
    backed_up: Floats,
) -> tuple[int, int]:
    """Returns how many actions changed, and how many other actions were backed up."""
    q, runner_up = known
    switched = visited = 0
    for state in range(len(values)):
        backed_up[state] = kept = backup(chain, values, state)
        hopeless = kept - rise - ROUNDING * abs(rise)
        if runner_up[state] <= hopeless:
            continue

        rival_action, rival = 0, -math.inf
        q[state, policy[state]] = -math.inf
        for action in range(equations.n_actions):
            if not picks_actions or q[state, action] > hopeless:
                value = backup(equations, values, state * equations.n_actions + action)
                value = -math.inf if action == policy[state] else value
                q[state, action] = value - rise
                rival_action = action if value > rival else rival_action
                rival = value if value > rival else rival
                visited += 1
        q[state, policy[state]] = kept - rise

        # After a switch the new runner-up is unknown, but no higher than the action switched to.
        runner_up[state] = math.inf if picks_actions else rival - rise
        backed_up[state] = max(kept, rival)
        is_better = rival > kept + ROUNDING / 2 * (abs(kept) + scale)
        policy[state] = rival_action if is_better else policy[state]
        switched += is_better
    return switched, visited
