"""An MDP as an environment."""

import threading
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

import numpy as np

from tabq_engine.environments.alias_table import (
    DYNAMICS,
    AliasTable,
    Sampling,
    build_alias_table,
    sampling_of,
)
from tabq_engine.environments.environment import Dynamics, Environment
from tabq_engine.errors import Error, Limit
from tabq_engine.graph import NEVER, reachable, route_length, steps_to_ending
from tabq_engine.mdp import (
    ENDS,
    Flags,
    Floats,
    Ints,
    Mdp,
    RewardRange,
    is_deterministic,
    legal_actions,
    masked,
    reward_range,
    typical_reward,
)
from tabq_engine.scoring.exact import COMMON_SEED, Optimum, score_policies
from tabq_engine.scoring.score import Score
from tabq_engine.solving.solver import DEFAULT_TOLERANCE, Solution, reward_bound, solve

Result = TypeVar("Result")
NEGLIGIBLE_SHARE = 1e-3  # of the optimal value, where moves are random
_ROUNDING_SHARE = 1e-10  # where they are certain


class FiniteModel(Environment):
    """What is costly to derive from the MDP is worked out once, and shared by threads."""

    kind = "model"

    def __init__(self, mdp: Mdp, work_limit: Limit | None = None) -> None:
        self.mdp, self.work_limit = mdp, work_limit
        self.n_states, self.n_actions, self.max_steps = mdp.n_states, mdp.n_actions, mdp.max_steps
        self._known: dict[Hashable, object] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self._latest: tuple[float, Solution] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Another process works out the rest again."""
        return type(self), (self.mdp, self.work_limit)

    @property
    def dynamics(self) -> Dynamics:
        return DYNAMICS

    @property
    def arrays(self) -> AliasTable:
        return self._once("alias table", lambda: build_alias_table(self.mdp))

    @property
    def constants(self) -> Sampling:
        return sampling_of(self.arrays)

    def masked(self, tables: Floats) -> Floats:
        return masked(self.mdp, tables)

    def diverged(self, tables: Floats) -> Flags:
        return np.asarray((legal_actions(self.mdp) & ~np.isfinite(tables)).any(axis=(1, 2)))

    @property
    def shortest_episode(self) -> int:
        def shortest() -> int:
            from_starts = steps_to_ending(self.mdp, ENDS)[self.mdp.start > 0]
            return min(int(from_starts.min()), self.max_steps)

        return self._once("shortest episode", shortest)

    @property
    def route_length(self) -> int:
        return self._once("route", lambda: route_length(self.mdp))

    @property
    def surely_ends(self) -> bool:
        """Whether an ending stays in reach wherever an episode goes."""
        mdp = self.mdp
        return self._once(
            "ends", lambda: bool(steps_to_ending(mdp, ENDS)[reachable(mdp)].max() < NEVER)
        )

    @property
    def deterministic(self) -> bool:
        return self._once("deterministic", lambda: is_deterministic(self.mdp))

    @property
    def reward_range(self) -> RewardRange:
        return self._once("rewards", lambda: reward_range(self.mdp))

    @property
    def reward_bound(self) -> float:
        return self._once("bound", lambda: reward_bound(self.mdp, self.work_limit))

    def solution(self, discount: float) -> Solution:
        """Only the latest is kept, since each holds a whole table."""
        latest = self._latest
        if latest is None or latest[0] != discount:
            self._latest = latest = discount, solve(self.mdp, discount, None, self.work_limit)
        return latest[1]

    def score(self, policies: Ints, discount: float, seed: int = COMMON_SEED) -> list[Score]:
        return score_policies(self.mdp, policies, discount, self.optimum(discount), seed)

    def optimum(self, discount: float) -> Optimum | None:
        """None where it isn't finite, or is too costly to compute."""
        return self._once(("optimum", discount), lambda: self._optimum(discount))

    def _optimum(self, discount: float) -> Optimum | None:
        try:
            solution = self.solution(discount)
        except Error:
            return None
        [best] = score_policies(self.mdp, solution.policy[None], discount, None)
        share = _ROUNDING_SHARE if self.deterministic else NEGLIGIBLE_SHARE
        least = 2 * DEFAULT_TOLERANCE * typical_reward(self.mdp)
        states = np.sort(reachable(self.mdp))
        q = solution.q[states]
        values = q.max(axis=1, keepdims=True)
        sound = q >= values - (share * abs(values) + least)
        negligible = share * abs(solution.value) + least
        reaches_goal = bool(best.success_rate) and not best.loops
        hides_goal = best.loops and not best.success_rate and self.route_length > 0
        return Optimum(solution.value, negligible, reaches_goal, hides_goal, states, sound)

    def _once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = work()
        return cast(Result, self._known[key])
