"""Pages while training goes on, and while the server or its database goes away."""

import re

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

import tabq
from dashboard.relay import Relay
from dashboard.using import TOKEN, downloaded, field, fill, press, rows_of, stat, unfold, visit

SOME_STEPS = re.compile(r"· [1-9][\d,]* steps")


def test_the_world_and_the_list_follow_training(page, client, endless):
    experiment = endless(name="followed")
    visit(page, "worlds/windy?order_by=newest")
    listed, run = rows_of(page, "The experiments").first, rows_of(page, "Leaderboard").first
    expect(listed).to_contain_text("running")
    expect(run).to_contain_text("running")
    client.cancel_experiment(experiment)
    expect(listed).to_contain_text("cancelled")
    expect(run).to_contain_text("cancelled")

    experiment = endless()
    visit(page, "experiments")
    expect(listed).to_contain_text("running")
    client.cancel_experiment(experiment)
    expect(listed).to_contain_text("cancelled")


def test_what_is_paged_ticked_or_focused_stays_while_runs_end(page, client, endless):
    experiment = endless(steps=[*range(2000, 2013), 10**14])

    def hide_the_last_to_end(route):
        answer = route.fetch().json()
        route.fulfill(json=answer | {"succeeded_count": min(answer["succeeded_count"], 12)})

    page.route(re.compile(rf"/v1/experiments/{experiment.id}\?$"), hide_the_last_to_end)
    visit(page, f"experiments/{experiment.id}")
    expect(page.get_by_text("12 of 14 runs ended")).to_be_visible()
    onward = page.get_by_role("button", name="Next")
    expect(onward).to_have_count(2)  # of the ranking and of the runs
    onward.first.click()
    onward.last.click()
    curve = page.locator(".legend").get_by_role("checkbox").first
    curve.uncheck()
    field(page, "Where").focus()

    with page.expect_response("**/summary?*"):
        page.unroute_all(behavior="wait")
    expect(page.get_by_text("13 of 14 runs ended")).to_be_visible()
    client.cancel_experiment(experiment)
    expect(page.get_by_text("Training goes on")).to_have_count(0)
    expect(rows_of(page, "Leaderboard").last).to_contain_text("cancelled")
    expect(page.get_by_text(re.compile("1[13] to 14 of 14"))).to_have_count(2)
    expect(curve).not_to_be_checked()
    expect(field(page, "Where")).to_be_focused()


def test_seven_tabs_watch_training_and_cancel_still_works(page, client, endless):
    """A browser has six connections to a server, for all its tabs."""
    experiment = endless()
    tabs = [page.context.new_page() for _ in range(6)]
    for tab in tabs:
        tab.goto(f"/#/experiments/{experiment.id}", wait_until="commit")
    visit(page, f"experiments/{experiment.id}")
    for tab in (*tabs, page):
        expect(tab.get_by_text(SOME_STEPS)).to_be_visible()
    press(page, "Cancel")
    for tab in (*tabs, page):
        expect(tab.locator("h1")).to_contain_text("cancelled")
    for tab in tabs:
        tab.close()


def test_an_unfinished_run_has_no_table_until_one_is_trained(page, client, endless):
    experiment = endless()
    visit(page, f"runs/{experiment.runs[0].id}")
    expect(page.locator(".note")).to_contain_text("It is being trained")
    expect(page.get_by_text("No trained table yet.")).to_be_visible()
    client.cancel_experiment(experiment)
    expect(page.get_by_text("No trained table was kept.")).to_be_visible()
    expect(page.locator(".verdict")).to_have_count(0)
    expect(page.get_by_role("button", name="Q-table as CSV")).to_have_count(0)

    experiment = endless(steps=10**10, snapshot_every=100_000)
    [run] = experiment.runs
    scorings, lists = [], []
    page.route("**/evaluation?*", lambda route: scorings.append(route))
    visit(page, f"runs/{run.id}")
    expect(page.locator("output")).to_contain_text("the latest table")
    held = page.locator("output").inner_text()
    for _ in range(2):
        with page.expect_response("**/snapshots?*"):
            pass
    assert page.locator("output").inner_text() == held and len(scorings) == 1
    scorings[0].continue_()
    expect(page.locator(".verdict")).to_be_visible()
    page.unroute("**/evaluation?*")

    # Until the last snapshots are known, the page doesn't pass off the earlier ones as the end.
    page.route("**/snapshots?*", lambda route: lists.append(route))
    client.cancel_experiment(experiment)
    expect(page.locator("main > .pending")).to_contain_text("It is being trained")
    page.unroute("**/snapshots?*")
    latest = client.list_snapshots(run)[-1].episode
    expect(page.locator("output")).to_have_text(f"Episode {latest:,}, the latest table")
    expect(page.locator(".pending")).to_have_count(0)
    assert f"episode-{latest}-" in downloaded(page, "Q-table as CSV").suggested_filename


