"""Maps, tables and arrays as people really have them."""

import gzip
import io
import json
from types import SimpleNamespace

import gymnasium
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tabq.sources import Arrays, Grid
from tabq_engine.mdp import legal_actions
from worlds.checks import grid, optimal_q, optimal_value, outcomes, refusal, saved, world_of

ROWS = [["S", 0, 0], [1, 1, 0], ["G", 0, 0]]
MOUSE = "+---+---+\n| S     |\n+---+   +\n| G     |\n+---+---+\n"
TABLE = pd.DataFrame(
    [
        ("(0,0)", "go", "(0,1)", 0.1, -1.5, False),
        ("(0,0)", "go", "out", 0.9, 2, True),
        ("(0,1)", "go", "out", 1, 1250, True),
    ],
    columns=["state", "action", "next_state", "p", "reward", "done"],
)
LOG = pd.DataFrame(
    {"episode": [1, 1, 2], "date": pd.to_datetime(["2025-02-01", "2025-01-02", "2025-01-01"])}
    | {"state": ["b", "a", "a"], "action": ["x", "x", "y"], "reward": [5, -1, 1]}
)


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def workbook(**sheets):
    def write(file):
        with pd.ExcelWriter(file) as writer:
            for title, frame in sheets.items():
                frame.to_excel(writer, sheet_name=title, index=False, startrow=2, startcol=1)

    return written(write)


def steps(world):
    """Those of a shortest route, where a step pays -1 and the goal 10."""
    return 11 - optimal_value(world, 1)


@pytest.mark.parametrize("name", ["maze.csv", "maze.txt", "maze.lay"])
@pytest.mark.parametrize(
    "content",
    [
        "S,0,0\n1,1,0\nG,0,0",
        "sep=;\r\nS;0;0;\r\n1;1;0;\r\nG;0;0;\r\n",
        'S, ,""\n#,#,\nG,.,.',
        "S\t\t\nX\tX\t\nG\t\t.",
        "S00\n110\nG00",
        "S,0E+00,0.0\n\n1,1,0\n,,\nG,0,0",
        "S..\n##.\nG..",
        json.dumps(ROWS),
        pd.DataFrame(ROWS).to_csv(),
        written(lambda file: pd.DataFrame(ROWS).to_excel(file, header=False, index=False)),
        written(lambda file: np.save(file, ROWS)),
    ],
    ids=range(11),
)
def test_what_a_file_is_follows_from_its_content(content, name):
    world = saved(content, name)
    assert (world.labels.grid, steps(world)) == (["S..", "##.", "G.."], 6)


def test_a_first_row_that_counts_is_kept_if_its_digits_are_symbols():
    assert world_of(Grid([[0, 1, 2], [0, 0, 0]]), legend="2=start").labels.grid == [".#S", "..."]


def test_zeros_and_ones():
    cells = np.array([[0, 0, 0], [1, 1, 0], [0, 0, 0]])
    text, ends = written(lambda file: np.savetxt(file, cells)), {"start": ["0,0"], "goal": ["2,0"]}
    assert steps(saved(text, **ends)) == steps(world_of(Grid(cells == 1), **ends)) == 6
    assert "1 is a wall" in saved(text, **ends).notes[0]
    assert steps(world_of(Grid(1 - cells), legend="0=wall", **ends)) == 6
    assert "give the start and goal options" in refusal(saved, "0,0\n1,0")

    ringed, ends = Grid(np.pad(1 - cells, 1)), {"start": (1, 1), "goal": (3, 1)}
    assert "0=wall or 1=wall" in refusal(world_of, ringed, **ends)
    assert steps(world_of(ringed, legend="0=wall", **ends)) == 6


@pytest.mark.parametrize("rows", [["SF", "HG"], np.asarray(["SF", "HG"], "c"), [[*"SF"], [*"HG"]]])
def test_a_grid_of_rows(rows):
    assert world_of(Grid(rows)).id == grid("SF\nHG").id


@pytest.mark.parametrize(("row", "noted"), [("#S  ", False), ("#S", True)])
def test_a_way_out_drawn_as_spaces(row, noted):
    world = grid(f"####\n{row}\n####", goal=(1, 3))
    assert (steps(world), bool(world.notes)) == (2, noted)


def test_a_short_row_in_a_walled_maze():
    world = grid("#####\n#S.#\n#..G#\n#####")
    assert world.labels.grid[1] == "#S.##"
    assert "line 2: a short row" in world.notes[0]
    assert "has 3 cells but line 1 has 5" in refusal(grid, "#####\n#S#\n#..G#\n#####")


