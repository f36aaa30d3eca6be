"""Reproducing, continuing, explaining and comparing runs."""

import sqlite3

import numpy as np
import pytest
from scipy import stats

import tabq
from mdps import random_transitions
from tabq import cli
from tabq_engine.learning.learners import LEARNERS
from tabq_engine.scoring import exact as scoring
from tabq_server.scheduling.executors import Threads

WORLD = random_transitions(7)


HEADINGS = {"UP": (-1, 0), "DOWN": (1, 0), "LEFT": (0, -1), "RIGHT": (0, 1)}


def assert_works_out(formula, last_result):
    for equation in formula.replace("×", "*").replace("−", "-").split(";"):
        arithmetic, result = equation.rpartition(":")[2].split("=")
        assert eval(arithmetic) == pytest.approx(float(result), abs=1e-3)
    assert float(result) == pytest.approx(last_result, abs=1e-4)


def bits(client, run):
    curve = client.get_curve(run)
    return (
        run.steps,
        run.total_reward,
        client.get_q_table(run).values.tobytes(),
        curve.rewards.tobytes(),
    )


@pytest.mark.parametrize(
    "budget", [{"episodes": 3000}, {"max_value_error": 0.1}], ids=["episodes", "until optimal"]
)
def test_a_seed_gives_the_same_bits_however_it_is_trained(client, tmp_path, monkeypatch, budget):
    alone = bits(client, client.train("frozenlake-8x8", seed=5, **budget).best)
    with_snapshots = client.train("frozenlake-8x8", seed=5, snapshot_every=700, **budget).best
    assert bits(client, with_snapshots) == alone
    monkeypatch.setattr(Threads, "slice_seconds", 0.0005)
    for threads in (1, 2):
        with tabq.connect(database=tmp_path / f"{threads}.db", threads=threads) as other:
            runs = other.train("frozenlake-8x8", runs=9, seed=1, **budget).runs
            assert bits(other, runs[4]) == alone
            assert bits(other, runs[5]) != alone


@pytest.mark.parametrize("algorithm", LEARNERS)
@pytest.mark.parametrize("budget", [{"episodes": 100}, {"steps": 333}, {"episodes": 2100}], ids=str)
def test_continuing_gives_the_same_bits_as_not_stopping(client, algorithm, budget):
    whole = client.train(
        WORLD, algorithm=algorithm, seed=3, **{k: 2 * v for k, v in budget.items()}
    ).best
    half = client.train(WORLD, algorithm=algorithm, seed=3, **budget).best
    rest = client.train(from_run=half).best
    assert bits(client, rest) == bits(client, whole)
    assert (rest.from_run, rest.episodes) == (half.id, whole.episodes)


def test_a_run_continues_with_other_settings_and_outlives_its_parent(client):
    parent = client.train("cliff", episodes=50, algorithm="dyna_q")
    table = client.get_q_table(parent.best).values
    more = client.train(
        from_run=parent.best, algorithm=["sarsa", "double_q"], runs=2, episodes=5, epsilon=0.5
    )
    client.delete_experiment(parent)
    for run in more.runs:
        assert (run.episodes, run.settings.epsilon, run.settings.learning_rate) == (55, 0.5, 0.5)
        assert (client.get_q_table(run, episode=50).values == table).all()
        assert client.explain(run).update_count == client.get_curve(run).steps[50]
    assert len({bits(client, run) for run in more.runs}) == 4


@pytest.mark.parametrize("budget", [{"steps": 50_000}, {"episodes": 50}], ids=str)
def test_continuing_keeps_a_decay_where_it_was(client, budget):
    decay = {"learning_rate": 0.5, "learning_rate_decay": "linear", "final_learning_rate": 0.011}
    first = client.train("frozenlake", steps=5000, **decay).best
    more = client.train(from_run=first, **budget).best
    assert client.explain(more, first.episodes + 1).updates[0].learning_rate == pytest.approx(0.011)


