import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tabq.labels import label
from tabq.sources import Arrays, Grid, Transitions, is_file, is_gymnasium_id, to_spec
from tabq_engine import errors
from tabq_engine.mdp import ENDS
from worlds.checks import optimal_q, outcomes, refusal, saved, world_of

FOREST_P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
FOREST_R = np.array([[0, 0], [0, 1], [4, 2]])
FOREST_R_BY_OUTCOME = FOREST_R.T[:, :, None] * np.ones(3)
ROWS = [((0, 1), "go", (0, 1), 0.5, -1, False), ((0, 1), "go", "out", 0.5, 2, True)]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.int64(3), "3"),
        (3.0, "3"),
        (0.5, "0.5"),
        ((14, np.int8(10), np.False_), "(14,10,0)"),
        (np.array([1, 2]), "(1,2)"),
        ("worn out", "worn out"),
    ],
)
def test_labels(value, text):
    assert label(value) == text


def test_rows_and_a_data_frame_give_one_world():
    world = world_of(Transitions(iter(ROWS)))
    assert outcomes(world, "(0,1)", "go") == [("(0,1)", 0.5, -1, 0), ("out", 0.5, 2, ENDS)]
    frame = pd.DataFrame(ROWS, columns=["State", "Action", "Next", "P", "Reward", "Done"])
    assert world_of(frame).id == world_of(frame.set_index(["State", "Action"])).id == world.id


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64", "object", "category", "str"])
def test_a_data_frame_of_any_type_gives_the_world_of_its_file(dtype):
    text = "s,a,to,p,r\n0,1,0,0.1,0.3\n,,,,\n0,1,2,0.9,-1\n2,1,0,1,0"
    assert world_of(pd.read_csv(io.StringIO(text)).astype(dtype)).id == saved(text).id


def test_a_fault_in_a_data_frame_is_found_by_its_row():
    frame = pd.DataFrame({"s": [0, None], "a": "go", "to": 0, "p": 1, "r": 0})
    assert "row 2: s is empty" in refusal(world_of, frame)


def test_numbered_rows_are_put_in_order():
    world = world_of(Transitions(np.array([(10, 1, 2, 1, 0), (2, 0, 10, 1, 0.5)])))
    assert (world.labels.states, world.mdp.start.tolist()) == (["2", "10"], [0, 1])


@pytest.mark.parametrize("P", [FOREST_P, FOREST_P.tolist(), [*map(sparse.coo_matrix, FOREST_P)]])
@pytest.mark.parametrize(
    "R", [FOREST_R, FOREST_R_BY_OUTCOME, [*map(sparse.csr_array, FOREST_R_BY_OUTCOME)]]
)
def test_toolbox_layouts(P, R):
    values = optimal_q(world_of(Arrays(P, R)), 0.9).max(axis=1)
    assert values == pytest.approx([26.244, 29.484, 33.484])


def test_a_reward_by_state_and_a_row_of_zeros():
    world = world_of(Arrays([[[0, 1], [0, 1]], [[0, 0], [1, 0]]], [5, 7]))
    assert outcomes(world, "0", "1") == []
    assert outcomes(world, "1", "1") == [("0", 1, 7, 0)]


def test_files_and_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tutorial").mkdir()
    (tmp_path / "maze").write_bytes(b"S.G")
    assert to_spec("maze") == to_spec(tmp_path / "maze")
    assert (to_spec("maze").file, to_spec("maze").file_name) == (b"S.G", "maze")
    assert to_spec("tutorial").preset == "tutorial"
    assert all(map(is_file, ["maze", "gone.csv", "maps/gone"]))
    assert not any(map(is_file, ["tutorial", "lab.v2", "lab/Maze-v0", "x" * 5000]))
    assert is_gymnasium_id("FrozenLake8x8-v1") and not is_gymnasium_id("frozenlake-8x8")


def test_files_that_cannot_be_sent(tmp_path):
    assert "no file" in refusal(to_spec, str(tmp_path / "gone.csv"), kind=errors.NotFound)
    assert "can't read" in refusal(to_spec, tmp_path, kind=errors.InvalidInput)
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    assert "limit" in refusal(to_spec, tmp_path / "huge.csv", kind=errors.LimitExceeded)


def test_ways_to_give_options():
    spec = to_spec("cliff", start=(1, 2), goal=[(0, 0), "3,4"], endings=np.int64(5), slip=None)
    assert (spec.start, spec.goal, spec.endings) == (["(1,2)"], ["(0,0)", "3,4"], ["5"])
    assert not spec.HasField("slip")
    assert to_spec("cliff", wind="0, 1") == to_spec("cliff", wind=np.arange(2))
    legends = ["==pit:-5:continuing", {"=": {"kind": "pit", "reward": -5, "ending": False}}]
    assert len({world_of(Grid("S=G"), legend=legend).id for legend in legends}) == 1


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (42, {}, "can't be made from int"),
        ("S.\n.G", {}, "use Grid"),
        (Grid(7), {}, "a list of rows"),
        (Grid([["S", -1]]), {}, "one character or digit"),
        (["S.", ".G"], {}, "use Grid(rows)"),
        (np.zeros((2, 2)), {}, "Grid(rows) for a map"),
        ({0: 1}, {}, "as Gymnasium's P is"),
        (Grid("\ud800"), {}, "Unicode"),
        (Transitions([]), {}, "at least one row"),
        (Transitions([("a", "go", "a", "sure", 0)]), {}, "probability must be numeric"),
        (Transitions([([0], "go", "a", 1, 0)]), {}, "a state or action must be"),
        (Arrays(FOREST_P.transpose(1, 2, 0), FOREST_R), {}, "[actions, states, states]"),
        (Arrays(FOREST_P, FOREST_R[:2]), {}, "R has shape (2, 2)"),
        (Arrays(None, None), {}, "P must be an array"),
        ("cliff", {"slipp": 0.1}, "use slip"),
        ("cliff", {"slip": "high"}, "slip must be a number"),
        ("cliff", {"max_steps": 2.5}, "max_steps must be a whole number"),
        ("cliff", {"name": 7}, "name must be text"),
        ("cliff", {"wind": 3}, "for each column"),
        ("cliff", {"legend": 3}, "KIND[:REWARD"),
        ("cliff", {"samples": 10}, "only to Gymnasium"),
    ],
)
def test_wrong_input_is_refused_in_plain_words(source, options, cause):
    assert cause in refusal(to_spec, source, kind=errors.InvalidInput, **options)


@pytest.mark.parametrize("rows", [7, [(0, 0, 0, 1)], ["state"], [(0, 0, 0, 1, 0, "no")]])
def test_malformed_rows(rows):
    assert "done" in refusal(Transitions, rows, kind=errors.InvalidInput)
