"""The form that trains."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from dashboard.using import field, fill, press, rows_of, stat, train, unfold, visit


def tick(page, *names):
    for name in names:
        page.get_by_role("checkbox", name=name, exact=True).check()


def test_a_blank_form_trains_as_python_does(page, client):
    visit(page, "worlds/forest")
    fill(page, runs=1)
    assert train(page, client).best.settings == client.train("forest").best.settings


def test_the_form_offers_the_servers_choices_where_they_apply(page, client):
    visit(page, "worlds/tutorial")
    unfold(page, "More settings")
    settings = client.list_settings()
    for name in ("algorithm", "exploration", "epsilon_decay"):
        expect(page.locator(f".chip:has([name={name}])")).to_have_text(settings[name].choices)
    expect(field(page, "Discount")).to_have_attribute("placeholder", "0.9")
    expect(field(page, "Temperature")).to_have_count(0)

    tick(page, "softmax")
    expect(field(page, "Epsilon")).to_be_disabled()
    expect(field(page, "Temperature")).to_be_enabled()
    tick(page, "epsilon_greedy")
    expect(field(page, "Epsilon")).to_be_enabled()


def test_the_count_of_runs_is_what_is_trained(page, client):
    visit(page, "worlds/tutorial")
    tick(page, "q_learning", "sarsa")
    unfold(page, "More settings")
    fill(page, learning_rate="0.01, 0.5, 0.50", runs=2, name="counted", labels="week=3, by=ada")
    page.locator("[name=epsilon_decay]").first.check()  # constant
    field(page, "Epsilon decay factor").fill("0.99")
    expect(page.locator(".plan")).to_contain_text("8 settings × 2 seeds = 16 runs of 100 episodes")
    experiment = train(page, client)
    assert experiment.run_count == 16 and experiment.labels == {"week": "3", "by": "ada"}
    expect(rows_of(page, "Settings, ranked")).to_have_count(8)


@pytest.mark.parametrize(
    ("name", "text", "meant"),
    [
        ("Epsilon", "20%", [0.2]),
        ("Epsilon", "0,05", [0.05]),
        ("Epsilon", "0,1; 0,5", [0.1, 0.5]),
        ("Epsilon", "0.1,0.5, 0.9", [0.1, 0.5, 0.9]),
        ("Episodes", "10,000", [10_000]),
        ("Episodes", "100, 200", [100, 200]),
        ("Episodes", "1e3", [1000]),
        ("Runs", "1,500", [1500]),
        ("Epsilon", "0,1", "Is 0,1 one number or several? Write 0.1 or else 0, 1"),
        ("Episodes", "1,500", "Is 1,500 one number or several? Write 1500 or else 1, 500"),
        ("Episodes", "2.5", "2.5 isn't a whole number."),
        ("Discount", "high", "“high” isn't a number, such as 0.25."),
        ("Labels", "week", "Write “week” as NAME=VALUE."),
    ],
)
def test_a_number_is_read_as_meant_or_asked_about(page, name, text, meant):
    visit(page, "worlds/tutorial")
    expect(page.locator(".plan")).to_contain_text("10 runs")
    if isinstance(meant, str):
        field(page, name).fill(text)
        expect(page.get_by_role("alert")).to_have_text(f"{name}: {meant}")
        expect(page.get_by_role("button", name="Train")).to_be_disabled()
        return
    with page.expect_request("**/v1/plan*") as asked:
        field(page, name).fill(text)
    sent = asked.value.post_data_json
    values = (sent | sent["settings"] | sent["sweep"])[name.lower()]
    assert np.atleast_1d(values).tolist() == meant


def test_the_servers_objection_is_shown_while_typing(page):
    visit(page, "worlds/forest")
    fill(page, epsilon=2)
    expect(page.get_by_role("alert")).to_have_text("epsilon must be a number from 0 to 1, not 2")


def test_steps_replace_the_episodes_that_were_filled_in(page, client):
    visit(page, "worlds/tutorial")
    expect(field(page, "Episodes")).to_have_attribute("placeholder", "100")
    fill(page, steps=5000, runs=1)
    expect(page.locator(".plan")).to_have_text("1 run of 5,000 steps")
    assert train(page, client).best.steps == 5000

    visit(page, f"experiments/{client.train('tutorial', episodes=3).id}")
    unfold(page, "Train again, with changes")
    expect(field(page, "Episodes")).to_have_value("3")
    fill(page, steps=4000)
    assert train(page, client).best.steps == 4000


def test_an_experiment_shows_all_that_was_trained_and_is_trained_again_changed(page, client, sweep):
    visit(page, f"experiments/{sweep.id}")
    expect(stat(page, "Epsilon")).to_have_text("0.1, 0.3")
    expect(stat(page, "Learning rate")).to_have_text("0.5")
    expect(stat(page, "Seeds")).to_have_text("0 to 5")

    earlier = client.train("tutorial", runs=2, seed=5, epsilon=[0.1, 0.3], labels={"a": "b"})
    visit(page, f"experiments/{earlier.id}")
    unfold(page, "Train again, with changes")
    fill(page, discount=0.5)
    again = train(page, client)
    assert (again.seed, again.run_count, again.labels) == (5, 4, {"a": "b"})
    changed = {"discount": [0.5], "snapshot_every": [1]}
    assert client.get_plan(again).settings == client.get_plan(earlier).settings | changed


def test_training_again_after_a_lost_answer_makes_one_experiment(page, client, allowed):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    allowed.add("lost")
    visit(page, "worlds/tutorial")
    fill(page, runs=1, name="lost")
    page.route(re.compile(r"/v1/experiments\?$"), lose_the_answer, times=1)
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("can't be reached")
    [first] = client.list_experiments(name="lost")
    assert train(page, client).id == first.id
    assert len(client.list_experiments(name="lost")) == 1


def test_a_run_without_snapshots_is_trained_again_to_the_same_table(page, client):
    run = client.train("russell-norvig", seed=7, steps=20_000).best
    visit(page, f"runs/{run.id}")
    press(page, "Train this seed again, with snapshots")
    expect(page.locator("h1")).to_contain_text("succeeded")
    again = client.list_runs("russell-norvig", order_by="newest")[0]
    assert len(client.list_snapshots(again)) > 20
    np.testing.assert_array_equal(client.get_q_table(again).values, client.get_q_table(run).values)
