"""What the Python client adds: ways to name things, and results that are easy to use."""

import csv
import pickle
import subprocess
import sys
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import tabq
from tabq.display import progress
from tabq.settings import NAMES, SettingOptions
from tabq_engine.settings import SETTINGS

MACHINE = [
    ("new", "run", "new", 0.75, 10),
    ("new", "run", "=worn", 0.25, 10),
    ("=worn", "run", "=worn", 1, 1),
    ("=worn", "réparer", "new", 1, -5),
]


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, tabq; print(*{'numba', 'sqlalchemy', 'matplotlib', 'pandas'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_the_proto_the_client_and_the_server_know_the_same_settings():
    assert set(NAMES) == set(SettingOptions.__annotations__) == set(SETTINGS)


def test_results_outlive_the_client_and_the_process(tmp_path):
    with tabq.connect(database=tmp_path / "lab.db") as client:
        experiment = client.train("tutorial", runs=20, seed=1)
    assert [run.seed for run in experiment.runs] == list(range(1, 21))
    with pytest.raises(tabq.NotPossible, match="closed"):
        client.best_run("tutorial")
    with tabq.connect(database=tmp_path / "lab.db") as client:
        assert client.best_run("tutorial") == experiment.best
        assert (
            client.train(
                "tutorial", seed=experiment.best.seed, **experiment.best.settings
            ).best.steps
            == experiment.best.steps
        )


def test_waiting_later(client):
    queued = client.train("tutorial", runs=3, wait=False)
    assert len(queued.runs) == 3
    assert [report.status for report in client.watch(queued)][-1] == "succeeded"
    assert client.wait(queued).best.total_reward == 7


def test_a_path_means_the_file_as_it_is_now(client, tmp_path):
    path = tmp_path / "garden.txt"
    path.write_text("S...\n.#.G")
    run = client.train(path).best
    assert client.best_run(path) == client.best_run(str(path)) == client.best_run("garden") == run
    path.write_text("S...\n#..G")
    with pytest.raises(tabq.NotFound, match='"garden"'):
        client.best_run(path)
    assert run.world in client.train(path).notes[0]
    assert client.best_run(run.world) == run != client.best_run("garden")


@pytest.mark.parametrize("name", ["corridor-v2", "week 1/corridor"])
def test_a_stored_name_may_look_like_a_gymnasium_id_or_a_path(client, name):
    client.create_world(tabq.Grid("S.....G"), name=name)
    assert client.train(name).best.total_reward == client.best_run(name).total_reward == 5
    with pytest.raises(tabq.NotFound, match="Taxi-v4"):
        client.train("Taxi-v3")


def test_a_policy_speaks_the_users_terms(client):
    policy = client.solve(tabq.Transitions(MACHINE)).policy
    assert (policy("new"), policy("=worn"), policy.tolist()) == ("run", "réparer", [0, 1])
    assert pickle.loads(pickle.dumps(policy))("=worn") == "réparer"
    assert type(policy + 1) is np.ndarray
    with pytest.raises(tabq.NotFound):
        policy("broken")
    grid = client.solve("tutorial").policy
    assert (grid((2, 1)), grid(np.int64(7)), grid((2, 2))) == ("RIGHT", "RIGHT", None)


def test_an_estimated_world_is_marked_wherever_its_scores_show(client):
    world = client.create_world("Blackjack-v1", samples=5000)
    experiment = client.train(world, steps=[1000, 50_000])
    run = experiment.best
    shown = (
        world,
        experiment,
        run,
        experiment.runs,
        client.evaluate(run),
        client.solve(world),
        client.get_summary(experiment),
    )
    assert all("estimated" in repr(result) for result in shown)
    policy = client.solve(world).policy
    assert policy((20, 10, 0)) == 0
    assert policy(gymnasium.make("Blackjack-v1").reset(seed=0)[0]) in (0, 1)


@pytest.mark.parametrize("suffix", ["csv", "npy"])
def test_a_saved_table_can_be_scored_and_trained_on(client, tmp_path, suffix):
    world, path = client.create_world(tabq.Transitions(MACHINE)), tmp_path / f"q.{suffix}"
    run = client.train(world, steps=5000).best
    table = client.get_q_table(run)
    table.save(path)
    assert client.evaluate(world=world, q_table=path) == client.evaluate(run)
    again = client.train(world, from_table=path, steps=1).best
    assert (client.get_q_table(again, episode=0).values == table.values).all()


def test_policies_from_elsewhere(client, tmp_path):
    world, path = client.create_world(tabq.Transitions(MACHINE)), tmp_path / "policy.csv"
    path.write_text("Week 3\r\nState;Action\r\n\r\nnew;run\r\n=worn; run\r\n", encoding="utf-8-sig")
    forms = path, {"new": "run", "=worn": "run"}, [0, 0], np.zeros(2, int)
    assert {
        round(client.evaluate(world=world, policy=form, discount=0.5).value, 9) for form in forms
    } == {16.4}
    with pytest.raises(tabq.InvalidInput, match='"new", but "réparer" is illegal there'):
        client.evaluate(world=world, policy=[1, 0])
    path.write_text("state,policy\nnew,run\nwron,run\n")
    with pytest.raises(tabq.InvalidInput, match='line 3: state "wron"'):
        client.evaluate(world=world, policy=path)
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(tabq.InvalidInput, match="array of numbers"):
        client.evaluate(world=world, q_table=tmp_path / "objects.npy")


def test_a_table_as_a_spreadsheet_saves_it(client, tmp_path):
    world, path = client.create_world(tabq.Transitions(MACHINE)), tmp_path / "q.csv"
    lines = "Source;me", "State;RUN;Réparer;Policy", "'=worn;0,5;1.234,5;run", "new;2;;run"
    path.write_bytes("\r\n".join(lines).encode("cp1252"))
    run = client.train(world, from_table=path, steps=1).best
    assert client.get_q_table(run, episode=0).values.tolist() == [[2, -np.inf], [0.5, 1234.5]]


def test_exports_keep_labels_as_text(client, tmp_path):
    experiment = client.train(tabq.Transitions(MACHINE), runs=2, steps=[10, 5000])
    client.get_q_table(experiment.best).save(tmp_path / "q.csv")
    rows = list(csv.reader((tmp_path / "q.csv").read_text("utf-8-sig").splitlines()))
    assert [(row[0], row[2] == "", row[3]) for row in rows[1:]] == [
        ("new", True, "run"),
        ("'=worn", False, "réparer"),
    ]
    frame = experiment.runs.to_dataframe()
    assert frame[["seed", "budget_steps"]].to_numpy().tolist() == [
        [0, 10],
        [1, 10],
        [0, 5000],
        [1, 5000],
    ]
    assert client.get_q_table(experiment.best).to_dataframe().loc["=worn", "policy"] == "réparer"
    assert len(client.get_summary(experiment).to_dataframe()) == 2


def test_a_label_cannot_drive_the_terminal(client):
    solution = client.solve(tabq.Transitions([("\x1b[2Ja", "go\n", "\x1b[2Ja", 1, 1)]))
    assert "\x1b" not in repr(solution) + repr(solution.q_table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"epsilom": 0.1}, 'did you mean "epsilon"'),
        ({"epsilon": "high"}, "epsilon can't be 'high'"),
        ({"episodes": 1.5}, "episodes can't be 1.5"),
        ({"runs": "many"}, "runs can't be 'many'"),
        ({"seed": 2**70}, "seed can't be"),
        ({"initial_q": np.zeros((9, 4))}, "use from_table"),
        ({"from_run": "best"}, "a run is a Run or its number"),
    ],
)
def test_a_wrong_argument_is_named(client, arguments, message):
    with pytest.raises(tabq.InvalidInput, match=message):
        client.train("tutorial", **arguments)