@pytest.mark.parametrize("n_steps", [2, 5, 30])
def test_continuing_in_mid_episode_with_another_n(client, n_steps):
    first = client.train("cliff", algorithm="n_step_sarsa", n_steps=8, steps=20).best
    more = client.train(from_run=first, n_steps=n_steps, steps=100).best
    assert client.explain(more).updates[-1].span == n_steps


def test_a_decay_may_be_a_factor_for_each_episode(client):
    run = client.train("cliff", epsilon=1, epsilon_decay=0.995, final_epsilon=0.05, episodes=9).best
    assert client.train(from_run=run).best.settings.epsilon_decay == 0.995
    sweep = client.train("cliff", epsilon_decay=[0.9, "linear"], episodes=9)
    assert [run.settings.epsilon_decay for run in sweep.runs] == [0.9, "linear"]
    with pytest.raises(tabq.InvalidInput, match="a factor for each episode, above 0 and up to 1"):
        client.train("cliff", epsilon_decay=1.5)


@pytest.mark.parametrize(("name", "ours"), [("gamma", "discount"), ("alpha", "learning_rate")])
def test_a_setting_from_the_books_gets_its_name_here(client, name, ours):
    with pytest.raises(tabq.InvalidInput, match=f'did you mean "{ours}"'):
        client.train("cliff", **{name: 0.9})


@pytest.mark.parametrize(
    ("option", "given", "one", "several"),
    [("learning_rate", "0,1", "0.1", {0, 1}), ("episodes", "1,500", "1500", {1, 500})],
)
def test_a_comma_that_may_be_within_a_number_is_refused(
    tmp_path, capsys, option, given, one, several
):
    database = str(tmp_path / "a.db")
    command = ["train", "tutorial", "--database", database, f"--{option.replace('_', '-')}"]
    assert cli.run([*command, given]) != 0
    assert f'write {one} for one number, or "{given},"' in capsys.readouterr().err
    assert cli.run([*command, f"{given},"]) == 0
    with tabq.connect(database=database) as client:
        assert {run.settings[option] for run in client.list_runs()} == several


def test_differential_q_finds_the_best_average_where_a_discount_would_not(client):
    rows = [(0, "stay", 0, 1, 1), (0, "lap", 1, 1, 0), (4, "lap", 0, 1, 10)]
    rows += [(state, "lap", state + 1, 1, 0) for state in (1, 2, 3)]
    world = client.create_world(tabq.Transitions(rows))
    algorithms = ["differential_q", "q_learning"]
    runs = client.train(world, algorithm=algorithms, discount=0.5, steps=20_000).runs
    assert [run.average_reward for run in runs] == pytest.approx([2, 1])


def test_differential_q_leaves_a_costly_world(client):
    assert client.train("cliff", algorithm="differential_q").best.total_reward == -13


@pytest.mark.parametrize("algorithm", ["monte_carlo", "n_step_sarsa"])
def test_learners_of_long_returns_need_no_tuning(client, algorithm):
    runs = client.train("frozenlake", algorithm=algorithm, runs=3, steps=1_500_000).runs
    assert min(run.total_reward for run in runs) > 0.7


def test_a_long_curve_is_binned(client):
    short, long = (
        client.get_curve(client.train("tutorial", episodes=n).best) for n in (2048, 5001)
    )
    assert long.episodes[[0, -2, -1]].tolist() == [4, 5000, 5001]
    assert long.rewards[:512] == pytest.approx(short.rewards.reshape(-1, 4).mean(axis=1))


def test_explain_works_the_tutorials_first_update(client):
    table = np.tile([4.0, 1, 2, 3], (9, 1))
    run = client.train("tutorial", from_table=table, epsilon=0, episodes=1).best
    first = client.explain(run).updates[0]
    assert (first.state, first.action, first.kind, first.reward) == ((0, 0), "UP", "greedy", -1)
    assert first.formula == "4 + 0.2 × (-1 + 0.9 × 4 − 4) = 3.72"


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_the_updates_explained_lead_from_one_snapshot_to_the_next(client, algorithm):
    run = client.train("tutorial", algorithm=algorithm, episodes=6, snapshot_every=1).best
    table = client.get_q_table(run, episode=3)
    updates = client.explain(run, episode=4).updates
    for update in updates:
        cell = table.row_of(update.state), table.actions.index(update.action)
        assert (update.table != "") == (algorithm == "double_q")
        assert update.table or (table.values[cell], update.shown_q) == (update.old_q, update.new_q)
        table.values[cell] = update.shown_q
        assert_works_out(update.formula, update.shown_q)
        move = np.subtract(
            table.states[update.next_state_index], table.states[update.from_state_index]
        )
        assert tuple(move) in [(0, 0), HEADINGS[update.from_action]], "a move that can't happen"
    assert (table.values == client.get_q_table(run, episode=4).values).all()
    assert client.explain(run, episode=4, skip=1, limit=2).updates == updates[1:3]


