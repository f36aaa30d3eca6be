"""One suite, over gRPC and REST, on SQLite and PostgreSQL."""

import itertools
import uuid

import pytest

from mdps import open_grid

_step_limits = itertools.count(1001)


@pytest.fixture
def world(call):
    """A world that no other test has trained on."""
    spec = {"preset": "tutorial-near", "max_steps": next(_step_limits), "name": f"w{uuid.uuid4()}"}
    return call("CreateWorld", spec=spec)["name"]


def all_pages(call, method, items, **request):
    page = call(method, **request)
    found = page[items]
    while page["next_page_token"]:
        page = call(method, **request, page_token=page["next_page_token"])
        found += page[items]
    return found


def test_the_main_job(call, world):
    queued = call("Train", world=world, runs=20, seed=1)
    assert (queued["status"], queued["run_count"]) == ("running", 20)
    assert call("ListRuns", experiment=str(queued["id"]))["total_size"] == 20
    ended = call("WatchExperiment", experiment=str(queued["id"]))[-1]
    assert (ended["status"], ended["succeeded_count"], ended["progress"]) == ("succeeded", 20, 1)

    best = call("GetBestRun", world=world)
    assert best == ended["best"] == call("GetRun", run=best["id"])
    assert (best["total_reward"], best["success_rate"], best["mean_steps"]) == (9, 1, 2)
    assert call("Evaluate", run=best["id"])["path"] == ["(0,0)", "(1,0)", "(2,0)"]
    table = call("GetQTable", run=best["id"])
    assert (table["states"][3], table["actions"][table["policy"][3]]) == ("(1,0)", "DOWN")
    assert (table["values"][6], table["policy"][6]) == ([0, 0, 0, 0], -1)
    curve = call("GetCurve", run=best["id"])
    assert (curve["episodes"], sum(curve["steps"])) == (list(range(1, 101)), best["steps"])
    assert sum(curve["rewards"]) / 100 == pytest.approx(best["training_reward"])


def test_a_world_is_its_content_and_a_name_moves(call):
    name, limit = f"maze {uuid.uuid4()}", next(_step_limits)
    first, again, other = (
        call("CreateWorld", spec={"grid": grid, "name": name, "max_steps": limit})
        for grid in ("S.G", " s . g \r\n", "S..G")
    )
    assert first["id"] == again["id"] != other["id"]
    assert (first["notes"], again["notes"]) == ([], [])
    assert first["id"] in other["notes"][0]
    assert call("GetWorld", world=name)["grid"] == ["S..G"]
    assert call("GetWorld", world=first["id"])["name"] == ""
    listed = [world["id"] for world in all_pages(call, "ListWorlds", "worlds", page_size=1)]
    assert listed[:2] == [other["id"], first["id"]]
    assert len(listed) == len(set(listed))


def test_a_presets_name_means_the_preset_alone(call):
    assert call("CreateWorld", spec={"preset": "tutorial", "slip": 0.1})["name"] != "tutorial"
    assert call("GetWorld", world="tutorial")["deterministic"]
    assert "tutorial" in [preset["name"] for preset in call("ListPresets")["presets"]]
    with pytest.raises(call.Refused, match=r"INVALID_ARGUMENT.*kept for presets"):
        call("CreateWorld", spec={"grid": "SG", "name": "tutorial"})


def test_zeros_are_kept(call, world):
    zeros = {"epsilon": 0, "discount": 0, "learning_rate": 0, "initial_q": 0}
    run = call.train(world=world, settings=zeros | {"episodes": 1}, seed=0)["best"]
    assert run["settings"].items() >= zeros.items()
    assert (run["seed"], run["success_rate"]) == (0, 0)
    assert call("GetQTable", run=run["id"], episode=0)["policy"][0] == 0


def test_runs_are_filtered_ordered_and_paged(call, world):
    sweep = {"episodes": [1, 10], "initial_q": ["random", 1]}
    experiment = call.train(world=world, runs=9, sweep=sweep)
    call.train(world=world)

    def ids(**request):
        return [
            run["id"]
            for run in all_pages(call, "ListRuns", "runs", world=world, page_size=5, **request)
        ]

    runs = call("ListRuns", world=world, order_by="oldest")["runs"]
    ranked = sorted(
        runs, key=lambda r: (-r["total_reward"], -r["success_rate"], r["mean_steps"], r["id"])
    )
    assert len({run["total_reward"] for run in runs}) > 2
    assert ids() == ids(order_by="worst")[::-1] == [run["id"] for run in ranked]
    assert ids(order_by="oldest") == ids(order_by="newest")[::-1] == sorted(ids())
    assert call("GetBestRun", world=world) == ranked[0]
    assert len(ids(experiment=str(experiment["id"]))) == 36
    assert len(ids(settings={"episodes": 1})) == 18
    assert len(ids(settings={"episodes": 10, "initial_q": 1})) == 9
    assert len(ids(settings={"initial_q": "random", "learning_rate": 0.2})) == 19
    assert (len(ids(status="succeeded")), ids(status="queued")) == (37, [])


