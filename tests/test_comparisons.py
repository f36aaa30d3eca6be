"""What a summary claims, and the curves that come with it."""

import numpy as np
import pytest
from scipy import stats

import tabq
from tabq_server.experiments import bands
from tabq_server.experiments.ranking_verdicts import ranking_verdict
from tabq_server.experiments.rankings import MEASURES, Group, ranked


def group(rewards, first_seed=0, margin=np.nan):
    """A row whose runs earned these totals. NaN is a run that failed."""
    rewards = np.array(rewards, float)
    seeds = first_seed + np.arange(len(rewards))
    ended = {"id": seeds, "seed": seeds, "total_reward": rewards}
    ended["margin"] = np.full(len(rewards), margin)
    return Group(1, {}, ended, MEASURES["total_reward"])


def verdict(*groups, shares_an_error=False):
    return ranking_verdict(ranked(groups, shares_an_error))


def test_a_row_with_no_runs_is_not_beaten():
    assert verdict(group([]), group([5] * 19)) == (
        "Only row 1 has results, so there is nothing to compare."
    )
    assert verdict(group([]), group([5] * 19), group([4] * 19)) == (
        "Row 1 earns more than row 2 on more seeds than not, at 95% confidence. "
        "There is nothing to compare in row 3."
    )


def test_the_means_decide_though_the_better_row_has_a_failed_run():
    better, worse = group([np.nan, *[9] * 19]), group([1] * 20)
    assert ranked([worse, better], False)[0] is better
    assert (worse.is_beaten, worse.comparison[:2]) == (True, (1, 19))
    assert "leave out 1 failed run." in verdict(better, worse)


def test_a_verdict_names_the_beaten_and_the_tied():
    rows = [group([3, 4] * 10), group([4, 2.9] * 10), *(group([-n] * 20) for n in range(5))]
    assert verdict(*rows) == (
        "Row 1 earns more than rows 3 to 7 on more seeds than not, at 95% confidence. "
        "Rows 1 and 2 can't be told apart from these runs."
    )
    assert rows[2].comparison.p_value == pytest.approx(21 * 2 / 2**20)


def test_a_verdict_says_when_the_mean_and_the_seeds_disagree():
    risky, safe = group([-13] * 45 + [-1000] * 5), group([-15] * 50)
    assert verdict(risky, safe) == (
        "Row 1 ranks first, but loses to row 2 on more seeds than it wins."
    )


def test_a_verdict_says_how_many_runs_it_takes():
    assert verdict(group([1] * 5), group([0] * 5)).endswith("takes at least 6 runs of each.")
    assert verdict(group([1] * 6), group([0] * 6)).startswith("Row 1 earns more than every other")


def test_runs_are_paired_by_seed_and_the_rest_in_order():
    early, late = group([0, 1, 2, 3]), group([1.5, 2.5, -1, 0], first_seed=2)
    ranked([early, late], False)
    assert late.comparison[:2] == (0, 4)


def test_seeds_dont_shrink_the_error_of_a_log():
    rows = group([10] * 30, margin=2), group([9] * 30, margin=2), group([5] * 30, margin=2)
    assert [row.is_beaten for row in ranked(rows, shares_an_error=True)] == [False, False, True]


@pytest.mark.parametrize(("settings", "trials"), [(2, 1500), (3, 1000), (10, 300), (30, 100)])
def test_equal_settings_are_told_apart_at_most_one_time_in_twenty(settings, trials):
    """At a true rate of 8%, the four cases together would pass less than once in 100,000."""
    random, wrong = np.random.default_rng(settings), 0
    for trial in range(trials):
        if trial % 2:
            scores = random.choice([-13, -15, -17, -1000], (settings, 30), p=[0.5, 0.3, 0.15, 0.05])
        else:
            scores = random.normal(size=(settings, 30))
        wrong += any(row.is_beaten for row in ranked(list(map(group, scores)), False))
    assert wrong / trials <= 0.05


