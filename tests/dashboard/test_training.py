"""The form that trains."""

import re

import numpy as np
from playwright.sync_api import expect

import tabq
from dashboard.using import field, fill, in_module, press, rows_of, stat, train, unfold, visit


def tick(page, *names):
    for name in names:
        page.get_by_role("checkbox", name=name, exact=True).check()


def test_a_blank_form_trains_as_python_does(page, client):
    visit(page, "worlds/tutorial")
    fill(page, runs=1)
    ours, pythons = train(page, client).best, client.train("tutorial").best
    assert ours.settings == pythons.settings | {"snapshot_every": 1}
    np.testing.assert_array_equal(*(client.get_q_table(run).values for run in (ours, pythons)))

    expect(stat(page, "Snapshot every").locator("span")).to_have_text("1")  # and not in bold
    unfold(page, "Train again, with changes")
    unfold(page, "More settings")
    expect(field(page, "Snapshot every")).to_have_value("")


def test_the_form_offers_the_servers_choices_where_they_apply(page, client):
    visit(page, "worlds/tutorial")
    unfold(page, "More settings")
    settings = client.list_settings()
    for name in ("algorithm", "exploration", "epsilon_decay"):
        expect(page.locator(f".chip:has([name={name}])")).to_have_text(settings[name].choices)
    expect(field(page, "Discount")).to_have_attribute("placeholder", "0.9")
    expect(field(page, "Temperature")).to_have_count(0)

    same_field = field(page, "Snapshot every").get_attribute("id")

    tick(page, "softmax")
    expect(field(page, "Epsilon")).to_be_disabled()
    expect(field(page, "Temperature")).to_be_enabled()
    expect(field(page, "Snapshot every")).to_have_id(same_field)
    tick(page, "epsilon_greedy")
    expect(field(page, "Epsilon")).to_be_enabled()


def test_the_count_of_runs_is_what_is_trained(page, client):
    visit(page, "worlds/tutorial")
    tick(page, "q_learning", "sarsa")
    unfold(page, "More settings")
    fill(page, learning_rate="0.01, 0.5, 0.50", runs=2, name="counted", labels="week=3, by=ada")
    page.locator("[name=epsilon_decay]").first.check()  # constant
    field(page, "Epsilon decay factor").fill("0.99")
    expect(page.locator(".plan")).to_contain_text(
        "8 combinations × 2 seeds = 16 runs of 100 episodes"
    )
    experiment = train(page, client)
    assert experiment.run_count == 16 and experiment.labels == {"week": "3", "by": "ada"}
    expect(rows_of(page, "Settings, ranked")).to_have_count(8)


def unclear(text):
    return f"Where does each number in {text} end? Put semicolons between them."


WHOLE_NUMBERS = {
    "10,000": [10_000],
    "100, 200": [100, 200],
    "1e3": [1000],
    "0,1,0,5": [0, 1, 0, 5],
    "1,000, 2,000": [1000, 2000],
    "1,500; 10 000": [1500, 10_000],
    "2.5": "2.5 isn't a whole number.",
    "1,500": "Is 1,500 one number or several? Write 1500 or else 1, 500",
    "100,200, 300": "Is 100,200 one number or several? Write 100200 or else 100, 200",
    **{text: unclear(text) for text in ("1,000,2,000", "10 000 20 000", "1,500,2,500")},
}
REAL_NUMBERS = {
    "20%": [0.2],
    "0,05": [0.05],
    "0,1; 0,5": [0.1, 0.5],
    "0.1,0.5, 0.9": [0.1, 0.5, 0.9],
    "0,0.5,1": [0, 0.5, 1],
    "0,1": "Is 0,1 one number or several? Write 0.1 or else 0, 1",
    "high": "“high” isn't a number, such as 0.25.",
    **{text: unclear(text) for text in ("0,1,0,5", "0,1,0,5,1", "1,5,2,5")},
}


def test_a_list_is_read_as_meant_or_asked_about(page):
    read = """({ itemsIn, requiredNumber }, [texts, isWhole]) => texts.map((text) => {
        try {
            return itemsIn(text, isWhole).map((item) => requiredNumber(item, isWhole));
        } catch (question) {
            return question.message;
        }
    })"""
    visit(page, "upload")
    for meant, is_whole in ((WHOLE_NUMBERS, True), (REAL_NUMBERS, False)):
        readings = in_module(page, "typing.js", read, [list(meant), is_whole])
        assert dict(zip(meant, readings, strict=True)) == meant