def test_explain_refuses_a_replay_that_ends_elsewhere(tmp_path):
    with tabq.connect(database=tmp_path / "a.db") as client:
        run = client.train("tutorial").best
        with sqlite3.connect(tmp_path / "a.db") as tampering:
            tampering.execute("UPDATE runs SET seed = 1")
        tampering.close()
        with pytest.raises(tabq.NotPossible, match="doesn't arrive at its stored table"):
            client.explain(run)


def test_a_summary_agrees_with_its_runs(client):
    experiment = client.train("tutorial-near", runs=50, episodes=[3, 8])
    for row in client.get_summary(experiment).rows:
        runs = [run for run in experiment.runs if run.settings == row.settings]
        totals = [run.total_reward for run in runs]
        assert (row.low, row.high) == pytest.approx(
            stats.ttest_1samp(totals, 0).confidence_interval()
        )
        assert (row.mean, row.median, row.best) == pytest.approx(
            (np.mean(totals), np.median(totals), max(totals))
        )
        assert row.best_run == runs[np.argmax(totals)].id
        averaged = [
            np.mean([getattr(run, n) for run in runs])
            for n in ("optimal", "loops", "steps", "training_reward")
        ]
        assert [row.optimal_share, row.loop_share, row.steps, row.training_reward] == pytest.approx(
            averaged
        )
        curves = [client.get_curve(run).rewards for run in runs]
        assert row.reward_curve.low == pytest.approx(
            stats.ttest_1samp(curves, 0).confidence_interval().low
        )


def test_a_summary_seldom_tells_equal_settings_apart(client):
    """The rates differ too little to matter, but enough to send the runs different ways."""
    rates = [0.5, 0.5001, 0.5002]
    verdicts = [
        client.get_summary(
            client.train("frozenlake", runs=20, seed=20 * trial, episodes=300, learning_rate=rates)
        )
        for trial in range(20)
    ]
    assert sum(all(row.tied_with_first for row in summary.rows) for summary in verdicts) >= 17
    assert "can't be told apart" in verdicts[0].verdict


def test_the_rows_of_a_sweep_share_their_budget_and_seeds(client):
    experiment = client.train(
        "russell-norvig", runs=2, seed=4, algorithm=["sarsa", "q_lambda"], trace_decay=[0.2, 0.4]
    )
    rows = [(run.settings.algorithm, run.settings.trace_decay, run.seed) for run in experiment.runs]
    assert rows == [
        (a, t, s)
        for a, t in [("sarsa", None), ("q_lambda", 0.2), ("q_lambda", 0.4)]
        for s in (4, 5)
    ]
    assert {(run.steps, run.stop_reason) for run in experiment.runs} == {(100_000, "budget")}


def test_what_the_user_sets_is_never_changed(client):
    derived = client.train("frozenlake").best
    assert (derived.settings.learning_rate_decay, derived.settings.initial_q) == ("visits", 1)
    for start in ({"world": "frozenlake"}, {"from_run": derived}):
        run = client.train(**start, learning_rate=0.25, steps=50).best
        assert {update.learning_rate for update in client.explain(run).updates} == {0.25}
        assert (run.settings.until_optimal, run.stop_reason) == (False, "budget")


def test_a_run_that_stops_at_its_cap_says_so(client):
    run = client.train("frozenlake-8x8", until_optimal=True, steps=2000).best
    assert (run.stop_reason, run.optimal) == ("budget", False)
    assert "stopped at its cap" in run.verdict


