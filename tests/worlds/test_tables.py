import numpy as np
import pytest

from tabq_engine.errors import LimitExceeded
from tabq_engine.mdp import ENDS, GOAL, legal_actions
from tabq_proto.v1.worlds_pb2 import Frame, FrameColumn, Transitions, WorldSpec
from tabq_server.worlds.q_tables.matching import Matcher
from tabq_server.worlds.q_tables.reading import read_q_file
from tabq_server.worlds.world import Labels
from worlds.checks import built, optimal_value, outcomes, refusal, saved

HEADER = "state,action,next_state,probability,reward\n"
LOG = "state,action,next_state,reward\n"
MACHINE = """\
state,action,next_state,probability,reward,done
new,run,new,0.75,1250.5,false
new,run,très usé,0.25,10,false
new,sell,sold,1,2000,true
très usé,repair,new,1,-1.125,false
"""
EUROPEAN = MACHINE.replace(",", ";").replace(".", ",")


def with_cells(change):
    return "\n".join(",".join(change(line.split(","))) for line in MACHINE.splitlines())


SAVED_AS = {
    "bom": MACHINE.encode("utf-8-sig"),
    "utf-16": MACHINE.replace(",", "\t").encode("utf-16"),
    "windows": MACHINE.replace("\n", "\r\n").encode("cp1252"),
    "cr": MACHINE.replace("\n", "\r"),
    "combining accents": MACHINE.replace("é", "e\u0301", 1),
    "decimal commas": "sep=;\n" + EUROPEAN,
    "semicolons": MACHINE.replace(",", ";"),
    "thousands points": EUROPEAN.replace("1250", "1.250").replace("2000", "2.000"),
    "thousands commas": MACHINE.replace("2000", '"2,000"'),
    "percent and fraction": MACHINE.replace("0.75", "75%").replace("0.25", "1/4"),
    "typeset minus": MACHINE.replace("-", "−"),
    "padding": with_cells(lambda cells: [f" {cell} " for cell in cells]),
    "quotes": with_cells(lambda cells: [f'"{cell}"' for cell in cells]),
    "padded quotes": with_cells(lambda cells: [f' "{cell}"' for cell in cells]),
    "column order": with_cells(reversed),
    "extra column": with_cells(lambda cells: [*cells, "remark"]),
    "trailing delimiter": with_cells(lambda cells: [*cells, ""]),
    "title": "State action next reward table\n\n" + MACHINE,
    "blank rows": MACHINE.replace("\n", "\n\n,,,,,\n"),
    "comment": MACHINE + "# checked\n",
    "short rows": MACHINE.replace(",false", ""),
    "spellings": "From,Action,Next State,Prob.,Reward ($),TERMINAL\n" + MACHINE.split("\n", 1)[1],
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_ways_to_save_one_table(way):
    assert saved(SAVED_AS[way]).id == saved(MACHINE).id


def test_what_a_table_means():
    world = saved(MACHINE, "machine.txt")
    assert world.labels.states == ["new", "très usé", "sold"]
    assert world.labels.actions == ["run", "sell", "repair"]
    assert world.mdp.start.tolist() == [1, 0, 0]
    assert legal_actions(world.mdp).sum(axis=1).tolist() == [2, 1, 0]
    assert outcomes(world, "new", "run") == [("new", 0.75, 1250.5, 0), ("très usé", 0.25, 10, 0)]
    assert outcomes(world, "new", "sell") == [("sold", 1, 2000, ENDS)]
    assert not (world.estimated or world.mdp.has_goals or world.notes)


@pytest.mark.parametrize("name", ["Ärger €uro", "А", "█≈★", "新"])
def test_sound_utf8_is_never_taken_for_another_encoding(name):
    assert saved(f"{HEADER}{name},go,{name},1,0").labels.states == [name]


def test_whole_numbers_are_put_in_order_and_the_first_row_starts():
    world = saved("idstatefrom,idaction,idstateto,probability,reward\n10,2,9.0,1,0\n9,-1,10,1,0")
    assert (world.labels.states, world.labels.actions) == (["9", "10"], ["-1", "2"])
    assert world.mdp.start.tolist() == [0, 1]


def test_a_table_saved_by_numpy(tmp_path):
    np.savetxt(tmp_path / "t", [[12, 0, 0, 1, 5], [0, 0, 12, 1, 0]], header="s a to p r")
    assert saved((tmp_path / "t").read_bytes()).id == saved(HEADER + "12,0,0,1,5\n0,0,12,1,0").id


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (FrameColumn(title="s", numbers=[0, 0]), "differ in length"),
        (FrameColumn(title="s", texts=["0"], codes=[1]), "none of its texts"),
    ],
)
def test_malformed_frames(state, cause):
    others = [FrameColumn(title=title, numbers=[1]) for title in ("a", "to", "p", "r")]
    assert cause in refusal(built, WorldSpec(frame=Frame(columns=[state, *others])))


def test_a_saved_q_table_may_have_blank_rows_and_its_header_again():
    text = b"state,go\na,1\n,\nstate,go\nb,2\n"
    matcher = Matcher(Labels(["go"], ["a", "b"]))
    assert read_q_file(text, matcher, prefer_policy=False).values.tolist() == [[1], [2]]


def test_a_word_among_a_logs_numbers_is_noted():
    assert '"n/a" is the only state' in saved(LOG + "1,0,2,0\n2,0,1,0\nn/a,0,1,0").notes[0]


