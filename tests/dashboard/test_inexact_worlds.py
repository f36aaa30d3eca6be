"""The dashboard where scores aren't exact: on logs and in simulators."""

import re

import pytest
from playwright.sync_api import expect

import tabq
from dashboard.using import press, rows_of, stat
from simulators.examples import Walk


def test_estimated_and_sampled_scores_are_marked(page, client, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("state,action,next_state,reward,done\na,go,b,1,true\n")
    run = client.train(log, episodes=3).best
    for address in (f"experiments/{run.experiment}", "worlds/log"):
        page.goto(f"/#/{address}")
        expect(page.locator(".stats").first).to_contain_text("estimated")
        expect(rows_of(page, "Leaderboard")).to_contain_text("estimated")

    def with_margin(route):  # only a huge world is really sampled
        route.fulfill(json=route.fetch().json() | {"margin": 0.25})

    page.route("**/evaluation?*", with_margin)
    page.goto(f"/#/runs/{run.id}")
    expect(stat(page, "Total reward")).to_have_text(re.compile(r"1 ± 0\.25.*sampled.*estimated"))


def test_a_logs_pages_promise_no_optimum(page, client):
    steps = [("a", "xy"[n % 2], "end", None, n % 2 + n % 3, True) for n in range(300)]
    world = client.create_world(tabq.Transitions(steps))
    run = client.train(world).best
    page.goto(f"/#/worlds/{world.id}")
    expect(stat(page, "The logged behaviour earns")).to_have_text("1.5")
    for address in (f"optimum/{world.id}", f"runs/{run.id}"):
        page.goto(f"/#/{address}")
        page.reload()
        expect(page.locator(".verdict").first).to_contain_text("Better than the logged behaviour")
        expect(page.locator("main")).not_to_contain_text(re.compile("Optim|optimum|is better"))


def test_a_built_in_simulator_is_trained_from_the_form(page, client):
    page.goto("/#/worlds/cartpole")
    expect(stat(page, "Random play earns")).to_contain_text("22")
    page.get_by_label("Runs", exact=True).fill("1")
    page.get_by_text("More settings").click()
    page.get_by_label("Bins", exact=True).fill("4x4x8x8")
    page.get_by_label("Steps", exact=True).fill("500000")
    press(page, "Train")
    expect(page.locator("h1")).to_contain_text("succeeded")
    page.get_by_role("link", name="See its policy").click()

    best = client.best_run("cartpole")
    [snapshot] = [one for one in client.list_snapshots(best) if one.is_best]
    expect(page.locator("output")).to_have_text(f"Episode {snapshot.episode:,}, the best")
    shown = stat(page, "Total reward").inner_text().split()[0]
    assert float(shown) == pytest.approx(best.total_reward, abs=2 * best.margin)
    expect(rows_of(page, "Q-table")).to_have_count(10)
    press(page, "Replay")
    expect(page.locator(".formula")).to_be_visible()


def test_a_users_simulator_shows_what_was_reported(page, client):
    best = client.train(Walk, steps=2000).best
    page.goto(f"/#/worlds/{best.world}")
    expect(page.get_by_text("Train it from the Python client")).to_be_visible()
    page.get_by_role("link", name=f"See run {best.id}").click()
    expect(stat(page, "Total reward")).to_contain_text("−3")
    expect(rows_of(page, "Q-table")).to_have_count(4)

    class Broken(Walk):
        steps = 0

        def move(self, action):
            self.steps += 1
            assert self.steps < 20_000
            return super().move(action)

    with pytest.raises(AssertionError):
        client.train(Broken, steps=50_000, name="broken")
    page.goto("/#/experiments/broken")
    expect(page.locator("h1")).to_contain_text("interrupted")
    expect(page.locator(".note")).to_contain_text("client.resume")
