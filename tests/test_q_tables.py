"""Q-tables from elsewhere, and tabq's own once they are saved."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tabq

CORNER = tabq.Grid("S.\n#G")  # right and then down earns 9
CELLS = [(0, 0), (0, 1), (1, 0), (1, 1)]
VALUES = np.array([[0, 1, 8.5, 2], [0, 10, 1, 2], [0] * 4, [0] * 4])  # UP, DOWN, RIGHT, LEFT
NAMED = pd.DataFrame(VALUES[:, [0, 1, 3, 2]], columns=["UP", "DOWN", "LEFT", "RIGHT"])
BY_CELL = NAMED.set_axis(pd.MultiIndex.from_tuples(CELLS, names=["row", "column"]))[::-1]
BY_LABEL = NAMED.set_axis(list(map(str, CELLS)))[::-1]
LONG = BY_LABEL.rename_axis(index="state", columns="action").stack().rename("q")


def as_json(value):
    return lambda path: path.write_text(json.dumps(value))


def as_npy(path):
    with path.open("wb") as file:
        np.save(file, VALUES.reshape(2, 2, 4))


# How to save each, and what of it is matched by position.
SAVED = {
    "savetxt": (lambda path: np.savetxt(path, VALUES), "rows columns"),
    "savetxt, commas": (lambda path: np.savetxt(path, VALUES, "%g", ","), "rows columns"),
    "savetxt, header": (lambda path: np.savetxt(path, NAMED, header="up down left right"), "rows"),
    "rows x columns x actions": (as_npy, "rows columns"),
    "csv": (NAMED.to_csv, "rows"),
    "csv, shuffled": (NAMED[::-1].to_csv, "rows"),
    "csv, no index": (lambda path: NAMED.to_csv(path, index=False), "rows"),
    "csv, numbered": (pd.DataFrame(VALUES).to_csv, "rows columns"),
    "csv, numbered, no index": (
        lambda path: pd.DataFrame(VALUES).to_csv(path, index=False),
        "rows columns",
    ),
    "csv, European": (lambda path: BY_LABEL.to_csv(path, sep=";", decimal=","), ""),
    "csv, compass": (
        BY_LABEL.set_axis(["Q_north", "Q_south", "Q_west", "Q_east"], axis=1).to_csv,
        "",
    ),
    "csv, in brackets": (BY_LABEL.add_prefix("Q(").add_suffix(")").to_csv, ""),
    "csv, row and column": (BY_CELL.to_csv, ""),
    "csv, column and row": (BY_CELL.swaplevel().to_csv, ""),
    "csv, long": (LONG.to_csv, ""),
    "workbook": (lambda path: BY_LABEL.to_excel(path, engine="openpyxl"), ""),
    "parquet": (BY_CELL.to_parquet, ""),
    "parquet, shuffled": (NAMED[::-1].to_parquet, "rows"),
    "json list": (as_json(VALUES.tolist()), "rows columns"),
    "json, wrapped": (as_json({"episodes": 9, "q_table": VALUES.tolist()}), "rows columns"),
    "json lists by state": (as_json({"0,1": [0, 10, 1, 2], "0,0": [0, 1, 8.5, 2]}), "columns"),
    "json by pair": (as_json({str(pair): value for pair, value in LONG.items()}), ""),
    **{
        f"json, {orient}": (lambda path, orient=orient: BY_LABEL.to_json(path, orient=orient), "")
        for orient in ("columns", "index", "split", "table")
    },
    "json, records": (lambda path: BY_CELL.reset_index().to_json(path, orient="records"), ""),
}


def assert_is_read(client, table, by_position):
    evaluation = client.evaluate(world=CORNER, q_table=table)
    assert evaluation.total_reward == 9
    assert [note.split()[0] for note in evaluation.notes] == by_position.split()
    experiment = client.train(CORNER, from_table=table, steps=1)
    assert (client.get_q_table(experiment.best, episode=0).values == VALUES).all()
    assert set(evaluation.notes) <= set(experiment.notes)


@pytest.mark.parametrize("way", SAVED)
def test_ways_to_save_one_table(client, tmp_path, way):
    save, by_position = SAVED[way]
    save(tmp_path / "q.xlsx")  # whatever it holds
    assert_is_read(client, tmp_path / "q.xlsx", by_position)


@pytest.mark.parametrize(
    ("table", "by_position"),
    [
        (NAMED, "rows"),
        (BY_CELL, ""),
        (BY_CELL.rename_axis([None, None]), ""),
        (BY_CELL.reset_index(), ""),
        (LONG, ""),
        (BY_CELL.to_dict("index"), ""),
        (dict(zip(CELLS, VALUES, strict=True)), "columns"),
        (VALUES.reshape(2, 2, 4), "rows columns"),
    ],
)
def test_ways_to_hold_one_table(client, table, by_position):
    assert_is_read(client, table, by_position)


def test_its_own_action_names_on_a_world_of_numbers(client, tmp_path):
    best = client.solve("FrozenLake-v1")
    frame = pd.DataFrame(best.q_table.values, columns=["left", "down", "right", "up"])
    frame.to_csv(tmp_path / "q.csv")
    evaluation = client.evaluate(world="FrozenLake-v1", q_table=tmp_path / "q.csv")
    assert evaluation.value == pytest.approx(best.value)
    assert 'by position: "left" as 0, "down" as 1' in repr(evaluation)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (NAMED.rename(columns={"LEFT": "JUMP"}), '"JUMP" isn\'t among'),
        (BY_CELL.rename_axis(["x", "y"]), 'either "x" or "y" could be the row'),
        (BY_LABEL.rename(index={"(1, 1)": "(2, 1)"}), 'row 1: state "(2, 1)" isn\'t in the world'),
        (BY_LABEL.rename(index={"(1, 1)": "0,1"}), "comes twice"),
        ({(0, 0): [0, 0, 1, 0]}, 'it reaches state "(0,1)", but has no action'),
        (VALUES.reshape(1, 4, 4), "2 by 2 by 4 or 4 by 4, not 1 by 4 by 4"),
        ([[1, 2], [3]], "must be numeric, and any rows equally long"),
    ],
)
def test_refusals_name_the_cause(client, table, cause):
    with pytest.raises(tabq.InvalidInput) as raised:
        client.evaluate(world=CORNER, q_table=table)
    assert cause in str(raised.value)


labels = st.lists(
    st.sampled_from(["state", "policy", "1", "01", "-1", "(0,1)", ""])
    | st.text(" '=q,\"\n\r\t;é#[{", max_size=3),
    min_size=1,
    max_size=4,
    unique=True,
)


@given(labels, labels, st.integers(0, 1000))
@example([" =x", "'=q", "=q"], ["a"], 0)
def test_any_saved_table_reads_back_the_same(client, tmp_path, states, actions, seed):
    random = np.random.default_rng(seed)
    legal = [(s, a) for s in states for a in actions if a == actions[0] or random.random() < 0.7]
    world = client.create_world(tabq.Transitions([(s, a, s, 1, 0) for s, a in legal]))
    shape = world.state_count, len(world.actions)
    values = random.normal(size=shape) * 10.0 ** random.integers(-20, 20, shape)

    def stored(table):
        return client.get_q_table(client.train(world, from_table=table, steps=1).best, episode=0)

    table = stored(values)
    for name in ("q.csv", "q.json", "q.npy"):
        table.save(tmp_path / name)
        assert (stored(tmp_path / name).values == table.values).all()


def test_a_faulty_first_row_is_no_header(client, tmp_path):
    (tmp_path / "q.csv").write_text("0,1,lots,2\n" + "0,9,1,2\n" * 3)
    with pytest.raises(tabq.InvalidInput, match='line 1: column number 3 is "lots"'):
        client.evaluate(world=CORNER, q_table=tmp_path / "q.csv")


def test_a_row_for_each_value_of_a_state_in_two_columns(client):
    rows = [((1, 2), 0, (1, 2), 1, 0, True), ((1, 2), 1, (1, 2), 1, 5, True)]
    table = pd.DataFrame({"hand": 1, "dealer": 2, "action": [1, 0], "q_value": [0.5, 0.25]})
    assert client.evaluate(world=tabq.Transitions(rows), q_table=table).total_reward == 5


@pytest.mark.parametrize("world", ["model", "log"])
@pytest.mark.parametrize("kind", ["csv", "json", "frame"])
def test_values_or_the_policy_beside_them_are_scored_as_asked(client, tmp_path, world, kind):
    chance, repeats = (1, 1) if world == "model" else (None, 9)
    source = tabq.Transitions(
        [("a", by, "z", chance, len(by), True) for by in ("x", "yy")] * repeats
    )
    saved = frame = pd.DataFrame({"state": ["a"], "x": [1.0], "yy": [2.0], "policy": ["x"]})
    if kind == "csv":
        frame.to_csv(saved := tmp_path / "edited.csv", index=False)
    if kind == "json":
        document = {"states": ["a"], "actions": ["x", "yy"], "values": [[1, 2]], "policy": [0]}
        as_json(document)(saved := tmp_path / "edited.json")
    assert client.evaluate(world=source, q_table=saved).total_reward == 2
    assert client.evaluate(world=source, policy=saved).total_reward == 1


def test_a_solution_keeps_its_choice_among_equal_values(client, tmp_path):
    world = client.create_world(tabq.Grid("S.G"), step_reward=0)
    table = client.solve(world, 1).q_table
    assert len(set(table.values[0])) == 1
    table.save(tmp_path / "q.csv")
    table.save(tmp_path / "q.json")
    for saved in table, table.to_dataframe(), tmp_path / "q.csv", tmp_path / "q.json":
        assert client.evaluate(world=world, q_table=saved).total_reward == 10
    table.values[0, 0] += 1  # up, into the wall
    assert client.evaluate(world=world, q_table=table).total_reward == 0


def test_a_policy_column_settles_only_ties(client):
    world = tabq.Transitions([("a", by, "z", 1, len(by), True) for by in ("x", "yy", "zzz")])
    frame = pd.DataFrame({"state": ["a"], "x": 1.0, "yy": 1.9, "zzz": -1e12, "policy": "x"})
    assert client.evaluate(world=world, q_table=frame).total_reward == 2


def test_a_solution_at_discount_one_earns_its_value_where_no_ending_is_marked(client):
    rows = [("a", "stay", "a", 1, 0), ("a", "go", "b", 1, 1), ("b", "stay", "b", 1, 0)]
    solution = client.solve(tabq.Transitions(rows), 1, max_steps=10)
    assert solution.value == solution.total_reward == 1