def test_a_poll_that_goes_wrong_keeps_the_page_and_is_tried_again(page, sweep, allowed):
    def poll_meets(answer, words):
        page.route(re.compile(rf"/v1/experiments/{sweep.id}\?$"), answer)
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.locator(".outage")).to_contain_text(words)

    allowed.add(500)
    visit(page, f"experiments/{sweep.id}")
    unfold(page, "Train again, with changes")
    fill(page, name="kept")
    poll_meets(lambda route: route.fulfill(status=500), "answered 500")
    poll_meets(lambda route: route.fulfill(body="<p>Sign in"), "wasn't from tabq")
    page.evaluate("() => { window.timeout = AbortSignal.timeout }")
    page.evaluate("() => { AbortSignal.timeout = () => timeout.call(AbortSignal, 50) }")
    poll_meets(lambda _: None, "isn't answering")
    page.evaluate("() => { AbortSignal.timeout = timeout }")
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator(".outage")).to_have_count(0)
    expect(field(page, "Name")).to_have_value("kept")


def test_a_fault_in_a_view_is_shown_and_spares_the_rest(page, sweep, complaints):
    page.route("**/summary?*", lambda route: route.fulfill(json={}))
    visit(page, f"experiments/{sweep.id}")
    expect(page.get_by_role("alert")).to_contain_text("a fault in the dashboard")
    expect(rows_of(page, "Leaderboard").first).to_be_visible()
    visit(page, "upload")
    expect(field(page, "File")).to_be_visible()
    assert complaints and all("TypeError" in one for one in complaints)
    complaints.clear()


def test_a_restart_with_another_token_loses_neither_the_watch_nor_a_form(window, serve, allowed):
    allowed.update(["lost", 401])
    server, addresses = serve(TABQ_TOKEN=TOKEN), []
    with window(server) as page, tabq.connect(server.address, token=TOKEN) as client:
        page.on("request", lambda request: addresses.append(request.url))
        visit(page, "experiments")
        field(page, "Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("wasn't accepted")
        field(page, "Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.get_by_text("No experiments yet")).to_be_visible()

        experiment = client.train("windy", steps=10**8, wait=False)
        visit(page, f"experiments/{experiment.id}")
        expect(page.locator("h1")).to_contain_text("running")
        server.kill()
        expect(page.locator(".outage")).to_contain_text("may be out of date")
        server.start(TABQ_TOKEN="another")
        field(page, "Token").fill("another")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text("succeeded")
        expect(page.locator(".outage")).to_have_count(0)

        visit(page, "worlds/tutorial")
        fill(page, runs=2, name="kept")
        expect(page.locator(".plan")).to_contain_text("2 runs")
        page.evaluate("sessionStorage.setItem('tabq-token', 'out of date')")
        press(page, "Train")
        expect(page.get_by_role("dialog")).to_contain_text("It may have changed")
        expect(field(page, "Name")).to_have_value("kept")
        field(page, "Token").fill("another")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text("kept")
    assert not any(TOKEN in address or "another" in address for address in addresses)


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_page_waits_out_the_loss_of_postgresql(window, serve, database, allowed):
    allowed.add(503)
    url = sa.make_url(database)
    with Relay(url.host, url.port or 5432) as relay:
        relayed = url.set(host="127.0.0.1", port=relay.port).render_as_string(hide_password=False)
        server = serve(database=relayed)
        with window(server) as page, tabq.connect(server.address) as client:
            experiment = client.train("windy", steps=10**14, wait=False)
            visit(page, f"experiments/{experiment.id}")
            expect(stat(page, "Steps")).to_be_visible()

            relay.cut()
            expect(page.locator(".outage")).to_contain_text("can't use the database")
            press(page, "Cancel")
            expect(page.get_by_role("alert")).to_contain_text("can't use the database")
            visit(page, "experiments")
            expect(page.get_by_text("Waiting for the server")).to_be_visible()

            relay.mend()
            rows_of(page, "The experiments").get_by_role("link").first.click()
            press(page, "Cancel")
            expect(page.locator("h1")).to_contain_text("cancelled")
            expect(page.locator(".outage")).to_have_count(0)
        server.kill()