@pytest.mark.parametrize(
    "text", [MOUSE, MOUSE.replace("+", "o"), "+-+-+\n|S  |\n+-+ +\n|G   \n+-+-+"]
)
def test_thin_walls(text):
    world = grid(text, wall_reward=-5)
    assert (world.labels.grid, steps(world)) == (["S.", "G."], 3)
    assert outcomes(world, "(0,0)", "DOWN") == [("(0,0)", 1, -5, 0)]


def test_thin_walls_that_do_not_line_up():
    assert "line 4: this doesn't line up" in refusal(grid, MOUSE.replace("G     |", "G    |"))
    assert 'line 4: "?"' in refusal(grid, MOUSE.replace("G", "?"))


@pytest.mark.parametrize("frame", [TABLE, LOG], ids=["table", "log"])
def test_workbooks_and_parquet(frame):
    notes, parquet = pd.DataFrame({"about": ["March"]}), written(frame.to_parquet)
    forms = workbook(notes=notes, data=frame), parquet, gzip.compress(parquet)
    assert {saved(form, "a.bin").id for form in forms} == {saved(frame.to_csv(index=False)).id}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (workbook(old=TABLE, new=TABLE), 'several sheets that could be meant: "old", "new"'),
        (workbook(one=TABLE.assign(p="lots")), 'line 4: p is "lots"'),
        (workbook(one=TABLE)[:-50], "nor a whole Excel workbook"),
        (written(TABLE.to_parquet)[:-50], "damaged Parquet"),
        (written(TABLE.to_pickle), "is a pickle"),
        ("S,0,0\n1,n/a,0\nG,0,0", 'line 2: "n/a" is no cell of a map'),
    ],
    ids=range(6),
)
def test_faulty_files(content, cause):
    assert cause in refusal(saved, content)


@pytest.mark.parametrize("words", [("False", "True"), ("FALSCH", "WAHR"), ("FAUX", "VRAI")])
def test_unquoted_tuples_and_translated_flags(words):
    text = TABLE.to_csv(index=False).replace('"', "")
    assert saved(text.replace("False", words[0]).replace("True", words[1])).id == world_of(TABLE).id


def test_a_bare_p():
    lake = gymnasium.make("FrozenLake-v1").unwrapped.P
    assert optimal_value(world_of(lake), 0.99) == pytest.approx(0.542026)
    assert 'no start, so it is "0"' in world_of(lake).notes[0]
    assert not world_of(list(lake.values()), start=1).notes


# Example 6.2.1 of Puterman's Markov Decision Processes, whose values at 0.95 are -60/7 and -20.
R = [[5, 10], [-1, -np.inf]]
Q = [[(0.5, 0.5), (0, 1)], [(0, 1), (0.5, 0.5)]]
PAIRS = {"s_indices": [0, 0, 1], "a_indices": [0, 1, 0]}


@pytest.mark.parametrize(
    "source",
    [
        Arrays(Q, R, layout="quantecon"),
        Arrays(np.swapaxes(Q, 0, 1), R, layout="toolbox"),
        Arrays(np.pad(Q, [(0, 0), (0, 1), (0, 0)]), np.pad(R, [(0, 0), (0, 1)])),
        Arrays(sparse.csr_matrix([(0.5, 0.5), (0, 1), (0, 1)]), [5, 10, -1], **PAIRS),
        SimpleNamespace(Q=np.array(Q), R=np.array(R), s_indices=None, a_indices=None),
    ],
)
def test_the_layouts_of_quantecon(source):
    world = world_of(source)
    assert legal_actions(world.mdp).sum(axis=1).tolist() == [2, 1]
    assert optimal_q(world, 0.95).max(axis=1) == pytest.approx([-60 / 7, -20])


def test_rewards_by_action_and_what_is_ambiguous():
    stay = np.array([np.eye(3)] * 2)
    assert outcomes(world_of(Arrays(stay, [[1, 2, 3], [4, 5, 6]])), "2", "0") == [("2", 1, 3, 0)]
    cube, square = stay[:, :2, :2], [[1, 2], [3, 4]]
    assert "R is ambiguous" in refusal(world_of, Arrays(cube, square))
    assert outcomes(world_of(Arrays(cube, np.array(square).T)), "1", "0") == [("1", 1, 2, 0)]
    assert "ambiguous" in world_of(Arrays(cube.tolist(), square)).notes[0]
    assert "P is ambiguous" in refusal(world_of, Arrays(Q, R))
