"""Finding, comparing and deleting experiments."""

import re

import pytest
from playwright.sync_api import expect

import tabq
from dashboard.using import (
    PHONE,
    downloaded,
    field,
    fill,
    follow,
    in_module,
    press,
    read_csv,
    reload,
    rows_of,
    table,
    visit,
)


def test_one_of_sixty_is_found_by_name_or_label(page, client):
    world = client.create_world(tabq.Grid("S....G"), name="crowded")
    for number in range(60):
        labels = {"team": f"group {number % 20}"}
        last = client.train(world, episodes=1, name=f"Trial {number}", labels=labels, wait=False)
    client.wait(last)
    found = rows_of(page, "The experiments")

    visit(page, "experiments")
    field(page, "Find an experiment").press_sequentially("trial 42")
    expect(found).to_have_text([re.compile("Trial 42.*team=group 2.*crowded")])
    follow(page, "team=group 2")
    expect(found).to_have_count(3)
    field(page, "Showing").select_option("failed")
    reload(page, "showing=failed")
    expect(page.get_by_text("No experiment matches.")).to_be_visible()
    expect(field(page, "Find an experiment")).to_have_value("team=group 2")


def test_ticked_experiments_are_compared(page, client):
    world = client.create_world(tabq.Grid("S..\n..G"), name="rivals")
    rivals = [client.train(world, runs=3, episodes=20, epsilon=one) for one in (0.1, 0.9)]
    elsewhere = client.train("tutorial", episodes=1)
    visit(page, "experiments")
    for experiment in rivals:
        field(page, f"Compare Experiment {experiment.id}").check()
    expect(field(page, f"Compare Experiment {elsewhere.id}")).to_be_disabled()
    follow(page, "Compare 2 experiments")

    field(page, "Rank by").select_option("training_reward")
    summary = client.get_summary(rivals, rank_by="training_reward")
    expected = [re.compile(f"Experiment {row.experiment}") for row in summary.rows]
    expect(table(page, "Settings, ranked")).to_contain_text("Mean reward while training")
    expect(rows_of(page, "Settings, ranked")).to_have_text(expected)
    expect(page.get_by_text(summary.verdict, exact=True)).to_be_visible()


def test_a_sweep_has_a_ranking_curves_with_visible_bands_and_a_heat_map(page, client, sweep):
    visit(page, f"experiments/{sweep.id}")
    summary = client.get_summary(sweep)
    expect(page.get_by_text(summary.verdict, exact=True)).to_be_visible()
    bands = page.locator(".chart .band")
    expect(bands).to_have_count(8)
    expect(bands.first).to_have_css("fill-opacity", "0.2")
    field(page, "sarsa, epsilon 0.3").first.uncheck()
    expect(bands).to_have_count(7)

    field(page, "While training").select_option("regret_curve")
    field(page, "While training, across").select_option("steps")
    expect(page.get_by_role("img", name="Regret by step").locator(".curve")).to_have_count(4)
    page.locator(".heat .chosen").click()
    expect(page.locator("h1")).to_have_text(f"Run {summary.rows[0].best_run}")


def test_a_regret_that_is_refused_leaves_the_other_curves_in_reach(page, sweep, allowed):
    allowed.add(400)
    refusal = {"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": "too much work"}}
    page.route(re.compile("regret=true"), lambda route: route.fulfill(status=400, json=refusal))
    visit(page, f"experiments/{sweep.id}?training=regret_curve")
    expect(page.get_by_text("too much work")).to_be_visible()
    field(page, "While training").select_option("reward_curve")
    expect(page.locator(".chart .band")).to_have_count(8)


def test_rounding_hides_no_difference_from_one(page):
    visit(page, "upload")
    shown = "format => [format.setting(0.999999), format.percent(0.99996), format.percent(1)]"
    assert in_module(page, "format.js", shown) == ["0.999999", ">99.99%", "100%"]


def test_the_ranking_shows_its_scores_on_a_phone(page, sweep):
    page.set_viewport_size(PHONE)
    visit(page, f"experiments/{sweep.id}")
    for name in ("Settings, ranked", "Leaderboard"):
        first = rows_of(page, name).first
        first.locator("td:visible").first.scroll_into_view_if_needed()
        expect(first.locator("b")).to_be_in_viewport(ratio=1)
        expect(first.locator(".narrow .name")).to_be_in_viewport(ratio=1)


def test_a_leaderboard_shows_swept_settings_that_its_rows_share(page, client):
    world = client.create_world(tabq.Grid("S.\n.G"), name="shared")
    client.train(world, runs=10, episodes=20, discount=[0.5, 0.9])
    visit(page, "worlds/shared?order_by=oldest")
    expect(rows_of(page, "Leaderboard")).to_have_text([re.compile("discount 0.5")] * 10)
    expect(table(page, "Leaderboard").get_by_text("Discount", exact=True)).to_be_visible()


def test_the_leaderboard_is_paged_filtered_and_kept_in_the_address(page, client, sweep):
    def expect_runs(runs):
        links = rows_of(page, "Leaderboard").get_by_role("link", name="Run")
        expect(links).to_have_text([f"Run {run.id}" for run in runs])

    visit(page, f"experiments/{sweep.id}")
    ranked = client.list_runs(experiment=sweep)
    expect_runs(ranked[:10])
    press(page, "Next")
    reload(page, "runs_from=10")
    expect_runs(ranked[10:20])
    expect(page.get_by_text("11 to 20 of 24")).to_be_visible()
    saved = read_csv(downloaded(page, "Runs as CSV"))
    assert [int(row[0]) for row in saved[1:]] == [run.id for run in ranked]

    field(page, "Order").select_option("worst")
    field(page, "Trained with").select_option("sarsa")
    fill(page, equals="30%")
    expect_runs(
        client.list_runs(experiment=sweep, order_by="worst", algorithm="sarsa", epsilon=0.3)
    )


def test_deleting_says_what_goes_with_it(page, client, allowed):
    allowed.add(404)  # the page may ask once more before it is left
    world = client.create_world(tabq.Grid("S...G"), name="doomed")
    first, *_ = [client.train(world, runs=runs, episodes=1) for runs in (2, 3, 4)]
    visit(page, f"experiments/{first.id}")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("Its 2 runs will be deleted")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Delete", exact=True)).to_be_focused()
    assert len(client.list_experiments(world)) == 3

    press(page, "Delete")
    press(page, "Delete for good")
    expect(rows_of(page, "The experiments")).to_have_count(2)
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("Its 2 experiments and 7 runs")
    press(page, "Delete for good")
    expect(page.locator("h1")).to_have_text("Choose a world")
    with pytest.raises(tabq.NotFound):
        client.get_world("doomed")
