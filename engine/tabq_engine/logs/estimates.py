"""What a policy earns, as far as a log can tell, and how sure that is.

A margin comes from the delta method. A step that is better than expected by δ raises the estimate
by δ times its leverage: the visits to its state, times its own chance of being drawn there.
"""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tabq_engine.logs.chain import Chain
from tabq_engine.logs.counts import share
from tabq_engine.logs.evidence import Evidence
from tabq_engine.logs.loops import chain_of
from tabq_engine.logs.uncertainty import q_values, variances
from tabq_engine.mdp import Flags, Floats, Ints, Mdp
from tabq_engine.scoring.exact import score_policies
from tabq_engine.scoring.score import Score

_ERRORS_IN_MARGIN = 1.96
_ENOUGH_STEPS = 5  # fewer say next to nothing about an action
_NEVER_VISITED = _ROUNDING = 1e-9

_Value = TypeVar("_Value", bound=np.generic)


class _Estimate(NamedTuple):
    chain: Chain
    totals: Score
    visits: Floats  # to each state, within the step limit

    def leverage(self) -> Floats:
        """That of each one of an outcome's steps."""
        return self.visits[self.chain.counts.state] * self.chain.step_chance


class Estimator:
    """Scores policies on a log. A policy has -1 where it has no action."""

    def __init__(self, evidence: Evidence, mdp: Mdp) -> None:
        """Of the MDP, only the starts and the step limit are used."""
        self._evidence, self._mdp = evidence, mdp
        self._discount = 1 - 1 / mdp.max_steps  # stands in for the step limit, in margins only
        self._logged = self._estimate(Chain(evidence.counts, self._discount))
        self._variances = variances(evidence.counts, self._logged.chain)

    @property
    def logged_reward(self) -> float:
        """The total reward of the log's own behaviour."""
        return self._logged.totals.total_reward

    def score(self, policy: Ints, chosen_here: bool) -> Score:
        """The policy's totals, with margins unless the log never tried any action twice.

        One that was `chosen_here`, from this log, is scored on the held-out steps wherever luck may
        have favoured its action. Any other is scored on all the steps that took its actions.
        """
        counts, held_out, favoured, *_ = self._evidence
        is_held_out = _of_policy(favoured, policy) & chosen_here
        steps = counts.of_policy(policy).replaced(is_held_out, held_out)
        chain, as_logged = chain_of(steps, counts, self._discount)
        estimate = self._estimate(chain)
        is_thin = as_logged | ~_of_policy(self._well_tried(), policy)
        score = estimate.totals._replace(
            value=None, thin_share=float(estimate.visits @ is_thin / estimate.visits.sum())
        )
        if not counts.repeats().any():
            return score._replace(at_face_value=True)
        margin, gain_margin = self._margins(estimate, policy, is_held_out)
        return score._replace(margin=margin, gain_margin=gain_margin)

    def uncovered(self, policy: Ints) -> Flags:
        """The states that the policy reaches, and where the log never took its action."""
        counts = self._evidence.counts
        chain, _ = chain_of(counts.of_policy(policy), counts, self._discount)
        is_reached: Flags = chain.visits(self._mdp.start) > _NEVER_VISITED
        is_tried: Flags = _of_policy(counts.tries() > 0, policy)
        return is_reached & ~is_tried

    def open_questions(self, most: int) -> list[tuple[int, int]]:
        """The states and actions where more steps would help most, as far as any could.

        They are in often visited states, and could be the best there by the widest lead.
        """
        counts = self._evidence.counts
        tries = counts.tries()
        advantage = q_values(counts, self._logged.chain) - self._logged.chain.values[:, None]
        error = np.sqrt(share(self._variances, tries))
        could_change = np.maximum(_ERRORS_IN_MARGIN * error - abs(advantage), 0)
        at_stake = (self._logged.visits[:, None] * could_change).ravel()
        pairs = np.argsort(-at_stake, kind="stable")[:most]
        return [divmod(pair, counts.n_actions) for pair in pairs[at_stake[pairs] > 0].tolist()]

    def _estimate(self, chain: Chain) -> _Estimate:
        only_action = np.zeros((1, self._mdp.n_states), np.int32)
        [totals] = score_policies(chain.to_mdp(self._mdp), only_action, discount=0, optimum=None)
        visits = chain.visits(self._mdp.start)
        return _Estimate(chain, totals, visits * totals.mean_steps / visits.sum())

    def _well_tried(self) -> Flags:
        """In a log without noise, one step is enough once its action has shown that it has none."""
        counts = self._evidence.counts
        if counts.is_noiseless():
            is_steady: Flags = counts.repeats().sum(axis=0) >= _ENOUGH_STEPS
            return (counts.tries() > 0) & is_steady
        return counts.tries() >= _ENOUGH_STEPS

    def _margins(
        self, estimate: _Estimate, policy: Ints, is_held_out: Flags
    ) -> tuple[float, float]:
        """Those of the total reward, and of its gain over the logged behaviour."""
        logged, effect = self._logged, self._evidence.design_effect
        own = _covariance(estimate, estimate) + self._unseen_variance(estimate)
        gain = own + _covariance(logged, logged) - 2 * _covariance(estimate, logged)
        choice = self._choice_variance(estimate, policy, is_held_out)
        values = estimate.chain.values
        variance = effect * own + choice + self._start_variance(values)
        gain_variance = effect * gain + choice + self._start_variance(values - logged.chain.values)
        sampled = estimate.totals.margin or 0.0  # where the chain is too large to total exactly
        rounding = _ROUNDING * float(abs(values).max())
        margins = (math.hypot(_margin(one), sampled) for one in (variance, gain_variance))
        margin, gain_margin = (one if one > rounding else 0.0 for one in margins)
        return margin, gain_margin

    def _unseen_variance(self, estimate: _Estimate) -> float:
        """The residuals of n steps miss 1/n of their variance, and so all of it for one step."""
        chain, counts = estimate.chain, estimate.chain.counts
        one_over_n = counts.by_state(chain.step_chance * chain.chance)
        step_variance = self._variances.ravel()[counts.pair] * one_over_n[counts.state]
        return float(estimate.leverage() ** 2 @ (counts.count * step_variance))

    def _choice_variance(self, estimate: _Estimate, policy: Ints, is_held_out: Flags) -> float:
        """Where the folds disagree on the action, the held-out steps vary with that choice too.

        In each state, that error is about as large as the luck that holding out has removed.
        """
        counts, chain = self._evidence.counts, estimate.chain
        luck = _of_policy(q_values(counts, chain), policy) - chain.values
        return float(((estimate.visits * luck)[is_held_out] ** 2).sum())

    def _start_variance(self, values: Floats) -> float:
        start, seen = self._mdp.start, self._evidence.starts_seen
        return float(start @ (values - start @ values) ** 2) / seen if seen else 0.0


def _covariance(first: _Estimate, second: _Estimate) -> float:
    """Of two estimates, where the second draws on every step that the first does."""
    counts = first.chain.counts
    products = counts.count * first.chain.residuals() * second.chain.residuals() + counts.scatter
    return float((first.leverage() * second.leverage()) @ products)


def _margin(variance: float) -> float:
    return _ERRORS_IN_MARGIN * math.sqrt(max(variance, 0))


def _of_policy(table: NDArray[_Value], policy: Ints) -> NDArray[_Value]:
    """Each state's entry for the policy's action; zero or false where it has none."""
    entries: NDArray[_Value] = table[np.arange(len(policy)), policy]
    entries[policy < 0] = 0
    return entries
