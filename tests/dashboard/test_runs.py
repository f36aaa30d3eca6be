"""A run's page, and a world's optimum, on a model."""

import re

import pytest
from playwright.sync_api import expect

import tabq
from dashboard.using import (
    color_at,
    downloaded,
    field,
    number_in,
    point_at,
    press,
    reload,
    rows_of,
    settle,
    stat,
    visit,
)
from tabq_proto.palette import INK, TERRAIN


def test_the_slider_and_play_move_through_the_snapshots(page, sweep):
    visit(page, f"runs/{sweep.best.id}?episode=100")
    expect(page.locator("output")).to_have_text("Episode 100")
    press(page, "Play")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    expect(page.locator("output")).to_have_text("Episode 200")

    picture, canvas = "canvas => canvas.toDataURL()", page.get_by_role("application")
    learned = canvas.evaluate(picture)
    page.get_by_role("slider", name="Snapshot").press("Home")
    expect(page.locator(".verdict")).to_contain_text("loops for ever")
    assert canvas.evaluate(picture) != learned
    reload(page, "episode=0")
    expect(page.locator("output")).to_have_text("Episode 0, untrained")


def test_a_cell_shows_its_values_and_which_action_is_better(page, client, sweep):
    table, inspector = client.get_q_table(sweep.best), page.locator(".inspector")
    evaluation = client.evaluate(sweep.best, find_mistakes=True)
    better = table.actions[evaluation.better_actions[0]]
    visit(page, f"runs/{sweep.best.id}")
    point_at(page, *table.states[evaluation.mistakes[0]], (4, 12))
    expect(inspector).to_contain_text(f"{better} is better here")
    expect(page.locator(".verdict")).to_contain_text(f"It would do better with {better} in")
    expect(page.locator("main")).not_to_contain_text("solve")

    point_at(page, 3, 0, (4, 12))
    page.get_by_role("application").press("ArrowUp")
    expect(inspector).to_contain_text("Cell (2,0)")
    shown = list(map(number_in, inspector.locator(".numeric").all()))
    assert shown == pytest.approx(table.values[table.row_of((2, 0))], rel=1e-4)
    expect(inspector.locator(".chosen")).to_contain_text(table.policy((2, 0)))


def test_a_long_curve_is_smoothed_until_every_point_is_asked_for(page, sweep):
    visit(page, f"runs/{sweep.best.id}")
    chart = page.locator(".card").filter(has_text="Reward while training")
    curve = chart.locator(".curve")
    expect(curve).to_have_attribute("d", re.compile(r"^(\S+ ){99}\S+$"))
    chart.get_by_label("Show every point").check()
    expect(curve).to_have_attribute("d", re.compile(r"^(\S+ ){199}\S+$"))


def test_downloads_are_named_and_are_the_files_that_python_saves(page, client, sweep, tmp_path):
    def check(button, name, save):
        save(tmp_path / "python.csv")
        download = downloaded(page, button)
        assert download.suggested_filename == f"{name}.csv"
        assert download.path().read_bytes() == (tmp_path / "python.csv").read_bytes()

    visit(page, f"experiments/{sweep.id}")
    name = f"cliff-experiment-{sweep.id}"
    check("Runs as CSV", f"{name}-runs", client.list_runs(experiment=sweep).to_csv)
    check("Summary as CSV", f"{name}-summary", client.get_summary(sweep).to_csv)
    visit(page, f"runs/{sweep.best.id}?episode=50")
    name = f"cliff-run-{sweep.best.id}"
    check("Q-table as CSV", f"{name}-episode-50-q-table", client.get_q_table(sweep.best, 50).save)
    check("Curve as CSV", f"{name}-curve", client.get_curve(sweep.best).to_csv)
    assert downloaded(page, "Map as PNG").path().read_bytes().startswith(b"\x89PNG")
    visit(page, "optimum/forest")
    check("Q-table as CSV", "forest-optimum-q-table", client.solve("forest").q_table.save)
    visit(page, "worlds/forest")
    check("Export as CSV", "forest", lambda path: client.export_world("forest", path))