def test_the_order_and_splitting_of_rows_leave_the_id_alone():
    rows = ["0,0,0,0.1,1", "0,0,0,0.2,1", "0,0,0,0.3,1", "0,0,0,0.4,-0", "0,0,1,0,5"]
    world = saved(HEADER + "\n".join(rows))
    assert saved(HEADER + "\n".join(reversed(rows)).replace("-0", "0")).id == world.id
    assert outcomes(world, "0", "0") == [("0", 0.4, 0, 0), ("0", 0.6, 1, 0)]


def test_a_cost_is_a_negated_reward_and_a_goal_loses_its_rows():
    costs = 'state,action,next_state,p,cost\n"(0, 1)",go,end,1,3\nend,go,end,1,1\n'
    world = saved(costs, goal=["end"], start=["0,1"])
    assert outcomes(world, "(0, 1)", "go") == [("end", 1, -3, GOAL)]
    assert outcomes(world, "end", "go") == []


@pytest.mark.parametrize("chances", [["0.1"] * 10, ["0.333"] * 3, ["0.5", "0.502"]])
def test_sums_near_one_are_rescaled(chances):
    world = saved(HEADER + "".join(f"a,go,a,{p},{i}\n" for i, p in enumerate(chances)))
    assert len(outcomes(world, "a", "go")) == len(chances)


def test_a_log_is_counted():
    world = saved(LOG + "a,go,a,0\na,go,a,0\na,go,a,0\na,go,b,4\n", goal=["b"])
    assert outcomes(world, "a", "go") == [("a", 0.75, 0, 0), ("b", 0.25, 4, GOAL)]
    assert world.kind == "log"


def test_where_a_log_stops_is_no_free_exit():
    world = saved(LOG + "a,go,a,-1\na,go,b,-1\nb,go,c,-1\n")
    assert optimal_value(world, 0.5) == pytest.approx(-2)
    assert "line 4: left out" in world.notes[1]


def test_a_log_with_done_may_stop_anywhere():
    world = saved("episode,s,a,s',r,done\n0,a,go,b,0,0\n1,a,go,a,1,1\n")
    assert outcomes(world, "a", "go") == [("a", 1, 1, ENDS)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            HEADER + "1,run,1,1,0\n\n2,repair,1,0.5,0\n2,repair,2,0.6,0\n",
            'world.csv, lines 4-5: the probabilities for state "2", action "repair" sum to 1.1, '
            "not 1",
        ),
        (
            HEADER + "a,go,a,1.2,0\na,go,a,-0.2,1",
            'line 3: the probability for state "a", action "go" is -0.2',
        ),
        (HEADER + "a,go,a,.5,0\na,Go,a,.5,1", '"go" and "Go" are read as different actions'),
        (HEADER + "home,go,hom,1,0", 'line 2: state "hom" has no rows of its own'),
        (HEADER + "home,go,HOME,1,0", 'did you mean "home"?'),
        (HEADER + "a,go,a,1,inf", "line 2: the reward"),
        (HEADER + "a,go,a,1,lots", 'line 2: reward is "lots", not a number'),
        (HEADER + 'a,go,a,1,"1,500"', "could be 1500 or 1.5"),
        ("s;a;to;r\na;go;a;1.500", "could be 1500 or 1.5"),
        (HEADER + "a,go,a,0,5,1", "line 2: 6 fields under a header of 5"),
        (HEADER + '"a\n",go,a,1,0\na,stop,,1,0', "line 4: next_state is empty"),
        (HEADER, "no rows"),
        ("0,0,0,1,0", "no header"),
        ("state,action,reward\na,go,1", "no next_state column"),
        ("s,a,to,reward,cost\na,go,a,1,1", 'both "reward" and "cost"'),
        (MACHINE.replace("true", "maybe"), 'line 4: done is "maybe"'),
        ("s,a,to,r,likelihood\na,go,a,0,0.9\na,go,a,1,0.1", '"likelihood" might be one'),
        ("s,a,to,r,share\na,go,a,0,90\na,go,a,1,10", '"share" might be one'),
        ("s,a,to,r,count\na,go,a,0,7\na,go,a,1,2", '"count" might be one'),
        (b"PK\x03\x04\x14\0\0\0", "is not text"),
    ],
)
def test_refusals_name_the_line_and_the_cause(text, cause):
    assert cause in refusal(saved, text)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": ["sold"]}, 'state "sold", is an ending'),
        ({"goal": ["new"]}, 'state "new", is an ending'),
        ({"goal": ["sould"]}, 'goal: there is no state "sould"; did you mean "sold"?'),
        ({"step_reward": 0}, "step_reward applies only to maps"),
        ({"max_steps": 0}, "max_steps must be at least 1"),
    ],
)
def test_bad_options(options, cause):
    assert cause in refusal(saved, MACHINE, **options)


def test_too_many_pairs_are_refused():
    text = HEADER + "".join(f"{i},{i},0,1,0\n" for i in range(6000))
    assert "states times actions" in refusal(saved, text, kind=LimitExceeded)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"state": []}, "no rows"),
        ({"reward": []}, "transitions.reward has length 0"),
        ({"done": [True, False]}, "transitions.done has length 2"),
        ({"next_state": [1]}, "transitions.next_state holds 1"),
        ({"states": ["a", "a"]}, '"a" twice'),
        ({"start_probability": [0.5]}, "sum to 1"),
    ],
)
def test_malformed_columns(change, cause):
    columns = {"states": ["a"], "actions": ["go"], "state": [0], "action": [0], "next_state": [0]}
    spec = WorldSpec(transitions=Transitions(**columns | {"reward": [0]} | change))
    assert cause in refusal(built, spec)
