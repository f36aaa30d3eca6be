import itertools

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tabq
from mdps import dense, model_of, open_grid, policy_values, random_transitions
from tabq_engine.errors import LimitExceeded, NotPossible
from tabq_engine.mdp import legal_actions
from tabq_engine.scoring import exact as scoring
from tabq_engine.solving.solver import Solver
from tabq_server import limits

seeds = st.integers(0, 10**6)
discounts = st.sampled_from([0.0, 0.5, 0.9, 0.99, 0.9999])


def random_policy(mdp, seed):
    return (
        (np.random.default_rng(seed).random(legal_actions(mdp).shape) * legal_actions(mdp))
        .argmax(1)
        .astype("i4")
    )


@given(seeds, discounts, st.sampled_from([0, 0.15]))
def test_the_solver_agrees_with_a_linear_solve(seed, discount, ending_chance):
    mdp = model_of(random_transitions(seed, ending_chance=ending_chance)).mdp
    solution, (moves, rewards) = Solver(mdp).solve(discount), dense(mdp)
    values = policy_values(mdp, solution.policy, discount)
    q = rewards + discount * moves @ values
    assert (q.max(axis=1) <= values + 1e-8).all(), "some action would do better"
    np.testing.assert_allclose(solution.q, q, atol=2 * solution.tolerance, rtol=0)
    assert solution.value == pytest.approx(values[0], abs=2 * solution.tolerance)


@given(seeds)
@example(52)  # most of the probability comes to rest in a free loop, and the rest fades
@example(209)  # likewise in a costly one
def test_at_discount_one_it_finds_the_best_of_all_policies(seed):
    rows = [(*row[:4], min(row[4], 0), row[5]) for row in random_transitions(seed, 4, 2).rows]
    problem = model_of(tabq.Transitions(rows))
    choices = [np.flatnonzero(row) for row in legal_actions(problem.mdp)]
    policies = np.array(list(itertools.product(*choices)), np.int32)
    values = [score.value for score in problem.score(policies, 1.0) if score.value is not None]
    if values:
        assert Solver(problem.mdp).solve(1.0).value == pytest.approx(max(values), abs=1e-7)
    else:
        with pytest.raises(NotPossible, match="isn't finite"):
            Solver(problem.mdp).solve(1.0)


@given(seeds, discounts)
def test_values_are_exact_and_no_gap_is_negative(seed, discount):
    problem = model_of(random_transitions(seed, ending_chance=0.05), max_steps=20)
    policy = random_policy(problem.mdp, seed)
    [score] = problem.score(policy[None], discount)
    optimum = problem.solution(discount)
    assert score.value == pytest.approx(policy_values(problem.mdp, policy, discount)[0], abs=1e-7)
    assert score.value <= optimum.value + 2 * optimum.tolerance
    assert score.gap == pytest.approx(optimum.value - score.value, abs=2 * optimum.tolerance)
    assert score.total_reward <= problem.reward_bound + 1e-7


@given(seeds)
def test_exact_scores_agree_with_rollouts(seed):
    problem = model_of(random_transitions(seed), max_steps=15, goal=1)
    mdp, random, count = problem.mdp, np.random.default_rng(seed), 4000
    policy = random_policy(mdp, seed)
    limits_of = np.cumsum(mdp.probability)
    states, alive, totals = np.zeros(count, int), np.ones(count, bool), np.zeros((3, count))
    for _ in range(15):
        first = mdp.first[states * mdp.n_actions + policy[states]].clip(max=len(limits_of) - 1)
        luck = limits_of[first] - mdp.probability[first] + random.random(count)
        outcome = np.searchsorted(limits_of, luck).clip(max=len(limits_of) - 1)
        totals += alive * np.array([mdp.reward[outcome], mdp.ending[outcome] == 2, np.ones(count)])
        states, alive = mdp.next_state[outcome], alive & (mdp.ending[outcome] == 0)
    [score] = problem.score(policy[None], 0.9)
    exact = [score.total_reward, score.success_rate, score.mean_steps]
    assert (abs(totals.mean(1) - exact) <= 5 * totals.std(1) / count**0.5 + 0.005).all()


def test_a_costly_score_is_sampled_and_says_so(monkeypatch):
    problem = model_of("frozenlake-8x8")
    policy = problem.solution(0.99).policy[None]
    monkeypatch.setattr(scoring, "EXACT_WORK", 100)
    common, again, fresh = (problem.score(policy, 0.99, seed)[0] for seed in (0, 0, 1))
    assert common == again
    assert common.total_reward != fresh.total_reward
    assert common.margin == pytest.approx(0.021, abs=0.003)
    assert common.total_reward == pytest.approx(0.862955, abs=2 * common.margin)
    assert common.value == pytest.approx(0.414640, abs=1e-6)


def test_a_loop_too_rare_to_matter_counts_only_where_it_makes_the_value_infinite():
    rows = [("a", 0, "end", 1 - 1e-9, 1), ("a", 0, "trap", 1e-9, 0), ("trap", 0, "trap", 1, -1)]
    problem, policy = model_of(tabq.Transitions(rows), goal="end"), np.zeros((1, 3), np.int32)
    assert not problem.score(policy, 0.9)[0].loops
    assert problem.score(policy, 1.0)[0][3:7] == (None, None, None, True)


def test_it_does_not_stop_early_at_a_high_discount():
    mdp = model_of(open_grid(100, 100), slip=0.2).mdp
    loose, tight = Solver(mdp).solve(0.999, 1e-3), Solver(mdp).solve(0.999)
    [score] = scoring.score_policies(mdp, tight.policy[None], 0.999, None)
    assert tight.value == pytest.approx(score.value, abs=tight.tolerance)
    assert abs(loose.q - tight.q).max() <= 1e-3


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 0, 0, 1, 1), (0, 1, 0, 1, 0, True)],
        [(0, 0, 1, 1, 3), (1, 0, 0, 1, -2), (0, 1, 0, 1, 5, True)],
        [(0, 0, 1, 0.5, 1), (0, 0, 0, 0.5, 0), (1, 0, 0, 1, 0)],
    ],
)
def test_a_paying_loop_is_unbounded_at_discount_one(rows):
    with pytest.raises(NotPossible, match="unbounded"):
        Solver(model_of(tabq.Transitions(rows)).mdp).solve(1.0)


def test_a_tolerance_or_work_out_of_reach_is_an_error():
    mdp = model_of("frozenlake-8x8").mdp
    with pytest.raises(NotPossible, match="can't reach that tolerance"):
        Solver(mdp).solve(0.99, 1e-20)
    with pytest.raises(LimitExceeded, match="visited by the solver"):
        Solver(mdp, limits.SOLVER_WORK._replace(most=1000)).solve(0.99)
