import math

import pytest

from tabq_engine.errors import LimitExceeded
from tabq_engine.mdp import ENDS, GOAL, is_deterministic, legal_actions
from worlds.checks import grid, optimal_q, optimal_value, outcomes, refusal, saved

MOVING_AI = "type octile\nheight 3\nwidth 4\nmap\n.G@.\nSTW.\n....\n"


@pytest.mark.parametrize(
    "text",
    [
        "S . #\nH . G",
        "S\t.\t#\nH\t.\tG",
        "\n    S.#\n    H.G\n  ",
        "S.#  \r\nH.G\r\n\r\n",
        "sfx\rhfg",
        "S X\nHFG",
        "\ufeffS.#\nH.G",
    ],
)
def test_ways_to_type_one_map(text):
    clean = grid("S.#\nH.G")
    assert grid(text).id == saved(text, "maze.txt").id == clean.id
    assert clean.labels.grid == ["S.#", "H.G"]


def test_default_rules():
    world = grid("S#\n.H\n.G")
    assert is_deterministic(world.mdp)
    assert legal_actions(world.mdp).sum(axis=1).tolist() == [4, 0, 4, 0, 4, 0]
    assert outcomes(world, "(0,0)", "RIGHT") == [("(0,0)", 1, -1, 0)]
    assert outcomes(world, "(1,0)", "RIGHT") == [("(1,1)", 1, -10, ENDS)]
    assert outcomes(world, "(2,0)", "RIGHT") == [("(2,1)", 1, 10, GOAL)]


@pytest.mark.parametrize("text", ["S....\n....G", "S.\n..\n..\n..\n.G"])
def test_rows_and_columns_are_not_swapped(text):
    assert optimal_value(grid(text, goal_reward=-1), 1) == -5


@pytest.mark.parametrize(
    ("wall", "action"), [("#..", "UP"), ("..#", "DOWN"), (".#.", "RIGHT"), (".#.", "LEFT")]
)
def test_slip_is_the_same_in_every_heading(wall, action):
    middle = {"RIGHT": ".S#", "LEFT": "#S."}.get(action, ".S.")
    world = grid(f".{wall[0]}.\n{middle}\n.{wall[2]}G", slip=0.2)
    chances = {cell: chance for cell, chance, *_ in outcomes(world, "(1,1)", action)}
    assert chances.pop("(1,1)") == 0.8
    assert list(chances.values()) == [0.1, 0.1]


def test_bumps_merge_only_where_they_pay_the_same():
    assert outcomes(grid("S#G", slip=0.2), "(0,0)", "RIGHT") == [("(0,0)", 1, -1, 0)]
    dearer = grid("S#G", slip=0.2, wall_reward=-5)
    assert outcomes(dearer, "(0,0)", "RIGHT") == [("(0,0)", 0.8, -5, 0), ("(0,0)", 0.2, -1, 0)]


def test_the_cliff_returns_to_any_start():
    world = grid("S.C\nS.G")
    assert outcomes(world, "(0,1)", "RIGHT") == [("(0,0)", 0.5, -100, 0), ("(1,0)", 0.5, -100, 0)]


def test_wind_stops_at_walls_and_may_push_down():
    world = grid("..G\n.#.\n...\nS..", wind=[2**31 - 1, 5, -1])
    assert outcomes(world, "(3,0)", "RIGHT")[0][0] == "(2,1)"
    assert outcomes(world, "(3,0)", "LEFT")[0][0] == "(0,0)"
    assert outcomes(world, "(1,2)", "RIGHT")[0][0] == "(2,2)"


def test_a_legend_gives_kinds_rewards_and_endings():
    world = grid(
        "!A~T\n.B..", legend=["A=start", "~=open:-5", "T=goal:50", "!=open:3:ending", "B=wall:-7"]
    )
    assert world.labels.grid == ["HS.G", ".#.."]
    assert outcomes(world, "(0,1)", "LEFT") == [("(0,0)", 1, 3, ENDS)]
    assert outcomes(world, "(0,1)", "DOWN") == [("(0,1)", 1, -7, 0)]
    assert optimal_value(world, 1) == 45