def test_snapshots_are_listed_fetched_and_scored(call, world):
    run = call.train(world=world, settings={"episodes": 25, "snapshot_every": 10})["best"]
    snapshots = all_pages(call, "ListSnapshots", "snapshots", run=run["id"], page_size=3)
    assert [snapshot["episode"] for snapshot in snapshots] == [0, 10, 20, 25]
    for snapshot in snapshots:
        score = call("Evaluate", run=run["id"], episode=snapshot["episode"])
        assert score["total_reward"] == snapshot["total_reward"]
    shorter = call.train(world=world, settings={"episodes": 10})["best"]
    final = call("GetQTable", run=shorter["id"])
    assert final.pop("value_error") == shorter["value_error"]
    assert call("GetQTable", run=run["id"], episode=10) == final | {"run": run["id"]}
    with pytest.raises(call.Refused, match=r"NOT_FOUND.*the next is at 20"):
        call("GetQTable", run=run["id"], episode=11)


def test_a_request_sent_twice_trains_once(call, world):
    request = {"world": world, "runs": 3, "request_id": str(uuid.uuid4())}
    assert call("Train", **request)["id"] == call("Train", **request)["id"]
    assert call("ListRuns", world=world)["total_size"] == 3


def test_experiments_are_found_by_name_and_labels(call, world):
    name, labels = f"trial/{uuid.uuid4()}", {"course": "rl", "week": "3'; --"}
    first, second = (
        call.train(world=world, name=name, labels=given) for given in (labels, {"course": "rl"})
    )
    assert call("GetExperiment", experiment=name) == second

    def ids(**request):
        return [
            one["id"]
            for one in all_pages(call, "ListExperiments", "experiments", page_size=1, **request)
        ]

    assert (
        ids(name=name) == ids(world=world, labels={"course": "rl"}) == [second["id"], first["id"]]
    )
    assert ids(world=world, labels=labels) == [first["id"]]
    assert first["labels"] == labels


def test_cancelling_keeps_what_has_ended_and_deleting_removes_it(call, world):
    kept = call.train(world=world)
    endless = str(call("Train", world=world, runs=5, settings={"steps": 10**13})["id"])
    cancelled = call("CancelExperiment", experiment=endless)
    assert (
        cancelled["status"]
        == call("WatchExperiment", experiment=endless)[-1]["status"]
        == "cancelled"
    )
    run, *others = call("ListRuns", experiment=endless, status="cancelled")["runs"]
    assert len(others) == 4
    with pytest.raises(call.Refused, match=r"FAILED_PRECONDITION.*cancelled"):
        call("GetQTable", run=run["id"])
    assert call("CancelExperiment", experiment=str(kept["id"])) == kept

    call("DeleteExperiment", experiment=endless)
    assert call("ListRuns", world=world)["runs"] == [kept["best"]]
    with pytest.raises(call.Refused, match=r"FAILED_PRECONDITION.*use force"):
        call("DeleteWorld", world=world)
    call("DeleteWorld", world=world, force=True)
    with pytest.raises(call.Refused, match="NOT_FOUND"):
        call("GetRun", run=kept["best"]["id"])


def test_a_table_over_four_mebibytes_arrives(call):
    run = call.train(spec={"grid": open_grid(400, 400).text}, settings={"steps": 10})["best"]
    table = call("GetQTable", run=run["id"])
    assert len(table["values"]) == len(table["states"]) == len(table["policy"]) == 160_000
    assert (table["states"][-1], len(table["grid"])) == ("(399,399)", 400)


def test_solving_and_scoring_a_policy_from_elsewhere(call, world):
    solution = call("Solve", world=world)
    assert (solution["value"], solution["evaluation"]["optimal"]) == (pytest.approx(8), True)
    assert call("GetRewardBound", world=world) == {"total_reward": 9}
    assert call("Evaluate", world=world, q_table=solution["q_table"]["values"])["gap"] == 0
    detour = {"(0,0)": "RIGHT", "(0,1)": "DOWN", "(1,1)": "DOWN", "(2,1)": "LEFT"}
    marked = call("Evaluate", world=world, policy=detour, find_mistakes=True)
    assert (marked["total_reward"], marked["optimal"]) == (7, False)
    assert marked["gap"] == pytest.approx(8 - 4.58)
    assert 0 in marked["mistakes"]
    assert 4 not in marked["mistakes"]


