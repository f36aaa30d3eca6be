"""An MDP as an environment."""

import numpy as np

from tabq_engine.environments.alias_table import (
    DYNAMICS,
    AliasTable,
    build_alias_table,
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
    greedy,
    has_endings,
    is_deterministic,
    legal_actions,
    masked,
    reward_range,
)
from tabq_engine.memo import Memo
from tabq_engine.scoring import aim
from tabq_engine.scoring.exact import COMMON_SEED, FRESH_SEED, score_policies, scores_and_visits
from tabq_engine.scoring.optimum import Optimum
from tabq_engine.scoring.score import Score
from tabq_engine.solving.finite_horizon import reward_bound
from tabq_engine.solving.solver import Solution, Solver

NEGLIGIBLE_SHARE = 1e-3  # of the optimal value, where moves are random
_ROUNDING_SHARE = 1e-10  # where they are certain
_MOST_FACTS = 64  # of a model, whatever the discount: more than there are
_OPTIMA_BYTES, _FEWEST_OPTIMA = 2**24, 12  # of those kept; the larger of the two holds


class FiniteModel(Environment):
    """What is costly to derive from the MDP is worked out once, and shared by threads."""

    kind, may_be_interpreted = "model", True

    def __init__(
        self, mdp: Mdp, work_limit: Limit | None = None, open_ended: bool = False, horizon: int = 0
    ) -> None:
        """Wrap a model.

        Args:
            work_limit: The most transitions that one solve may visit.
            open_ended: Nothing ends and the step limit is no deadline, so the aim is the average.
            horizon: The number of steps, if the states tell the time and all episodes end by then.
        """
        self.mdp, self.work_limit = mdp, work_limit
        self.open_ended, self.horizon = open_ended, horizon
        self.n_states, self.n_actions, self.max_steps = mdp.n_states, mdp.n_actions, mdp.max_steps
        self.is_known_to_end = has_endings(mdp)
        optimum_bytes = self.n_states * (12 + self.n_actions) + 4096
        discounts = max(_OPTIMA_BYTES // optimum_bytes, _FEWEST_OPTIMA)
        self._facts, self._optima, self._ceilings = (
            Memo(_MOST_FACTS),
            Memo(discounts),
            Memo(discounts),
        )
        self._latest: tuple[float, Solution] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Another process works out the rest again."""
        return type(self), (self.mdp, self.work_limit, self.open_ended, self.horizon)

    @property
    def dynamics(self) -> Dynamics:
        return DYNAMICS

    @property
    def arrays(self) -> AliasTable:
        return self._facts.get("alias table", lambda: build_alias_table(self.mdp))

    def masked(self, tables: Floats) -> Floats:
        return masked(self.mdp, tables)

    def diverged(self, tables: Floats) -> Flags:
        return np.asarray((legal_actions(self.mdp) & ~np.isfinite(tables)).any(axis=(1, 2)))

    @property
    def shortest_episode(self) -> int:
        def shortest() -> int:
            from_starts = steps_to_ending(self.mdp, ENDS)[self.mdp.start > 0]
            return min(int(from_starts.min()), self.max_steps)

        return self._facts.get("shortest episode", shortest)

    @property
    def route_length(self) -> int:
        return self._facts.get("route", lambda: route_length(self.mdp))

    @property
    def surely_ends(self) -> bool:
        """Whether an ending stays in reach wherever an episode goes."""
        mdp = self.mdp
        return self._facts.get(
            "ends", lambda: bool(steps_to_ending(mdp, ENDS)[reachable(mdp)].max() < NEVER)
        )

    @property
    def deterministic(self) -> bool:
        return self._facts.get("deterministic", lambda: is_deterministic(self.mdp))

    @property
    def reward_range(self) -> RewardRange:
        return self._facts.get("rewards", lambda: reward_range(self.mdp))

    @property
    def reward_bound(self) -> float:
        return self._facts.get("bound", lambda: reward_bound(self.mdp, self.work_limit))

    @property
    def solver(self) -> Solver:
        return self._facts.get("solver", lambda: Solver(self.mdp, self.work_limit))

    @property
    def least_difference(self) -> float:
        """Values that are closer than this may differ by the solver's tolerance alone."""
        return 2 * self.solver.default_tolerance

    @property
    def best_discount(self) -> float:
        """The discount whose optimal policy does best at what the user is after."""
        return self._facts.get("discount", lambda: aim.best_discount(self))

    def solution(self, discount: float, tolerance: float | None = None) -> Solution:
        """The optimum, to the default tolerance or a tighter one.

        Only the latest is kept, since each holds a whole table.
        """
        latest = self._latest
        if tolerance and tolerance < self.solver.default_tolerance:
            return self.solver.solve(discount, tolerance)  # not kept, or it would change scores
        if latest is None or latest[0] != discount:
            self._latest = latest = discount, self.solver.solve(discount)
        return latest[1]

    def optimum(self, discount: float) -> Optimum | None:
        """None where it isn't finite, or is too costly to compute."""
        return self._optima.get(discount, lambda: self._optimum(discount))

    def score(self, policies: Ints, discount: float, seed: int = COMMON_SEED) -> list[Score]:
        """Score each row of `policies` against the optimum."""
        optimum = self.optimum(discount)
        if optimum and seed == FRESH_SEED and np.array_equal(policies, optimum.policy[None]):
            scores = [optimum.compared(optimum.score, mistake_count=0)]
        else:
            scores = score_policies(self.mdp, policies, discount, optimum, seed)
        return self._with_shortfalls(scores, discount)

    def score_tables(self, tables: Floats, discount: float, seed: int = COMMON_SEED) -> list[Score]:
        """Score each table's greedy policy, and how far its values are off."""
        optimum, policies = self.optimum(discount), greedy(tables)
        scores, visits = scores_and_visits(self.mdp, policies, discount, optimum, seed)
        if optimum is None:
            return scores
        values = np.take_along_axis(tables, policies[..., None], axis=2)[..., 0]
        errors = optimum.value_errors(values, visits, self.mdp.start, self.solver.scale)
        return [
            score._replace(value_error=error)
            for score, error in zip(
                self._with_shortfalls(scores, discount), errors.tolist(), strict=True
            )
        ]

    def _optimum(self, discount: float) -> Optimum | None:
        try:
            solution = self.solution(discount)
        except Error:
            return None
        # Where nothing ends, the value is the slow part of a score, and it is known already.
        knows_value = discount < 1 and not has_endings(self.mdp)
        policies, discount = solution.policy[None], 0 if knows_value else discount
        [score] = score_policies(self.mdp, policies, discount, None, FRESH_SEED)
        score = score._replace(value=solution.value) if knows_value else score
        share = _ROUNDING_SHARE if self.deterministic else NEGLIGIBLE_SHARE
        states = self._facts.get("reachable", lambda: np.sort(reachable(self.mdp)))
        values = solution.q[np.arange(self.n_states), solution.policy]
        good_enough = values - (share * abs(np.nan_to_num(values)) + self.least_difference)
        return Optimum(
            value=solution.value,
            values=values,
            policy=solution.policy,
            score=score,
            negligible_gap=share * abs(solution.value) + self.least_difference,
            hides_goal=score.loops and not score.success_rate and self.route_length > 0,
            states=states,
            is_best=(solution.q >= good_enough[:, None])[states],
        )

    def _with_shortfalls(self, scores: list[Score], discount: float) -> list[Score]:
        """Optimal at a discount needn't be best at the aim, so each such score says by how much."""
        optimum, optimal = self.optimum(discount), {score for score in scores if score.optimal}
        if not (optimum and optimal):
            return scores
        ceiling = self._ceilings.get(discount, lambda: aim.ceiling(self, discount, optimum))
        completed = {score: aim.with_shortfall(self, score, ceiling) for score in optimal}
        return [completed.get(score, score) for score in scores]
