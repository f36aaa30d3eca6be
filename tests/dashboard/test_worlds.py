"""Painting and uploading worlds, and what their pages say of them."""

import io
import re

import openpyxl
import pytest
from playwright.sync_api import expect

import tabq
from dashboard.using import (
    field,
    fill,
    follow,
    point_at,
    press,
    rows_of,
    stat,
    train,
    unfold,
    upload,
    visit,
)


def create(page, client, name):
    fill(page, name=name)
    press(page, "Create the world")
    expect(page.locator("h1")).to_have_text(name)
    return client.get_world(name)


def expect_grid(page, *rows):
    expect(page).to_have_url(
        re.compile(re.escape(f"grid={'-'.join(rows)}".replace("#", "%23")) + "$")
    )


def test_paint_train_and_read_the_winner(page, client):
    visit(page, "")
    follow(page, "Paint a grid")
    point_at(page, 0, 4, (6, 9))
    page.mouse.down()
    point_at(page, 4, 4, (6, 9))  # in one leap, which must leave no gap
    page.mouse.up()
    assert [row[4] for row in create(page, client, "painted").grid] == list("#####.")
    expect(stat(page, "The most possible")).to_contain_text("−2")

    fill(page, runs=3, episodes=200)
    best = train(page, client).best
    expect(stat(page, "Total reward")).to_have_text("−2")
    follow(page, "See its policy")
    expect(page.locator("h1")).to_have_text(f"Run {best.id}")
    assert 20 < len(client.list_snapshots(best)) <= 101


def test_a_world_is_painted_by_keyboard(page, client):
    visit(page, "paint?grid=S..-...")
    page.get_by_role("radio", name="Wall").focus()
    expect(page.get_by_role("application")).to_be_visible()
    for key in ("ArrowRight", "ArrowRight", "Tab", "ArrowDown", "Shift+ArrowRight", "Space"):
        page.keyboard.press(key)
    expect(page.get_by_text("Cell (1,2): Goal.")).to_be_visible()
    fill(page, name="typed", step_reward="-0,04", slip="20%")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("typed")
    world = client.get_world("typed")
    assert (world.grid, world.options) == (["S..", "..G"], {"step_reward": -0.04, "slip": 0.2})


def test_shrinking_and_clearing_keep_the_goal_and_can_be_undone(page):
    visit(page, "paint?grid=S%23.-.H.-..G")
    fill(page, rows=2)
    page.keyboard.press("Enter")
    expect_grid(page, "S#.", ".HG")
    press(page, "Clear")
    expect_grid(page, "S..", "..G")
    press(page, "Undo")
    expect_grid(page, "S#.", ".HG")
    page.keyboard.press("Control+z")
    expect_grid(page, "S#.", ".H.", "..G")
    expect(field(page, "Rows")).to_have_value("3")

    unfold(page, "More options")
    press(page, "Clear")
    fill(page, wind="0 1 2")
    press(page, "Undo")
    expect(field(page, "Wind")).to_have_value("0 1 2")
    fill(page, columns=2)
    page.keyboard.press("Enter")
    expect(field(page, "Wind")).to_have_value("0, 1")
    press(page, "Undo")
    expect(field(page, "Wind")).to_have_value("0 1 2")


@pytest.mark.parametrize("source", ["windy", "frozenlake", "own"])
def test_painting_from_a_map_gives_the_same_world(page, client, source):
    if source == "own":
        options = {"slip": 0.1, "wind": [0, 1, 0], "wall_reward": -3, "max_steps": 40}
        starts = {(0, 0): 9, (1, 0): 1}
        client.create_world(tabq.Grid("..G\n.#H"), name=source, start=starts, **options)
    visit(page, f"worlds/{source}")
    follow(page, "Paint from this map")
    expect(page.locator("h1")).to_have_text("Paint a grid")
    copy = create(page, client, f"copy of {source}")
    assert copy.max_steps == client.get_world(source).max_steps
    assert client.list_transitions(copy) == client.list_transitions(source)
    assert client.list_states(copy) == client.list_states(source)


def test_a_map_with_rules_of_its_own_is_not_offered_for_painting(page):
    visit(page, "worlds/gridworld")
    expect(page.get_by_text("It has rules that can't be painted.")).to_be_visible()


def test_a_worlds_page_shows_what_was_understood(page):
    visit(page, "worlds/russell-norvig")
    expect(stat(page, "Slip")).to_have_text("0.2")
    expect(stat(page, "Starts in")).to_have_text("(2,0)")
    field(page, "Endings only").check()
    expect(rows_of(page, "States")).to_have_text(["(0,3)goalnone", "(1,3)endingnone"])
    field(page, "Endings only").uncheck()
    press(page, "(0,2)")
    into_the_goal = rows_of(page, "Transitions").filter(has_text="RIGHT").filter(has_text="goal")
    expect(into_the_goal.locator("td")).to_have_text(["(0,2)", "RIGHT", "(0,3) goal", "80%", "1"])


def test_a_bad_file_is_explained_and_a_good_one_takes_its_options(page, allowed):
    allowed.add(400)
    visit(page, "upload")
    upload(page, {"machine.csv": b"state,action,next_state,probability,reward\na,go,a,1.1,0\n"})
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"machine\.csv, line 2.*1\.1"))

    unfold(page, "For a map")
    fill(page, start="0,0; 0,1", legend="T=goal:50")
    upload(page, {"swamp.txt": b"..T"})
    expect(stat(page, "The most possible")).to_contain_text("49.5")


def test_a_log_in_two_files_is_uploaded_with_its_columns_named(page, client):
    header = b"who,mood,offer,paid\n"
    visit(page, "upload")
    unfold(page, "For a table or a log")
    fill(
        page, name="months", caution=0, columns="episode=who; state=mood; action=offer; reward=paid"
    )
    upload(page, {"may.csv": header + b"1,a,x,1\n1,b,x,5\n", "june.csv": header + b"2,a,y,2\n"})
    expect(page.locator("h1")).to_contain_text("months")
    world = client.get_world("months")
    assert (world.kind, world.actions, world.logged_reward) == ("log", ["x", "y"], 4)
    expect(stat(page, "Columns")).to_contain_text("state=mood")


def test_one_file_can_be_uploaded_with_no_column_as_its_time(page, client):
    visit(page, "upload")
    unfold(page, "For a table or a log")
    fill(page, name="week", columns="time=")
    upload(page, {"week.csv": b"episode,day,state,action,reward\n1,Sun,a,x,1\n1,Mon,b,x,5\n"})
    expect(page.locator("h1")).to_contain_text("week")
    assert client.get_world("week").starts == ["a"]


def test_a_workbook_can_be_uploaded(page):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["S", 0, 0], [1, 1, 0], ["G", 0, 0]):
        workbook.active.append(row)
    workbook.save(file)
    visit(page, "upload")
    upload(page, {"bend.xlsx": file.getvalue()})
    expect(stat(page, "The most possible")).to_contain_text("5")