def test_a_hundred_equal_settings_are_not_told_apart():
    scores = np.random.default_rng(0).normal(size=(40, 100, 30))
    rankings = [ranked(list(map(group, trial)), False) for trial in scores]
    assert sum(any(row.is_beaten for row in rows) for rows in rankings) <= 2


def test_one_looping_run_doesnt_hide_a_loss_on_every_seed(client):
    algorithms = ["q_learning", "expected_sarsa"]
    experiment = client.train(
        "cliff", algorithm=algorithms, learning_rate=1, episodes=100, runs=100
    )
    first, second = client.get_summary(experiment).rows
    assert (first.settings.algorithm, second.tied_with_first) == ("q_learning", False)
    assert (second.wins, second.losses) == (0, 100)


def test_the_rows_of_a_sweep_advance_together(client):
    rates = [0.1, 0.2, 0.3]
    queued = client.train("frozenlake", learning_rate=rates, runs=400, steps=2e6, wait=False)
    next(seen for seen in client.watch(queued) if seen.succeeded_count >= 24)
    client.cancel_experiment(queued)
    counts = [row.succeeded_count for row in client.get_summary(queued).rows]
    assert 0 < min(counts) <= max(counts) < 400


def test_experiments_are_summarised_together(client):
    shared = {"runs": 30, "episodes": 300}
    bold = client.train("cliff", algorithm="q_learning", **shared)
    careful = client.train("cliff", algorithm="sarsa", seed=500, **shared)
    summary = client.get_summary([bold, careful.id], rank_by="training_reward")
    assert [row.experiment for row in summary.rows] == [careful.id, bold.id]
    assert (summary.swept, summary.rank_by) == (["algorithm"], "training_reward")
    assert summary.verdict.startswith("Row 1 earns more while training than every other row")
    rewards, first = [run.training_reward for run in careful.runs], summary.rows[0]
    interval = stats.ttest_1samp(rewards, 0).confidence_interval()
    assert (first.low, first.high, first.best) == pytest.approx((*interval, max(rewards)))
    assert first.best_run == careful.runs[np.argmax(rewards)].id
    assert "mean training reward" in repr(summary)
    assert client.get_summary([bold, careful]).rows[0].experiment == bold.id
    with pytest.raises(tabq.InvalidInput, match="different worlds"):
        client.get_summary([bold, client.train("tutorial")])


def test_a_later_experiment_adds_its_new_seeds_to_the_rows(client):
    sweep = {"epsilon": [0.1, 0.5], "episodes": 5}
    first = client.train("tutorial", runs=6, **sweep)
    more = client.train("tutorial", runs=6, seed=4, **sweep)
    at_once = client.train("tutorial", runs=10, **sweep)
    summary = client.get_summary([first, more])
    assert [row.succeeded_count for row in summary.rows] == [10, 10]
    assert repr(summary) == repr(client.get_summary(at_once))


def test_runs_from_a_table_are_not_pooled_with_fresh_ones(client):
    fresh = client.train("tutorial", episodes=5, runs=3)
    table = client.get_q_table(fresh.best)
    warm = client.train("tutorial", episodes=5, runs=3, from_table=table)
    assert {row.experiment for row in client.get_summary([fresh, warm]).rows} == {fresh.id, warm.id}


def test_ranking_by_the_steps_to_become_optimal(client):
    experiment = client.train(
        "cliff", learning_rate=[1e-5, 0.02, 1], runs=10, until_optimal=True, steps=200_000
    )
    summary = client.get_summary(experiment, rank_by="steps")
    assert [row.settings.learning_rate for row in summary.rows] == [1, 0.02, 1e-5]
    assert summary.rows[0].best == min(run.steps for run in experiment.runs)
    assert summary.verdict.startswith("Row 1 becomes optimal sooner than every other row")
    assert "10 runs that never became optimal" in summary.verdict
    with pytest.raises(tabq.NotPossible, match="train with until_optimal"):
        client.get_summary(client.train("cliff", episodes=5), rank_by="steps")