def test_a_winner_picked_on_samples_is_scored_again(client, monkeypatch):
    monkeypatch.setattr(scoring, "EXACT_WORK", 10)
    experiment = client.train(
        client.create_world("frozenlake", max_steps=99), runs=5, episodes=3000
    )
    picked = max(experiment.runs, key=lambda run: run.total_reward)
    assert experiment.best.id == picked.id
    assert (
        experiment.best.total_reward == client.evaluate(picked).total_reward != picked.total_reward
    )
    assert "sampled" in experiment.best.verdict
    assert "sampled" in repr(experiment.best).splitlines()[0]


def test_algorithms_are_compared_on_the_same_defaults(client):
    runs = client.train("CliffWalking-v1", algorithm=["q_learning", "sarsa"], episodes=5).runs
    assert runs[0].settings | {"algorithm": "sarsa"} == runs[1].settings


def test_a_continued_run_inherits_choices_but_not_defaults(client):
    parent = client.train("CliffWalking-v1", discount=0.95).best
    fresh = client.train("CliffWalking-v1", discount=0.95, algorithm="sarsa", episodes=5).best
    further = client.train(from_run=parent, algorithm="sarsa", episodes=5).best
    assert further.settings == {k: v for k, v in fresh.settings.items() if k != "initial_q"}
    assert client.train(from_run=parent, epsilon=[0.1, 0.2]).best.settings.steps == 192_000


def test_a_run_whose_rate_has_decayed_to_nothing_needs_a_new_one(client):
    spent = client.train("cliff", episodes=20, learning_rate_decay="linear").best
    with pytest.raises(tabq.InvalidInput, match="give learning_rate"):
        client.train(from_run=spent)
    assert client.train(from_run=spent, learning_rate=0.1).best.episodes == 40


def test_ties_go_to_more_success_then_fewer_steps_then_the_older_run(client):
    rows = [("a", "quit", "out", 1, 1), ("a", "walk", "b", 1, 0), ("b", "walk", "goal", 1, 1)]
    rows += [("a", "run", "goal", 1, 1), ("a", "cheat", "out", 1, 1.001)]
    world = client.create_world(tabq.Transitions(rows), goal="goal", endings="out")

    def run_that_prefers(action):
        table = np.tile([name == action for name in world.actions], (world.state_count, 1))
        return client.train(world, from_table=table, learning_rate=0, steps=1).best

    quits, walks, runs, runs_too = map(run_that_prefers, ["quit", "walk", "run", "run"])
    assert client.list_runs(world) == [runs, runs_too, walks, quits]
    assert run_that_prefers("cheat") == client.best_run(world)


def test_a_choice_that_equals_the_default_is_still_inherited(client):
    parent = client.train("CliffWalking-v1", epsilon=0.5, episodes=5).best
    further = client.train(from_run=parent, algorithm="sarsa").best
    again = client.train(from_run=further).best
    assert (again.settings.epsilon, again.settings.epsilon_decay) == (0.5, "constant")


def test_a_run_keeps_the_defaults_that_it_was_given_while_only_its_budget_changes(client):
    wager = client.train("gambler", steps=1000).best
    row = client.train("frozenlake", algorithm=["q_learning", "sarsa"], steps=1000).runs[0]
    for run in wager, row:
        more = client.train(from_run=run).best
        assert {**more.settings, "initial_q": run.settings["initial_q"]} == dict(run.settings)
    assert client.get_plan(from_run=wager, epsilon=0.2).settings["learning_rate"] == [0.01]
    restated = client.get_plan(from_run=row, algorithm="q_learning")
    assert restated.settings["epsilon_decay"] == [row.settings["epsilon_decay"]]


def test_a_cap_is_no_budget_for_a_continued_run_that_does_not_stop_early(client):
    run = client.train("frozenlake").best
    assert client.get_plan(from_run=run).settings["max_value_error"] == [0.01]
    assert client.get_plan(from_run=run, until_optimal=False).settings["steps"] == [100_000]