def test_the_address_leads_to_the_update_on_screen_after_two_replays(page, client, sweep):
    def expect_update(episode, index):
        formula = client.explain(sweep.best, episode).updates[index].formula
        expect(page.locator(".formula")).to_contain_text(formula.replace("-", "−"))

    visit(page, f"runs/{sweep.best.id}")
    field(page, "Episode to replay").fill("3")
    press(page, "Replay")
    press(page, "Next")
    expect_update(3, 1)
    field(page, "Episode to replay").fill("40")
    press(page, "Replay")
    expect_update(40, 0)
    press(page, "Next")

    expect(page).to_have_url(re.compile("updates=40&update=2$"))
    shared = page.url.partition("#/")[2]
    visit(page, "nowhere")
    visit(page, shared)
    expect_update(40, 1)
    expect(page.locator(".formula")).to_be_in_viewport()


def test_replay_offers_only_the_episodes_that_it_can_show(page, client):
    child = client.train(from_run=client.train("tutorial", episodes=10).best, episodes=5).best
    visit(page, f"runs/{child.id}")
    expect(field(page, "Episode to replay")).to_have_value("11")
    for episode in ("10", "16"):
        field(page, "Episode to replay").fill(episode)
        expect(page.get_by_text("Choose from 11 to 15.")).to_be_visible()
        expect(page.get_by_role("button", name="Replay")).to_be_disabled()
    field(page, "Episode to replay").fill("15")
    press(page, "Replay")
    expect(page.locator(".formula")).to_be_visible()


def test_a_continued_run_shows_its_own_table_within_one_episode(page, client, tmp_path):
    parent = client.train("dyna-maze", steps=3, initial_q=1).best
    child = client.train(from_run=parent, steps=3).best
    visit(page, f"runs/{child.id}")
    for run, label in ((child, "step 6"), (parent, f"step 3, as run {parent.id} left it")):
        expect(page.locator("output")).to_have_text(f"Episode 1, {label}")
        settle(page)
        client.get_q_table(run).save(tmp_path / "python.csv")
        saved = downloaded(page, "Q-table as CSV").path()
        assert saved.read_bytes() == (tmp_path / "python.csv").read_bytes()
        page.get_by_role("slider", name="Snapshot").press("Home")


def test_a_diverged_run_shows_its_last_sound_table_and_when_it_overflowed(page, client):
    wild = {"algorithm": "differential_q", "learning_rate": 1, "average_rate": 2}
    [run] = client.train("forest", episodes=20, snapshot_every=1, **wild).runs
    last = max(one.episode for one in client.list_snapshots(run) if one.total_reward is not None)
    assert run.stop_reason == "diverged" and 0 < last < 20
    visit(page, f"runs/{run.id}")
    when = f"sound at episode {last}, and no longer by episode {last + 1}"
    expect(page.locator(".note")).to_contain_text(when)
    expect(page.locator("output")).to_have_text(f"Episode {last}, the last sound table")
    expect(rows_of(page, "Q-table")).to_have_count(3)

    visit(page, f"runs/{client.train('forest', episodes=20, **wild).runs[0].id}")
    expect(page.get_by_text("No trained table was kept before it overflowed.")).to_be_visible()


