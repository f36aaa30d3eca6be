"""The dashboard in headless Chromium, used as a person would use it."""

import re
import shutil

import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect

import tabq
from dashboard.using import TOKEN, downloaded, point_at, press, read_csv, rows_of, stat, upload

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def sweep(client):
    settings = {"algorithm": ["q_learning", "sarsa"], "epsilon": [0.1, 0.3]}
    return client.train("cliff", runs=6, episodes=200, snapshot_every=50, **settings)


def test_paint_train_read_the_winner_and_move_the_slider(page, client):
    page.goto("/")
    page.get_by_role("link", name="Paint a grid").click()
    point_at(page, 0, 4, (6, 9))
    page.mouse.down()
    point_at(page, 4, 4, (6, 9))  # in one leap, which must leave no gap
    page.mouse.up()
    page.get_by_label("Name", exact=True).fill("painted")
    press(page, "Create the world")
    expect(stat(page, "Most that any policy could earn")).to_contain_text("−2")
    assert [row[4] for row in client.get_world("painted").grid] == list("#####.")

    page.get_by_label("Runs", exact=True).fill("3")
    page.get_by_label("Episodes", exact=True).fill("200")
    press(page, "Train")
    expect(page.locator("h1")).to_contain_text("succeeded")
    expect(stat(page, "Total reward")).to_have_text("−2")
    page.get_by_role("link", name="See its policy").click()
    best = client.best_run("painted")
    expect(page.locator("h1")).to_have_text(f"Run {best.id}")
    assert 20 < len(client.list_snapshots(best)) <= 101

    expect(page.locator(".verdict")).to_contain_text("Optimal from the start at discount 1.")
    picture = "canvas => canvas.toDataURL()"
    learned = page.get_by_role("application").evaluate(picture)
    page.get_by_role("slider", name="Snapshot").press("Home")
    expect(page.locator(".verdict")).to_contain_text("loops for ever")
    assert page.get_by_role("application").evaluate(picture) != learned
    page.reload()
    expect(page.locator("output")).to_have_text("Episode 0")


def test_a_blank_form_trains_as_python_does(page, client):
    page.goto("/#/worlds/gambler")
    page.get_by_label("Runs", exact=True).fill("1")
    press(page, "Train")
    expect(page.locator("h1")).to_contain_text("succeeded")
    run = client.best_run("gambler")
    assert run.success_rate == pytest.approx(0.4, abs=0.005)
    unstarted = client.cancel_experiment(client.train("gambler", wait=False))
    assert run.settings == client.list_runs(experiment=unstarted)[0].settings


def test_the_form_offers_the_servers_choices_where_they_apply(page, client):
    page.goto("/#/worlds/tutorial")
    page.get_by_text("More settings").click()
    for name, setting in client.list_settings().items():
        chips = page.locator(f".chip:has([name={name}])")
        expect(chips).to_have_text(setting.choices)

    epsilon = page.get_by_label("Epsilon", exact=True)
    page.get_by_role("checkbox", name="softmax").check()
    expect(epsilon).to_be_disabled()
    expect(page.get_by_label("Temperature", exact=True)).to_be_enabled()
    page.get_by_role("checkbox", name="epsilon_greedy").check()
    expect(epsilon).to_be_enabled()


def test_downloads_are_the_files_that_python_saves(page, client, sweep, tmp_path):
    def check(button, save):
        save(tmp_path / "python.csv")
        assert downloaded(page, button).read_bytes() == (tmp_path / "python.csv").read_bytes()

    page.goto(f"/#/experiments/{sweep.id}")
    check("Runs as CSV", client.list_runs(experiment=sweep).to_csv)
    check("Summary as CSV", client.get_summary(sweep).to_csv)
    page.goto(f"/#/runs/{sweep.best.id}?episode=50")
    check("Q-table as CSV", client.get_q_table(sweep.best, 50).save)
    check("Curve as CSV", client.get_curve(sweep.best).to_csv)
    page.goto("/#/optimum/gambler")  # which has illegal actions
    expect(page.locator("h1")).to_have_text("An optimal policy")
    check("Q-table as CSV", client.solve("gambler").q_table.save)


def test_a_long_curve_is_smoothed_until_every_point_is_asked_for(page, sweep):
    page.goto(f"/#/runs/{sweep.best.id}")
    chart = page.locator(".card").filter(has_text="Reward while training")
    curve = chart.locator(".curve")
    expect(curve).to_have_attribute("d", re.compile(r"^(\S+ ){99}\S+$"))
    chart.get_by_label("Show every point").check()
    expect(curve).to_have_attribute("d", re.compile(r"^(\S+ ){199}\S+$"))