@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize("discount", [0.99, 1])
def test_a_pit_is_no_shortcut_on_a_long_walk(slip, discount):
    world = grid("HS" + "." * 60 + "G", slip=slip)
    assert world.labels.actions[optimal_q(world, discount)[1].argmax()] == "RIGHT"
    assert "pits pay" in world.notes[0]


def test_a_given_pit_reward_is_kept():
    world = grid("HS" + "." * 60 + "G", pit_reward=-10)
    assert outcomes(world, "(0,1)", "LEFT") == [("(0,0)", 1, -10, ENDS)]


def test_options_move_the_start_and_goal():
    moved = grid("S..\n..G", start=["0,1", "(1, 1)"], goal=(1, 0))
    assert moved.id == grid(".S.\nGS.").id
    assert outcomes(grid("S.G", endings=(0, 1)), "(0,0)", "RIGHT") == [("(0,1)", 1, -1, ENDS)]


def test_moving_ai_maps_mark_no_start_or_goal():
    world = saved(MOVING_AI, "den.map", start=["0,0"], goal=["0,3"])
    assert world.labels.grid == ["S.#G", ".##.", "...."]
    assert "den.map has no start" in refusal(saved, MOVING_AI, "den.map")
    assert "height 3" in refusal(saved, MOVING_AI.removesuffix("....\n"), "den.map")
    assert "line 6" in refusal(saved, MOVING_AI.replace("W", "?"), "den.map")


def test_pacman_mazes():
    world = saved("%%%%%\n%P G%\n% %.%\n%%%%%\n", "tiny.lay")
    assert world.labels.grid == ["#####", "#S..#", "#.#G#", "#####"]
    assert "ghosts" in world.notes[0]


def test_the_step_limit_follows_the_route():
    assert grid("S.G").mdp.max_steps == 1000
    assert grid("S" + "." * 499 + "G").mdp.max_steps == 5000
    assert grid("S.G", max_steps=7).mdp.max_steps == 7


@pytest.mark.parametrize(
    ("text", "options", "note"),
    [
        ("S#G", {}, "the goal is unreachable"),
        ("GS#G", {}, '1 unreachable goal: "(0,3)"'),
        ("GS#S", {}, "from 1 of the 2 starts"),
        ("S..G", {"max_steps": 2}, "takes 3 steps"),
        ("S..", {}, "no goal"),
    ],
)
def test_goals_out_of_reach_are_noted(text, options, note):
    [given] = grid(text, **options).notes
    assert note in given


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (" \n", {}, "is empty"),
        ("..G", {}, "has no start"),
        ("\nS..\n.G", {}, "line 3: this row has 2 cells but line 2 has 3"),
        ("S..\n.?G", {}, 'line 2: "?" is not one'),
        ("S#G", {"start": (0, 1)}, "(0,1) is a wall"),
        ("S.G", {"start": (0, 2)}, "(0,2) is a goal"),
        ("S.G", {"goal": (0, 0)}, "its start on a goal"),
        ("S.G", {"goal": (2, 0)}, "off the map"),
        ("S.G", {"start": 1}, "ROW,COLUMN"),
        ("S.G", {"slip": math.nan}, "slip must be from 0 to 1"),
        ("S.G", {"step_reward": -1e101}, "step_reward must be a finite"),
        ("S.G", {"wind": [1]}, "1 number but the map has 3 columns"),
        ("S.G", {"legend": {"~": "wal"}}, 'did you mean "wall"'),
        ("S.G", {"legend": {"~~": "wall"}}, "one character"),
        ("S.G", {"legend": {"~~": -5}}, "one character"),
        ("S.G", {"legend": "~:open"}, "KIND[:REWARD"),
        ("S.G", {"legend": "~=open:-5:forever"}, "KIND[:REWARD"),
        ("S.G", {"legend": {"S": "start:0:ending"}}, "can't be an ending"),
    ],
)
def test_refusals_name_the_cause(text, options, cause):
    assert cause in refusal(grid, text, **options)


@pytest.mark.parametrize(
    ("text", "options", "limit"),
    [
        ("S" + "." * 4_000_000, {}, "states"),
        ("SC" * 10_000, {}, "transitions"),
        ("S.G", {"max_steps": 10**8}, "max_steps"),
    ],
    ids=["states", "falls", "steps"],
)
def test_limits(text, options, limit):
    assert limit in refusal(grid, text, kind=LimitExceeded, **options)
