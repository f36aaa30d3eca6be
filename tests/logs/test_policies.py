"""What is learned from a log, and what is said of it."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tabq
from logs.known_worlds import machines, random_world, subscriptions, treatments
from tabq_engine import errors
from worlds.checks import refusal

KEEP = [("active", "keep", "active", None, 10, False)] * 9 + [
    ("active", "keep", "gone", None, 10, True)
]
GIFT = [("active", "gift", "active", None, 5, False)]
GIFTS = tabq.Transitions(KEEP * 100 + GIFT * 2)
CHURN = subscriptions()


def policy_of(table):
    return {state: table.policy(state) for state in table.states}


def frame(text):
    header, *rows = (line.split(",") for line in text.split())
    return pd.DataFrame(rows, columns=header)


@pytest.fixture(scope="module")
def churn(client):
    return client.create_world(CHURN.log(1000, seed=1))


@pytest.fixture(scope="module")
def best(client, churn):
    return client.train(churn).best


def test_a_lucky_rare_action_is_not_chosen(client):
    run = client.train(GIFTS).best
    table = client.get_q_table(run)
    assert table.policy("active") == client.solve(GIFTS).policy("active") == "keep"
    assert run.total_reward == pytest.approx(100)
    assert run.margin == pytest.approx(1.96 * 100 * np.sqrt(0.9 / 100), rel=0.05)
    assert table.counts.tolist() == [[1000, 2], [0, 0]]
    assert run.verdict.startswith("Not clearly better than the logged behaviour, which earns 100.1")
    assert 'More data would help most for "gift" in "active"' in run.verdict


def test_nor_is_one_that_leads_to_a_lucky_rare_state(client):
    gifted = [("active", "gift", "glad", None, 5, False), ("glad", "wait", "glad", None, 5, False)]
    rows = KEEP * 100 + gifted + gifted[1:] * 3
    assert client.solve(tabq.Transitions(rows), start="active").policy("active") == "keep"


def test_enough_evidence_overcomes_caution(client):
    assert client.solve(tabq.Transitions(KEEP * 100 + GIFT * 500)).policy("active") == "gift"


def test_no_caution_picks_the_luck_but_does_not_claim_it(client):
    solution = client.solve(GIFTS, caution=0)
    assert (solution.policy("active"), solution.value) == ("gift", pytest.approx(500))
    assert solution.total_reward < 200 and "too thin" in solution.verdict


def test_episodes_with_no_next_state(client):
    log = frame("episode,step,state,action,reward 1,0,a,x,-1 1,1,b,x,5 2,0,a,y,1")
    run = client.train(log).best
    assert (run.total_reward, run.margin) == (4, None)
    assert "too thin" in run.verdict and "face value" in run.verdict


def test_states_never_left_are_endings(client):
    log = frame("s,a,r,sp 1,0,0,2 2,0,1,7 1,0,0,2 2,0,1,8 1,0,0,2 2,0,-1,9")
    solution = client.solve(log, caution=0)
    assert solution.total_reward == pytest.approx(1 / 3)
    assert any('"7", "8", "9"' in note for note in solution.notes)


def test_without_noise_caution_costs_nothing(client):
    cliff = client.create_world("CliffWalking-v1", samples=30_000)
    run = client.train(cliff).best
    assert (cliff.kind, run.total_reward, run.margin) == ("log", -13, 0)
    assert run.verdict.startswith("Better than the logged behaviour")


def test_train_solve_and_evaluate_agree(client, churn, best):
    solution, table = client.solve(churn), client.get_q_table(best)
    assert best.total_reward == pytest.approx(solution.total_reward, abs=best.margin / 10)
    assert CHURN.earns(policy_of(table)) == pytest.approx(
        CHURN.earns(policy_of(solution.q_table)), rel=0.005
    )
    for again in client.evaluate(best), client.evaluate(world=churn, q_table=table):
        assert (again.total_reward, again.margin) == (best.total_reward, best.margin)
    assert table.counts.sum() == solution.q_table.counts.sum() > 7000


def test_nothing_from_a_log_is_called_optimal(client, churn, best):
    shown = best, client.solve(churn), client.evaluate(best, find_mistakes=True)
    assert [(result.optimal, result.gap) for result in shown] == [(None, None)] * 3
    assert not any("optim" in result.verdict.lower() for result in shown)
    assert best.stop_reason == "converged" and "Optimal" not in repr(shown[1])
    assert "logged_reward" in refusal(client.get_reward_bound, churn, kind=errors.NotPossible)


def test_the_learner_fills_the_table_and_snapshots_are_scored_alike(client, churn):
    runs = [
        client.train(churn, algorithm=name, episodes=20, snapshot_every=10).best
        for name in ("q_learning", "sarsa")
    ]
    first, second = (client.get_q_table(run).values for run in runs)
    assert (first != second).any()
    for snapshot in client.list_snapshots(runs[0]):
        assert snapshot.total_reward == client.evaluate(runs[0], snapshot.episode).total_reward


def test_the_best_of_many_is_no_luckier(client):
    """Barely trained tables differ widely, and the highest of their scores is far too high."""
    winners, highest = [], []
    for seed in range(5):
        experiment = client.train(CHURN.log(1000, seed), runs=30, episodes=30, initial_q=0)
        scores = client.list_runs(experiment=experiment)
        luckiest = max(scores, key=lambda run: run.total_reward)
        for errors_of, run in (winners, experiment.best), (highest, luckiest):
            errors_of.append(run.total_reward - CHURN.earns(policy_of(client.get_q_table(run))))
    assert abs(np.mean(winners)) < 15 < np.mean(highest)


@pytest.mark.parametrize(
    ("make_world", "episodes"), [(lambda _: CHURN, 1000), (treatments, 300), (machines, 100)]
)
def test_policies_are_safe_and_margins_hold(client, make_world, episodes):
    harmed = missed = 0
    for seed in range(12):
        world = make_world(seed)
        solution = client.solve(world.log(episodes, seed))
        truth, logged = world.earns(policy_of(solution.q_table)), world.logged_total()
        harmed += truth < logged - 0.01 * abs(logged)
        missed += abs(solution.total_reward - truth) > solution.margin
        assert solution.total_reward == pytest.approx(truth, rel=0.5)
    assert harmed <= 1 and missed <= 2


def test_plenty_of_data_nears_the_optimum(client):
    world = random_world(0, ending=0)
    log = client.create_world(world.log(200, seed=1))
    run = client.train(log).best
    gain = world.earns(policy_of(client.get_q_table(run))) - world.logged_total()
    assert gain > 0.8 * (world.best_total() - world.logged_total())
    assert log.logged_reward == pytest.approx(world.logged_total(), rel=0.03)
    assert run.verdict.startswith("Better than")


def test_a_margin_allows_for_customers_who_always_pay_more(client):
    log = random_world(0, ending=0).log(100, seed=1)
    shift = np.random.default_rng(0).normal(0, 1, len(log))
    by_step = client.solve(log.assign(reward=log.reward + shift))
    by_customer = client.solve(log.assign(reward=log.reward + shift[log.episode]))
    assert by_customer.margin > 2 * by_step.margin


def test_a_policy_from_elsewhere_is_scored_as_it_is(client):
    log = client.create_world(CHURN.log(10_000, seed=2))
    for action in range(4):
        policy = dict.fromkeys(range(30), action)
        evaluation = client.evaluate(world=log, policy=policy)
        assert evaluation.total_reward == pytest.approx(CHURN.earns(policy), abs=evaluation.margin)
    assert "unless the policy was chosen from some of the same steps" in evaluation.verdict


def test_a_harmful_policy_is_called_worse(client):
    always_replace = dict.fromkeys(range(13), 2)
    evaluation = client.evaluate(world=machines(0).log(300, seed=0), policy=always_replace)
    assert evaluation.verdict.startswith("Worse than the logged behaviour")


def test_more_seeds_do_not_tell_settings_apart_on_one_log(client, churn):
    experiment = client.train(churn, runs=10, discount=[0.5, 0.99], steps=300_000)
    first, second = client.get_summary(experiment).rows
    assert first.mean > second.mean and second.tied_with_first


@pytest.mark.parametrize("form", ["run", "table", "policy", "file"])
def test_last_months_policy_on_this_months_log(client, tmp_path, form):
    steps = "episode,step,state,action,reward " + " ".join(
        f"{n},0,a,{'xy'[n % 2]},{n % 2} {n},1,{{}},{{}},2" for n in range(20)
    )
    run = client.train(frame(steps.format(*["old", "z"] * 10, *["b", "z"] * 10))).best
    this_month = client.create_world(frame(steps.format(*["new", "x"] * 10, *["b", "x"] * 10)))
    table = client.get_q_table(run)
    table.save(tmp_path / "q.csv")
    to_score, to_start = {
        "run": ({"run": run}, {"from_run": run}),
        "table": ({"q_table": table}, {"from_table": table}),
        "policy": ({"policy": table.policy}, {"from_table": table.to_dataframe()}),
        "file": ({"q_table": tmp_path / "q.csv"}, {"from_table": tmp_path / "q.csv"}),
    }[form]

    evaluation = client.evaluate(world=this_month, **to_score)
    assert evaluation.total_reward == 3
    assert 'scored as logged there: "new", "b"' in evaluation.verdict

    further = client.train(this_month, **to_start).best
    first = client.get_q_table(further, 0)
    assert first.values[first.row_of("a")] == pytest.approx(table.values[0, [0, 2]])
    assert further.total_reward == 3


def test_a_policy_for_some_other_log_is_refused(client, churn):
    assert "none of the log's" in refusal(client.evaluate, world=churn, policy={"a": "x"})


def test_a_stored_log_gives_the_same_answers(database):
    with tabq.connect(database=database) as client:
        world = client.create_world(CHURN.log(300, seed=0), name="churn", caution=0.5)
        before = client.solve("churn")
    with tabq.connect(database=database) as client:
        assert client.solve("churn").verdict == before.verdict
        assert client.get_world("churn").logged_reward == world.logged_reward
        assert client.train("churn").best.world == world.id


def test_a_log_that_the_first_version_counted(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.executescript((Path(__file__).parents[1] / "fixtures/log-0.1.0.sql").read_text())
    with tabq.connect(database=tmp_path / "old.db") as client:
        old = client.best_run("gifts")
        assert (old.total_reward, old.optimal, client.get_world("gifts").kind) == (
            5000,
            None,
            "log",
        )
        assert old.verdict.startswith("Scored at face value")
        assert client.evaluate(old).verdict == old.verdict
        for call in client.train, client.solve:
            assert "create the world again" in refusal(call, "gifts", kind=errors.NotPossible)
        further = client.train(from_run=old, steps=10).best

        honest = client.train(client.create_world(GIFTS, name="gifts")).best
        assert client.best_run("gifts").id == honest.id
        assert [run.id for run in client.list_runs()] == [honest.id, old.id, further.id]


def test_the_trained_values_are_those_of_the_cautious_model(client):
    """The policy is right long before its values are, and people read those as money."""
    random = np.random.default_rng(0)
    log = pd.DataFrame({"episode": np.repeat(range(150), 52), "state": "running"})
    log["action"] = random.choice(["run", "mend"], len(log))
    log["cost"] = np.where(log.action == "run", 50, 900) + random.normal(0, 5, len(log))
    world = client.create_world(log)
    solved = client.solve(world).q_table.values.max()
    runs = client.train(world, runs=5).runs
    trained = [client.get_q_table(run).values.max() for run in runs]
    assert trained == pytest.approx([solved] * 5, rel=0.011)
    assert "e+0" not in runs[0].verdict