def test_a_path_in_a_random_world_is_marked_as_the_likeliest(page, client):
    rows = [("new", "run", "new", 0.9, 10), ("new", "run", "worn", 0.1, 10)]
    world = client.create_world(tabq.Transitions([*rows, ("worn", "fix", "new", 1, -5)]))
    visit(page, f"optimum/{world.id}")
    card = page.locator(".card").filter(has_text="Its likeliest path")
    expect(card).to_contain_text("new run → the same state")
    expect(card).not_to_contain_text("for ever")
    expect(stat(page, "Average reward")).to_contain_text("8.6364")  # (100 - 5) / 11

    strays = page.get_by_text("Carried off its arrow")
    for name, count in (("frozenlake", 1), ("russell-norvig", 0)):
        visit(page, f"optimum/{name}")
        expect(field(page, "Its likeliest path")).to_be_checked()
        expect(strays).to_have_count(count)

    # It goes up from the start and along the top, as the arrows do, and not along the bottom.
    canvas = page.get_by_role("application")
    # Each place is just beside the white line between two cells.
    up, along_the_top, along_the_bottom = (1 / 8, 0.655), (0.52, 1 / 6), (0.52, 5 / 6)
    places = (up, along_the_top, along_the_bottom)
    with_path = [color_at(canvas, *place) for place in places]
    field(page, "Its likeliest path").uncheck()
    without = [color_at(canvas, *place) for place in places]
    assert with_path == ["#ffffff", "#ffffff", without[2]] and "#ffffff" not in without[:2]


def test_an_optimum_that_reaches_no_goal_says_why(page, client):
    visit(page, f"optimum/{client.create_world(tabq.Grid('S.#G')).id}")
    expect(stat(page, "Reaches a goal")).to_have_text("0%")
    expect(page.locator(".verdict")).to_contain_text("no route leads to it from the start")
    expect(page.locator(".verdict.good")).to_have_count(0)


def test_a_state_is_found_by_its_exact_name_first(page, client):
    rows = [(f"Stock {level}", "wait", "Sold out", 1, 1, True) for level in range(5000, 0, -1)]
    world = client.create_world(tabq.Transitions(rows))
    searches = {"Stock 1": "Stock 1", "stock 4321": "Stock 4321", "SOLD": "Sold out"}
    for address, label, name in (
        ("optimum", "Find a state", "Q-table"),
        ("worlds", "Find among the states", "States"),
    ):
        visit(page, f"{address}/{world.id}")
        for text, state in searches.items():
            field(page, label).fill(text)
            expect(rows_of(page, name).locator("td").first).to_have_text(state)
        expect(rows_of(page, name)).to_contain_text("ending")


def test_a_large_map_marks_its_start_and_its_goal(page, client):
    cells = "S" + "." * (64 * 64 - 2) + "G"
    grid = tabq.Grid([cells[first : first + 64] for first in range(0, len(cells), 64)])
    visit(page, f"optimum/{client.create_world(grid).id}")
    canvas = page.get_by_role("application")
    expect(canvas).to_be_visible()
    inside = 0.5 / 64, 1.6 / 64  # of the pin, and outside of its cell
    assert color_at(canvas, inside[1], inside[0]) == TERRAIN["S"]["color"]
    assert color_at(canvas, 1 - inside[1], 1 - inside[0]) == TERRAIN["G"]["color"]


def test_thin_walls_are_drawn(page, client):
    maze = tabq.Grid("+---+---+\n| S     |\n+---+   +\n| G     |\n+---+---+")
    visit(page, f"optimum/{client.create_world(maze).id}")
    canvas = page.get_by_role("application")
    expect(canvas).to_be_visible()
    assert color_at(canvas, 0.1, 0.5) == INK != color_at(canvas, 0.9, 0.5)


def test_a_deadline_shows_in_the_scores_and_on_a_chart(page, client):
    world = client.create_world("forest", horizon=6)
    visit(page, f"optimum/{world.id}")
    expect(stat(page, "Total reward")).to_contain_text("by the deadline of 6 steps")
    tiles = page.get_by_role("img", name="The policy by Steps left and State").locator(".tiles")
    box = tiles.bounding_box()
    tiles.hover(position={"x": box["width"] / 12, "y": box["height"] / 2})
    assert client.solve(world).policy(1, step=5) == "cut"
    expect(page.locator(".reading")).to_have_text("State 1 · Steps left 1: cut")