def test_a_world_is_painted_by_keyboard(page, client):
    page.goto("/#/paint?grid=S..-...")
    page.get_by_role("radio", name="Wall").focus()
    for key in ("ArrowRight", "ArrowRight", "Tab", "ArrowDown", "Shift+ArrowRight", "Space"):
        page.keyboard.press(key)
    expect(page.get_by_text("Cell (1,2): Goal.")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("typed")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("typed")
    assert client.get_world("typed").grid == ["S..", "..G"]


def test_a_cell_shows_its_q_values_by_pointer_and_by_keyboard(page, client, sweep):
    table, inspector = client.get_q_table(sweep.best), page.locator(".inspector")
    mistakes = client.evaluate(sweep.best, find_mistakes=True).mistakes
    page.goto(f"/#/runs/{sweep.best.id}")
    point_at(page, *table.states[mistakes[0]], (4, 12))
    expect(inspector).to_contain_text("Another action is better")

    point_at(page, 3, 0, (4, 12))
    page.get_by_role("application").press("ArrowUp")
    expect(inspector).to_contain_text("Cell (2,0)")
    shown = [float(q.replace("−", "-")) for q in inspector.locator(".numeric").all_inner_texts()]
    assert shown == pytest.approx(table.values[table.row_of((2, 0))], rel=1e-4)
    expect(inspector.locator(".chosen")).to_contain_text(table.policy((2, 0)))


def test_play_runs_through_the_snapshots(page, sweep):
    page.goto(f"/#/runs/{sweep.best.id}?episode=100")
    expect(page.locator("output")).to_have_text("Episode 100")
    press(page, "Play")
    expect(page.locator("output")).to_have_text("Episode 200")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()


def test_an_episode_is_stepped_through(page, client, sweep):
    second = client.explain(sweep.best, 3).updates[1]
    page.goto(f"/#/runs/{sweep.best.id}")
    page.get_by_label("Episode to replay").fill("3")
    press(page, "Replay")
    press(page, "Next")
    expect(page.locator(".formula")).to_contain_text(second.formula.replace("-", "−"))
    page.reload()
    expect(rows_of(page, "The latest updates")).to_have_count(2)


def test_the_leaderboard_is_paged_filtered_and_kept_in_the_address(page, client, sweep):
    def expect_runs(runs):
        links = rows_of(page, "Leaderboard").get_by_role("link", name="Run")
        expect(links).to_have_text([f"Run {run.id}" for run in runs])

    page.goto("/#/worlds/cliff")
    ranked = client.list_runs("cliff")
    expect_runs(ranked[:10])
    press(page, "Next")
    expect(page.get_by_text("11 to 20 of 24")).to_be_visible()
    page.reload()
    expect_runs(ranked[10:20])
    assert [int(row[0]) for row in read_csv(downloaded(page, "Runs as CSV"))[1:]] == [
        run.id for run in ranked
    ]

    page.get_by_label("Order").select_option("worst")
    page.get_by_label("Trained with").select_option("sarsa")
    page.get_by_label("Where", exact=True).select_option("epsilon")
    page.get_by_label("Equals").fill("0.3")
    page.keyboard.press("Enter")
    filtered = client.list_runs("cliff", order_by="worst", algorithm="sarsa", epsilon=0.3)
    expect_runs(filtered)
    page.reload()
    expect_runs(filtered)


def test_a_sweep_from_the_form_has_curves_a_ranking_and_a_heat_map(page, client):
    page.goto("/#/worlds/tutorial")
    for algorithm in ("q_learning", "sarsa"):
        page.get_by_role("checkbox", name=algorithm, exact=True).check()
    page.get_by_label("Learning rate", exact=True).fill("0.01, 0.5")
    page.get_by_text("More settings").click()
    page.get_by_label("Initial q").fill("2")
    press(page, "Train")
    expect(rows_of(page, "Leaderboard")).to_have_count(10)

    summary = client.get_summary(page.url.rpartition("/")[2])
    assert {row.settings.initial_q for row in summary.rows} == {2}
    expect(page.get_by_text(summary.verdict, exact=True)).to_be_visible()
    expect(rows_of(page, "Settings, ranked")).to_have_count(4)
    expect(page.locator(".chart .band")).to_have_count(8)
    expect(page.locator(".heat .tile")).to_have_count(4)
    page.locator(".heat .chosen").click()
    expect(page.locator("h1")).to_have_text(f"Run {summary.rows[0].best_run}")


def test_training_is_watched_and_cancelled(page, client):
    endless = client.train("windy", steps=10**14, wait=False)
    page.goto(f"/#/experiments/{endless.id}")
    expect(page.get_by_text(re.compile(r"0 of 1 run ended · [1-9][\d,]* steps"))).to_be_visible()
    press(page, "Cancel")
    expect(page.locator("h1")).to_contain_text("cancelled")
    assert client.get_experiment(endless).status == "cancelled"


def test_a_run_without_snapshots_is_trained_again_to_the_same_table(page, client):
    run = client.train("russell-norvig", seed=7).best
    page.goto(f"/#/runs/{run.id}")
    press(page, "Train this seed again, with snapshots")
    expect(page.locator("h1")).to_contain_text("succeeded")
    again = client.list_runs("russell-norvig", order_by="newest")[0]
    assert len(client.list_snapshots(again)) > 20
    np.testing.assert_array_equal(client.get_q_table(again).values, client.get_q_table(run).values)


def test_a_bad_file_is_explained_and_a_good_one_takes_its_options(page, client, refusals):
    page.goto("/#/upload")
    upload(page, "machine.csv", "state,action,next_state,probability,reward\na,go,a,1.1,0\n")
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"machine\.csv, line 2.*1\.1"))
    refusals.append(400)

    page.get_by_label("Start", exact=True).fill("0,0; 0,1")
    page.get_by_text("More options").click()
    page.get_by_label("Legend").fill("T=goal:50")
    upload(page, "swamp.txt", "..T")
    expect(stat(page, "Most that any policy could earn")).to_contain_text("49.5")


