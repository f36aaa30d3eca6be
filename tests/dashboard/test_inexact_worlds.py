"""The dashboard where scores aren't exact: on logs and in simulators."""

import re

import pytest
from playwright.sync_api import expect

import tabq
from dashboard.using import (
    field,
    fill,
    follow,
    in_module,
    number_in,
    press,
    rows_of,
    settle,
    stat,
    table,
    train,
    unfold,
    visit,
)
from simulators.examples import Walk


def test_a_logs_page_sets_the_policy_against_the_logged_behaviour(page, client):
    steps = [("a", "xxy"[n % 3], "end", None, (n % 3 == 2) + n % 5, True) for n in range(300)]
    world = client.create_world(tabq.Transitions(steps))
    run, solved = client.train(world).best, client.solve(world)
    low = solved.total_reward - world.logged_reward - solved.gain_margin
    for address in (f"runs/{run.id}", f"worlds/{world.id}"):
        visit(page, address)
        expect(page.locator(".verdict")).to_contain_text("Better than the logged behaviour")
        expect(page.locator(".gain")).to_contain_text(f"at 95% from {low:+.3g} to")
        expect(stat(page, "Total reward")).to_contain_text("estimated")
        cells = [
            "a",
            "y",
            "x66.7% of 300 steps",
            re.compile("200 steps$"),
            re.compile("100 steps$"),
        ]
        expect(rows_of(page, "Q-table").locator("td")).to_have_text(cells)
        expect(page.locator("main")).not_to_contain_text(re.compile("Optim|optimum|is better"))
    expect(stat(page, "The logged behaviour earns")).to_have_text("2.3333")
    expect(table(page, "Leaderboard")).to_contain_text("estimated")


def test_a_built_in_simulator_is_trained_from_the_form_and_played(page, client):
    visit(page, "worlds/cartpole")
    expect(stat(page, "Random play earns")).to_contain_text("22")
    fill(page, bins="2x2x6x6", steps="100,000")
    best = train(page, client).best
    follow(page, "See its policy")
    [snapshot] = [one for one in client.list_snapshots(best) if one.is_best]
    expect(page.locator("output")).to_contain_text(f"Episode {snapshot.episode:,}")
    expect(stat(page, "Total reward")).to_contain_text("sampled")
    assert number_in(stat(page, "Total reward")) == pytest.approx(best.total_reward, rel=1e-4)
    expect(page.get_by_role("img", name="The policy by Angle and Angular speed")).to_be_visible()

    commentary = page.locator(".commentary")
    expect(commentary).to_contain_text(f"Step 0 of {len(client.play_episode(best).rewards)}")
    page.get_by_role("slider", name="Snapshot").press("Home")
    settle(page)
    page.emulate_media(reduced_motion="no-preference")  # so that the next plays by itself
    press(page, "Another start")
    fall = client.play_episode(best, steps=0, seed=1)
    count = len(fall.rewards)
    expect(commentary).to_have_text(f"Step {count} of {count} · earned {count} · It has failed")
    turned = page.locator(".simulator g:has(> .rod)").get_attribute("transform")
    assert float(turned[len("rotate(") : -1]) == pytest.approx(57.29578 * fall.coordinates[-1, 2])

    page.get_by_role("slider", name="Step of the episode").press("Home")
    expect(commentary).to_contain_text("Step 0 of")
    press(page, "Watch")
    expect(commentary).to_contain_text("It has failed")

    unfold(page, "The Q-table")
    expect(rows_of(page, "Q-table")).to_have_count(10)
    press(page, "Replay")
    expect(page.locator(".formula")).to_be_visible()


def test_each_simulators_picture_moves_with_its_coordinates(page):
    draw = """({ simulatorOf }, [built_in, states]) =>
        states.map((state) => JSON.stringify(simulatorOf({ simulator: { built_in } }).draw(state)))
    """
    states = {
        "mountain-car": [[-0.5, 0], [0.3, 0]],
        "pendulum": [[0, 0], [1, 0]],
        "acrobot": [[0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0]],
    }
    visit(page, "upload")
    for name, some in states.items():
        pictures = in_module(page, "components/simulators.js", draw, [name, some])
        assert len(set(pictures)) == len(some) and "NaN" not in "".join(pictures)


def test_a_users_simulator_shows_each_snapshot_that_was_reported(page, client):
    best = client.train(Walk, steps=2000, snapshot_every=100).best
    visit(page, f"worlds/{best.world}")
    expect(page.get_by_text("Train it from the Python client")).to_be_visible()
    follow(page, f"See run {best.id}")
    expect(stat(page, "Total reward")).to_contain_text("−3")
    expect(rows_of(page, "Q-table")).to_have_count(4)
    page.get_by_role("slider", name="Snapshot").press("Home")
    expect(page.locator(".verdict")).to_contain_text("A rough score")
    assert number_in(stat(page, "Total reward")) == client.list_snapshots(best)[0].total_reward

    class Broken(Walk):
        steps = 0

        def move(self, action):
            self.steps += 1
            assert self.steps < 20_000
            return super().move(action)

    with pytest.raises(AssertionError):
        client.train(Broken, steps=50_000, name="broken")
    visit(page, "experiments")
    field(page, "Showing").select_option("interrupted")
    expect(rows_of(page, "The experiments")).to_have_count(1)
    follow(page, "broken")
    expect(page.locator(".note")).to_contain_text("client.resume")