def test_a_sweep_is_summarised_and_a_run_explained(call, world):
    experiment = call.train(
        world=world, runs=40, settings={"snapshot_every": 1}, sweep={"episodes": [1, 50]}
    )
    summary = call("GetSummary", experiment=str(experiment["id"]))
    assert [row["settings"]["episodes"] for row in summary["rows"]] == [50, 1]
    assert summary["rows"][0]["score_curve"]["mean"][-1] == pytest.approx(
        summary["rows"][0]["mean"]
    )
    assert summary["verdict"].startswith("Row 1 earns more")
    explained = call("Explain", run=experiment["best"]["id"])
    assert (explained["updates"][0]["state"], explained["updates"][-1]["done"]) == ("(0,0)", True)


BAD_TRAINING = [
    (
        {"settings": {"learning_rate": 2}},
        "INVALID_ARGUMENT: learning_rate must be a number from 0 to 1, not 2",
    ),
    ({"settings": {"learning_rate": "NaN"}}, "INVALID_ARGUMENT: learning_rate must .* not nan"),
    ({"settings": {"algorithm": "q"}}, "INVALID_ARGUMENT: algorithm must be one of q_learning, "),
    ({"settings": {"episodes": 0}}, "INVALID_ARGUMENT: episodes must be a whole number from 1"),
    (
        {"settings": {"initial_q": "zero"}},
        'INVALID_ARGUMENT: initial_q must be a finite number or "random"',
    ),
    (
        {"settings": {"trace_decay": 0.5}},
        "INVALID_ARGUMENT: trace_decay applies only where algorithm is q_lambda",
    ),
    (
        {"settings": {"epsilon_decay": "exponential", "final_epsilon": 0}},
        "INVALID_ARGUMENT: an exponential",
    ),
    ({"sweep": {"epsilom": [0]}}, 'INVALID_ARGUMENT: there is no setting .*did you mean "epsilon"'),
    ({"sweep": {"epsilon": []}}, "INVALID_ARGUMENT: give epsilon once"),
    ({"sweep": {"episodes": [1.5]}}, "INVALID_ARGUMENT: episodes must be a whole number"),
    (
        {"sweep": {"episodes": list(range(1, 200)), "steps": list(range(1, 200))}},
        "RESOURCE_EXHAUSTED.*settings in a sweep",
    ),
    ({"runs": 0}, "INVALID_ARGUMENT: runs must be from 1"),
    ({"runs": 10**7}, "RESOURCE_EXHAUSTED.*runs in a call"),
    ({"seed": -1}, "INVALID_ARGUMENT: seed must be from 0"),
    ({"name": "12"}, "INVALID_ARGUMENT: name can't be a number"),
    ({"name": "a\0b"}, "INVALID_ARGUMENT: name must be one line"),
    ({"from_table": [[1, 2]]}, "INVALID_ARGUMENT: the Q-table must have .* 7 by 4, not 1 by 2"),
    ({"from_run": 10**9}, "NOT_FOUND: there is no run 1000000000"),
    ({"spec": {"grid": "..G"}}, "INVALID_ARGUMENT.*no start"),
    (
        {"spec": None, "world": "tutoral"},
        'NOT_FOUND: there is no world "tutoral"; did you mean "tutorial"',
    ),
]


@pytest.mark.parametrize(("request_", "message"), BAD_TRAINING)
def test_bad_input_is_named_and_nothing_is_stored(call, request_, message):
    def stored():
        return call("ListWorlds", page_size=1), call("ListRuns", order_by="newest", page_size=1)

    before = stored()
    with pytest.raises(call.Refused, match=message):
        call("Train", **{"spec": {"grid": "S.#...G"}} | request_)
    assert stored() == before


@pytest.mark.parametrize(
    ("method", "request_", "message"),
    [
        ("ListRuns", {"page_token": "x"}, "INVALID_ARGUMENT: page_token"),
        ("ListRuns", {"order_by": "luck"}, "INVALID_ARGUMENT: order_by must be one of best"),
        ("GetBestRun", {"world": "forest"}, "NOT_FOUND: nothing has been trained on forest"),
        ("GetExperiment", {"experiment": "9" * 30}, "NOT_FOUND: there is no experiment"),
        ("Solve", {"world": "forest", "discount": 1}, "FAILED_PRECONDITION.*unbounded"),
        ("Solve", {"world": "forest", "tolerance": 0}, "INVALID_ARGUMENT: tolerance"),
        (
            "Evaluate",
            {"world": "tutorial", "policy": {"(0,0)": "DOWN"}},
            r'INVALID.*"\(1,0\)", but has no action',
        ),
    ],
)
def test_other_refusals(call, method, request_, message):
    with pytest.raises(call.Refused, match=message):
        call(method, **request_)