def test_a_workbook_can_be_uploaded(page, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["S", 0, 0], [1, 1, 0], ["G", 0, 0]):
        workbook.active.append(row)
    workbook.save(tmp_path / "maze.xlsx")
    page.goto("/#/upload")
    upload(page, "bend.xlsx", (tmp_path / "maze.xlsx").read_bytes())
    expect(stat(page, "Most that any policy could earn")).to_contain_text("5")


def test_names_and_labels_stay_text(page, client, tmp_path):
    states = [SCRIPT, "=1+1", "-5", '@é,"x"']
    rows = [(state, "+go", "end", 1, 1) for state in states]
    world = client.create_world(tabq.Transitions(rows), name=SCRIPT, goal="end")
    client.train(world, episodes=2, name=SCRIPT, labels={SCRIPT: SCRIPT})

    page.goto("/")
    page.get_by_role("link", name=SCRIPT).click()
    expect(page).to_have_title(f"{SCRIPT} · tabq")
    page.get_by_role("link", name=SCRIPT).click()
    expect(page.locator("header")).to_contain_text(f"{SCRIPT}={SCRIPT}")
    page.get_by_role("link", name="See its policy").click()
    expect(rows_of(page, "Q-table").locator("b")).to_have_text(states)
    expect(page.locator("main script, main img")).to_have_count(0)

    saved = shutil.copy(downloaded(page, "Q-table as CSV"), tmp_path / "page.csv")
    ours = read_csv(saved)
    assert ours[0][1] == "'+go" and {"'=1+1", "-5"} < {row[0] for row in ours}
    assert client.evaluate(world=world, q_table=saved).total_reward == 1


def test_errors_say_what_to_do(page, refusals):
    page.goto("/#/worlds/forest")
    page.get_by_label("Epsilon", exact=True).fill("2")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_have_text("epsilon must be a number from 0 to 1, not 2")
    page.goto("/#/runs/999999")
    expect(page.get_by_role("alert")).to_contain_text("there is no run 999999")
    page.goto("/#/nowhere")
    expect(page.get_by_role("alert")).to_contain_text("no page at this address")
    refusals += [400, 404]


def test_the_token_is_asked_for_and_stays_out_of_addresses(stranger, refusals):
    addresses = []
    stranger.on("request", lambda request: addresses.append(request.url))
    stranger.goto("/#/optimum/tutorial")
    stranger.get_by_label("Token").fill("wrong")
    stranger.keyboard.press("Enter")
    expect(stranger.get_by_role("alert")).to_contain_text("wasn't accepted")
    stranger.get_by_label("Token").fill(TOKEN)
    stranger.keyboard.press("Enter")
    expect(stat(stranger, "Total reward")).to_have_text("7")
    stranger.reload()
    expect(stat(stranger, "Total reward")).to_have_text("7")
    assert downloaded(stranger, "Map as PNG").read_bytes().startswith(b"\x89PNG")
    assert not any(TOKEN in address for address in addresses)
    refusals += [401, 401]


def test_every_page_fits_a_narrow_window(page, sweep):
    page.set_viewport_size({"width": 360, "height": 700})
    pages = ["", "paint", "upload", "experiments", "worlds/cliff", "optimum/gambler"]
    for address in (*pages, f"experiments/{sweep.id}", f"runs/{sweep.best.id}?updates=1"):
        page.goto(f"/#/{address}")
        page.reload()  # so that what is measured can't be the page before
        expect(page.locator("h1")).to_be_visible()
        expect(page.locator(".loading")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