def test_a_table_is_matched_to_a_world_by_its_labels(client):
    table = client.solve(tabq.Transitions(MACHINE)).q_table
    reordered = client.create_world(tabq.Transitions(MACHINE[::-1]), start="new")
    assert reordered.actions == table.actions[::-1]
    for form in (table, table.to_dataframe()):
        assert client.evaluate(world=reordered, q_table=form).gap == 0
    with pytest.raises(tabq.InvalidInput, match="states aren't this world's"):
        client.evaluate(world="FrozenLake-v1", q_table=client.solve("frozenlake").q_table)


def test_options_with_no_world_to_apply_to_are_refused(client):
    run = client.train("tutorial").best
    with pytest.raises(tabq.InvalidInput, match="dicsount"):
        client.evaluate(run, dicsount=0.1)
    with pytest.raises(tabq.InvalidInput, match="slip"):
        client.train(from_run=run, world_options={"slip": 0.5})


def test_long_work_shows_a_progress_bar_on_a_terminal(client, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    client.train("tutorial", runs=3000, fetch_runs=False)
    assert "Training" in capsys.readouterr().err
    client.train("tutorial", runs=3000, fetch_runs=False, progress=False)
    assert capsys.readouterr().err == ""


def test_the_settings_are_described(client):
    settings = client.list_settings()
    assert list(settings) == NAMES
    assert settings["epsilon"].accepts == "a number from 0 to 1"
    assert settings["until_optimal"].is_flag and settings["discount"].applies is None
    assert settings["exploration"].choices == ["epsilon_greedy", "softmax", "ucb"]
    traced = tabq.Condition(settings=["algorithm"], choices=["q_lambda", "sarsa_lambda"])
    assert settings["trace_decay"].applies == traced


def test_states_are_given_by_index_as_well_as_by_label(client):
    run = client.train("tutorial", seed=1).best
    table = client.get_q_table(run)
    final, untrained = client.evaluate(run), client.evaluate(run, 0)
    assert final.path_indices == [table.row_of(state) for state in final.path]
    assert untrained.loop_indices == [table.row_of(state) for state in untrained.loop] != []
    for update in client.explain(run).updates:
        assert update.state_index == table.row_of(update.state)
        assert update.next_state_index == table.row_of(update.next_state)


def test_the_discount_of_a_discrete_dp_is_its_default(client):
    arrays = {"Q": np.ones((1, 2, 1)), "R": np.array([[1.0, 2.0]])}
    ddp = SimpleNamespace(**arrays, s_indices=None, a_indices=None, beta=0.5)
    assert (
        client.solve(ddp).value == client.evaluate(world=ddp, policy=[1]).value == pytest.approx(4)
    )
    assert client.solve(ddp, 0.75).value == pytest.approx(8)
    assert client.get_plan(world=ddp).settings["discount"] == [0.5]
    assert "give discount=0.5" in client.create_world(ddp).notes[-1]


def test_runs_are_found_by_their_bins_and_a_preset_by_its_gymnasium_id(client):
    experiment = client.train("cartpole", bins=[3, (3, 3, 4, 4)], steps=100)
    for run in experiment.runs:
        found = client.list_runs(experiment=experiment, bins=run.settings["bins"])
        assert [one.id for one in found] == [run.id]
    assert client._call("GetWorld", world="CartPole-v1").names == client.get_world("cartpole").names


def test_a_sweep_stops_at_the_value_error_that_it_is_given(client):
    loose, tight = client.train("frozenlake", max_value_error=[0.5, 0.02]).runs
    assert loose.stop_reason == tight.stop_reason == "optimal"
    assert loose.steps < tight.steps and tight.value_error <= 0.02
