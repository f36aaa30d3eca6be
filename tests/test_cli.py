import json
import shlex
import subprocess

import pytest

from servers import TABQ
from tabq.cli import run


@pytest.fixture
def tabq(tmp_path, monkeypatch, capsys):
    """Run a command line, and get what it printed: the error, if it is expected to fail."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TABQ_DATABASE", "lab.db")

    def command(line, fails=False):
        status, printed = run(shlex.split(line)), capsys.readouterr()
        assert bool(status) == fails, printed.err
        return printed.err if fails else printed.out

    return command


def test_the_main_job_and_the_same_winner_from_a_new_process(tabq):
    printed = tabq("train tutorial --runs 20")
    for part in ("state       UP", "↓ ↓ #\n→ → G", "Path: (0,0) → (1,0)", "Run 1: total reward 7,"):
        assert part in printed
    later = subprocess.run(
        [*TABQ, "best", "tutorial"], capture_output=True, encoding="utf-8", check=True
    )
    assert "Run 1: total reward 7," in later.stdout
    assert later.stderr == ""


def test_every_result_is_there_as_text_and_as_json(tabq):
    for line, words, pick, expected in [
        (
            "train tutorial --epsilon 0,.2 --runs 2 --name a --label k=v",
            "95% interval",
            lambda r: r["run_count"],
            4,
        ),
        ("wait a", "4 of 4 runs", lambda r: r["best"]["total_reward"], 7),
        ("summary 1", "can't be told apart", lambda r: r["swept"], ["epsilon"]),
        ("experiments --label k=v", "k=v", len, 2),
        ("best tutorial", "Optimal from the start", lambda r: r["id"], 1),
        ("runs tutorial --epsilon 0", "succeeded", lambda r: [x["seed"] for x in r], [0, 1, 0, 1]),
        ("qtable 1", "(2,1)", lambda r: (r["states"][7], r["policy"][7]), ([2, 1], 2)),
        ("snapshots 1", "100", lambda r: [x["episode"] for x in r], [0, 100]),
        ("evaluate 1", "total reward 7", lambda r: r["path"][-1], [2, 2]),
        ("explain 1 --episode 2", " + 0.2 × (", lambda r: r["updates"][0]["step"], 1),
        (
            "solve tutorial --discount 1",
            "Optimal value 7",
            lambda r: r["q_table"]["values"][7][2],
            10,
        ),
        (
            "create-world cliff --slip 0.1 --world-name icy",
            "4x12 grid",
            lambda r: r["deterministic"],
            False,
        ),
        ("worlds", "icy", lambda r: [x["name"] for x in r], ["icy", "tutorial"]),
        ("presets", "Sutton", lambda r: "cliff" in r, True),
        ("cancel 1", "4 of 4 runs", lambda r: r["status"], "succeeded"),
    ]:
        assert words in tabq(line)
        assert pick(json.loads(tabq(f"{line} --json"))) == expected
    tabq("delete-experiment 1")
    tabq("delete-world tutorial --force")
    assert tabq("runs") == "No runs.\n"


def test_a_world_from_a_file_with_options(tabq, tmp_path):
    (tmp_path / "pond.txt").write_text(".~.\n...\n")
    options = "--start 0,0 --goal 0,2 --legend '~=open:-5'"
    assert "total reward 7," in tabq(f"train pond.txt {options} --until-optimal")
    assert tabq(f"best pond.txt {options}") == tabq("best pond")
    tabq("qtable 1 -o q.csv")
    assert "Optimal" in tabq("evaluate --world pond --q-table q.csv")
    assert "Saved 1 run" in tabq("runs -o runs.csv")
    assert "total reward 7," in tabq("train --from-run 1 --episodes 1e2")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train tutorial --learning-rate 2", "learning_rate must be a number from 0 to 1, not 2"),
        (
            "train tutorial --learning-rate nan",
            "learning_rate must be a number from 0 to 1, not nan",
        ),
        ("train tutorial --epsilon low", "'--epsilon': 'low' isn't a number"),
        ("train tutorial --epsilom 1", "--epsilon"),
        ("train nowhere", 'there is no world "nowhere"'),
        ("train missing.csv", 'there is no file "missing.csv"'),
        ("train startless.txt", "no start"),
        ("train", "world is missing"),
        ("best tutorial", "train it first"),
        ("qtable x", "a run is a Run or its number"),
        ("solve tutorial -o no/such/folder.csv", "can't write"),
    ],
)
def test_bad_input_gets_one_line_and_stores_nothing(tabq, tmp_path, line, message):
    (tmp_path / "startless.txt").write_text("..G")
    [printed] = tabq(line, fails=True).splitlines()
    assert message in printed
    assert tabq("worlds --json") == "[]\n"


def test_acting_and_reading_a_world_back(tabq):
    tabq("train tutorial --runs 20")
    assert "takes DOWN in (0,0)" in tabq("action tutorial 0,0")
    assert json.loads(tabq("action 1 2,1 --json"))["action"] == "RIGHT"
    assert "has no state" in tabq("action 1 -1,0", fails=True)
    assert "goal" in tabq("world tutorial")
    tabq("world tutorial -o copy.csv")
    assert 'stored already, as "tutorial"' in tabq("create-world copy.csv")
    assert "copy, tutorial" in tabq("worlds")


def test_a_command_that_only_reads_creates_no_database(tabq, tmp_path):
    assert "No runs" in tabq("runs")
    assert "Optimal" in tabq("solve tutorial")
    assert "no tabq database at" in tabq("best tutorial --database new/lab.db", fails=True)
    assert "no tabq database at" in tabq("backup copy.db --database new/lab.db", fails=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "location",
    [
        "host=db dbname=lab password=secret",
        "Server=db;Password=secret",
        "postgresql:/me:secret@db/lab",
        "me:secret@db/lab",
        "db:5432/lab",
    ],
)
def test_a_connection_string_is_no_name_for_a_file(tabq, tmp_path, location):
    message = tabq(f"train tutorial --database '{location}'", fails=True)
    assert "postgresql://USER" in message and "secret" not in message
    assert not list(tmp_path.iterdir())


def test_curves_are_plotted(tabq, tmp_path):
    tabq("train tutorial --runs 3 --snapshot-every 20")
    assert tabq("plot curves 1 --measure score --smooth 2 -o curves.svg") == "Saved curves.svg.\n"
    assert "greedy policy" in (tmp_path / "curves.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("word", "option"),
    [("--alpha", "--learning-rate"), ("--gamma", "--discount"), ("--epsilon-min", "--final-eps")],
)
def test_a_books_word_for_a_setting_leads_to_its_option(tabq, word, option):
    assert option in tabq(f"train tutorial {word} 0.5", fails=True)


@pytest.mark.parametrize("world", ["tutorial", "cartpole", "log.csv"])
def test_every_kind_of_world_has_json_for_every_command(tabq, tmp_path, world):
    steps = "".join(f"{n},a,{n % 2},b,{n % 3},0\n{n},b,0,c,1,1\n" for n in range(40))
    (tmp_path / "log.csv").write_text(f"episode,state,action,next_state,reward,done\n{steps}")
    state = {"tutorial": "0,0", "cartpole": "0,0,0,0", "log.csv": "a"}[world]
    for line in [
        f"create-world {world} --world-name it",
        "train it --episodes 5 --runs 2 --epsilon .1,.2",
        *(f"{command} it" for command in ("world", "best", "runs", "experiments")),
        *(f"{command} 1" for command in ("wait", "summary", "qtable", "snapshots", "cancel")),
        *(f"{command} 1" for command in ("evaluate", "explain")),
        f"action 1 {state}",
        "differences 1 2",
        "worlds",
    ]:
        assert json.loads(tabq(f"{line} --json")), line
    assert tabq("delete-experiment 1 --json") == tabq("delete-world it --json") == "{}\n"


def test_a_solvers_history_is_there_as_json(tabq):
    history = json.loads(tabq("solve tutorial --method value_iteration --json"))["history"]
    assert history[-1].keys() == {"residual", "changed_actions", "start_value"}


def test_a_simulator_of_ones_own_cannot_be_left_to_train(tabq):
    assert "leave out --no-wait" in tabq("train MountainCarContinuous-v0 --no-wait", fails=True)
    assert tabq("experiments --json") == "[]\n"


def test_a_script_can_tell_that_an_experiment_was_cancelled(tabq):
    queued = tabq("train frozenlake --steps 100000000000 --no-wait")
    assert "it trains only while tabq wait or tabq serve is running" in queued
    assert "cancelled" in tabq("cancel 1")
    tabq("wait 1", fails=True)
    assert "frozenlake" in tabq("experiments")