def test_the_form_sends_what_was_meant_or_asks(page):
    visit(page, "worlds/tutorial")
    expect(page.locator(".plan")).to_contain_text("10 runs")
    fill(page, runs="1,500", episodes="10,000")
    with page.expect_request(lambda sent: "epsilon" in (sent.post_data or "")) as asked:
        fill(page, epsilon="0,1; 20%")
    sent = asked.value.post_data_json
    assert (sent["runs"], sent["settings"]) == (1500, {"episodes": 10_000})
    assert sent["sweep"] == {"epsilon": [0.1, 0.2]}

    fill(page, labels="week")
    expect(page.get_by_role("alert")).to_have_text("Labels: Write “week” as NAME=VALUE.")
    fill(page, epsilon="0,1")
    expect(page.get_by_role("alert")).to_contain_text("Epsilon: Is 0,1 one number or several?")
    expect(page.get_by_role("button", name="Train")).to_be_disabled()


def test_the_form_trains_the_world_that_its_name_has_moved_to(page, client):
    client.create_world(tabq.Grid("S....G"), name="moving")
    visit(page, "worlds/moving")
    expect(page.locator(".plan")).to_contain_text("10 runs")
    moved = client.create_world(tabq.Grid("S.....G"), name="moving")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_text("1 × 7 grid")).to_be_visible()
    fill(page, runs=1, episodes=2)
    assert train(page, client).best.world == moved.id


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

    labels = {"a": "b; c", "d": "e, x=1", "f": '"g"'}
    settings = {"epsilon": [0.1, 0.3], "snapshot_every": 25}
    earlier = client.train("tutorial", runs=2, seed=5, labels=labels, **settings)
    visit(page, f"experiments/{earlier.id}")
    unfold(page, "Train again, with changes")
    fill(page, discount=0.5)
    again = train(page, client)
    assert (again.seed, again.run_count, again.labels) == (5, 4, labels)
    changed = {"discount": [0.5]}
    assert client.get_plan(again).settings == client.get_plan(earlier).settings | changed


TRAIN = re.compile(r"/v1/experiments\?$")


def test_training_again_after_a_lost_answer_makes_one_experiment(page, client, allowed):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    def start_unawares(**texts):
        visit(page, "worlds/tutorial")
        fill(page, **texts)
        page.route(TRAIN, lose_the_answer, times=1)
        press(page, "Train")
        expect(page.get_by_role("alert")).to_contain_text("can't be reached")
        [started] = client.list_experiments(name=texts["name"])
        return started

    allowed.add("lost")
    first = start_unawares(runs=1, name="lost")
    page.reload()
    fill(page, runs=1, name="lost")
    assert train(page, client).id == first.id
    assert len(client.list_experiments(name="lost")) == 1

    client.cancel_experiment(start_unawares(runs=1, name="unwanted", steps=10**14))
    press(page, "Train")
    press(page, "Cancel")
    expect(page.locator("h1")).to_contain_text("cancelled")
    assert len(client.list_experiments(name="unwanted")) == 2


def test_a_lost_answer_that_stored_its_preset_makes_one_experiment_too(window, serve, allowed):
    allowed.add("lost")
    server = serve()
    with window(server) as page, tabq.connect(server.address) as client:
        visit(page, "worlds/cliff")
        fill(page, runs=1, episodes=2)
        page.route(TRAIN, lambda route: (route.fetch(), route.abort()), times=1)
        press(page, "Train")
        expect(page.get_by_role("alert")).to_contain_text("can't be reached")
        page.reload()
        fill(page, runs=1, episodes=2)
        train(page, client)
        assert len(client.list_experiments()) == 1


def test_a_late_answer_leaves_the_user_where_they_have_gone(page):
    held = []
    visit(page, "worlds/tutorial")
    fill(page, runs=1, episodes=2)
    page.route(TRAIN, lambda route: held.append(route), times=1)
    with page.expect_request(TRAIN):
        press(page, "Train")
    visit(page, "upload")
    expect(page.locator("h1")).to_have_text("Upload a file")
    held[0].continue_()
    while page.evaluate("Object.keys(sessionStorage).some((key) => key.includes('unanswered'))"):
        page.wait_for_timeout(20)
    assert page.evaluate("location.hash") == "#/upload"


def test_a_run_without_snapshots_is_trained_again_to_the_same_table(page, client):
    run = client.train("russell-norvig", seed=7, steps=20_000).best
    visit(page, f"runs/{run.id}")
    press(page, "Train this seed again, with snapshots")
    expect(page.locator("h1")).to_contain_text("succeeded")
    again = client.list_runs("russell-norvig", order_by="newest")[0]
    assert len(client.list_snapshots(again)) > 20
    np.testing.assert_array_equal(client.get_q_table(again).values, client.get_q_table(run).values)