@pytest.mark.parametrize(
    "asked", [{"rank_by": "luck"}, {"over": "time"}, {"curves": [2]}, {"curves": 33}], ids=str
)
def test_a_bad_request_is_refused(client, asked):
    with pytest.raises(tabq.InvalidInput, match="must be"):
        client.get_summary(client.train("tutorial"), **asked)


def test_steps_per_episode_show_planning_winning(client):
    experiment = client.train("dyna-maze", algorithm="dyna_q", planning_steps=[0, 5, 50], runs=30)
    rows = sorted(client.get_summary(experiment).rows, key=lambda row: row.settings.planning_steps)
    none, some, much = (row.steps_curve for row in rows)
    assert none.low[2] > some.high[2] and some.low[2] > much.high[2]


def test_curves_run_to_the_end_of_the_longest_run(client):
    experiment = client.train("frozenlake", runs=20, until_optimal=True, snapshot_every=200)
    [row] = client.get_summary(experiment).rows
    assert row.score_curve.mean[-1] == pytest.approx(row.mean) == pytest.approx(0.74, abs=0.005)
    assert row.gap_curve.mean[-1] == pytest.approx(np.mean([run.gap for run in experiment.runs]))
    assert row.gap_curve.mean[0] > 0.5

    longest = client.get_curve(max(experiment.runs, key=lambda run: run.episodes))
    band = row.reward_curve
    assert (band.episodes[-1], band.point_size) == (longest.episodes[-1], longest.point_size)
    assert (band.run_counts[0], band.run_counts[-1]) == (20, 1)
    assert band.mean[-1] == pytest.approx(longest.rewards[-1])


def test_regret_and_curves_over_steps_for_chosen_rows(client):
    experiment = client.train("cliff", epsilon=[0.01, 0.3], runs=4, episodes=60)
    first, second = client.get_summary(experiment, curves=[2], regret=True).rows
    assert first.reward_curve is None
    curves = [client.get_curve(run) for run in experiment.runs if run.settings == second.settings]
    regrets = np.cumsum([-13 - curve.rewards for curve in curves], axis=1)
    assert second.regret_curve.mean == pytest.approx(regrets.mean(axis=0))

    by_steps = client.get_summary(experiment, curves=[2], regret=True, over="steps").rows[1]
    assert by_steps.regret_curve.steps[-1] == max(curve.steps.sum() for curve in curves)
    assert by_steps.regret_curve.mean[-1] == pytest.approx(regrets[:, -1].mean())
    assert by_steps.steps_curve.point_size == by_steps.steps_curve.steps[0] > 1


def test_where_two_policies_differ(client, tmp_path):
    rows = [("a", "now", "end", 1, 1), ("a", "later", "b", 1, 0), ("b", "now", "end", 1, 4)]
    worlds = (client.create_world(tabq.Transitions(r), endings="end") for r in (rows, rows[::-1]))
    hasty, patient = (client.solve(w, d).q_table for w, d in zip(worlds, (0.1, 1), strict=True))
    found = tabq.compare_policies(hasty, patient)
    assert found.rows == [tabq.Difference("a", "now", "later", pytest.approx(0.6), 3)]
    assert repr(found).endswith("They differ in 1 of 2 states.")
    assert found.to_dataframe()["second_action"].tolist() == ["later"]
    assert tabq.compare_policies(hasty, hasty).rows == []
    with pytest.raises(tabq.InvalidInput, match="no state in common"):
        tabq.compare_policies(hasty, client.solve("tutorial").q_table)


def test_of_very_many_snapshots_a_summary_keeps_even_ones_and_the_last(client, monkeypatch):
    experiment = client.train("frozenlake", runs=2, episodes=4_999, snapshot_every=1)
    request = {"experiment": str(experiment.id), "max_points": 10**6}
    whole = client._call("GetSummary", **request).rows[0].score_curve
    assert whole.episodes == list(range(5_000))
    monkeypatch.setattr(bands, "_SNAPSHOTS_KEPT", 1)
    thinned = client._call("GetSummary", **request).rows[0].score_curve
    assert thinned.episodes == [*range(0, 5_000, 4), 4_999]
    assert thinned.mean == [whole.mean[episode] for episode in thinned.episodes]
