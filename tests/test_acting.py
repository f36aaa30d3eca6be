"""A policy put to work: asked on the server, saved as JSON, or shaped as an array."""

import io
import json
import re
from pathlib import Path

import gymnasium
import httpx
import numpy as np
import pandas as pd
import pytest

import tabq
from simulators.examples import LeapWithInfo

MIXED = tabq.Transitions(
    [
        (0, "go", 1, 1, -1),
        (1, "go", 2, 1, -1),
        (1, "fall", "pit", 1, -9, True),
        (2, "go", 2, 1, 5, True),
    ]
)


@pytest.fixture(scope="module")
def follow():
    """The function in the manual that follows a saved policy."""
    page = (Path(__file__).parent.parent / "docs/policies.md").read_text("utf-8")
    names = {}
    exec(re.search(r"```python\n(import json\n.*?)```", page, re.S)[1], names)
    return names["act"]


def saved(table, tmp_path):
    table.save(tmp_path / "policy.json")
    return json.loads((tmp_path / "policy.json").read_bytes())


def test_every_way_to_act_agrees_on_a_grid(client, tmp_path, follow):
    run = client.train("cliff").best
    table = client.get_q_table(run)
    document = saved(table, tmp_path)
    assert (document["run"], document["score"]["total_reward"]) == (run.id, run.total_reward)
    for state in table.states:
        answer = client.get_action(run, state)
        assert answer.action == table.policy(state) == follow(document, "({},{})".format(*state))
        assert (answer.state, answer.values) == (state, table.shaped()[state].tolist())
    assert client.get_action(run, (3, 0), legal=["LEFT"]).action == "LEFT"
    with pytest.raises(tabq.NotFound, match="has no state"):
        client.get_action(run, (0, 12))


@pytest.mark.parametrize("world", ["MountainCar-v0", "Pendulum-v1"])
def test_every_way_to_act_agrees_on_raw_observations(client, tmp_path, follow, world):
    run = client.train(world, steps=20_000, bins=6).best
    table, env = client.get_q_table(run), gymnasium.make(world)
    document, (observation, _) = saved(table, tmp_path), env.reset(seed=0)
    assert table.shaped().shape == (6, 6, len(table.actions))
    for _ in range(40):
        answer = client.get_action(run, observation)
        assert repr(answer.action) == repr(table.policy(observation))
        assert np.allclose(follow(document, observation.tolist()), answer.action)
        assert answer.values == table.shaped()[answer.state].tolist()
        observation, *_ = env.step(answer.action)
    with pytest.raises(tabq.InvalidInput, match="numbers, not 1"):
        client.get_action(run, 0.5)


def test_states_that_are_listed_as_they_are_met(client, tmp_path, follow):
    run = client.train(LeapWithInfo(), steps=2000).best
    document = saved(client.get_q_table(run), tmp_path)
    assert [client.get_action(run, cell).action for cell in (0, 1)] == [0, 1]
    assert [follow(document, [cell]) for cell in (0, 1, 99)] == [0, 1, None]
    assert client.get_action(run, 0).values[1] == -np.inf
    unmet = client.get_action(run, 99, legal=[1])
    assert (unmet.action, unmet.values, unmet.state) == (1, [], None)


def test_a_horizon_needs_the_step(client):
    run = client.train(client.create_world(MIXED, horizon=3), steps=1000).best
    assert client.get_action(run, 1, step=1).action == "go"
    with pytest.raises(tabq.NotFound, match="give the step too"):
        client.get_action(run, 1)


def test_a_worlds_best_run_answers_until_it_is_beaten_or_deleted(client):
    world = client.create_world(tabq.Grid("G.S"), name="leftward")
    poor = client.train(world, from_table=np.tile([0, 0, 9, 0], (3, 1)), steps=1)
    assert client.get_action("leftward", (0, 1)).action == "RIGHT"
    good = client.train(world)
    assert client.get_action(world, (0, 1)).action == "LEFT"
    client.delete_experiment(good)
    assert client.get_action(world, (0, 1)).run == poor.best.id
    with pytest.raises(tabq.NotFound, match="no run"):
        client.get_action(good.best, (0, 1))


def test_a_worlds_labels_have_one_type_in_every_call(client):
    world = client.create_world(MIXED)
    run = client.train(world, steps=1000).best
    first = {
        world.starts[0],
        client.get_q_table(run).states[0],
        client.evaluate(run).path[0],
        client.solve(world).path[0],
        client.explain(run, limit=1).updates[0].state,
        client.get_action(run, 0).state,
        client.list_states(world, limit=1)[0].label,
        client.list_transitions(world, limit=1)[0].state,
    }
    assert first == {"0"}


def test_states_that_are_tuples_index_an_array(client):
    table = client.solve("blackjack").q_table
    assert (table.shaped()[20, 10, 0] == table.values[table.row_of((20, 10, 0))]).all()
    with pytest.raises(tabq.NotPossible, match="whole numbers"):
        client.solve(MIXED).q_table.shaped()


def test_over_rest(server):
    with tabq.connect(server.address) as client:
        world = client.create_world(MIXED, name="mixed/labels")
        run = client.train(world, steps=1000).best
    with httpx.Client(base_url=f"{server.url}/v1", trust_env=False) as http:
        by_run = http.get(f"/runs/{run.id}/action?state=0").json()
        assert http.get("/worlds/mixed/labels/action?state=0").json() == by_run
        assert (by_run["action"], by_run["values"][1]) == ("go", None)
        assert "state is missing" in http.get(f"/runs/{run.id}/action").text
        file = http.get(f"/worlds/{world.id}/transitions", headers={"Accept": "text/csv"}).content
        assert http.post("/worlds:upload", content=file).json()["id"] == world.id


def test_a_models_policy_keeps_to_the_legal_actions_as_the_server_does(client):
    run = client.train("tutorial").best
    table = client.get_q_table(run)
    for state in table.states:
        for banned in table.actions:
            legal = [action for action in table.actions if action != banned]
            mask = [action != banned for action in table.actions]
            expected = client.get_action(run, state, legal=legal).action
            assert table.policy(state, legal) == table.policy(state, action_mask=mask) == expected
    assert table.policy((0, 0), legal=[]) is None
    with pytest.raises(tabq.InvalidInput, match="isn't among the actions"):
        table.policy((0, 0), legal=["JUMP"])


def test_fractions_and_truth_values_are_found_however_they_were_written(client):
    steps = pd.DataFrame(
        [
            ("new", vip, price, 10 * price if vip else -price)
            for vip in (True, False)
            for price in (0.0, 0.2)
        ]
        * 9,
        columns=["segment", "vip", "action", "reward"],
    )
    log = steps.assign(episode=range(len(steps))).to_csv(index=False)
    world = client.create_world(
        pd.read_csv(io.StringIO(log), dtype=str), columns={"state": ["segment", "vip"]}
    )
    table = client.solve(world).q_table
    assert table.policy(("new", True)) == "0.2"
    assert table.policy(("new", True), legal=[0.0]) == "0.0"
    scored = client.evaluate(world=world, policy={("new", True): 0.2, ("new", False): 0.0})
    assert scored.total_reward == pytest.approx(1)
    assert "no action that the log has tried" not in scored.verdict


def test_a_state_that_is_a_set_has_one_name_in_every_call(client):
    def outcomes(left, job):
        yield left - {job}, 1, len(left) * (job == "b")

    run = client.train(tabq.Model(frozenset("ab"), sorted, outcomes), steps=500).best
    assert client.get_action(run, {"b", "a"}).action == "b"
    assert client.get_q_table(run).policy(frozenset("ba")) == "b"


def test_a_simulators_legal_actions_are_checked(client):
    table = client.get_q_table(client.train("pendulum", steps=2000, bins=6).best)
    assert table.policy([1, 0, 0], legal=[-2.0]) == -2
    with pytest.raises(tabq.InvalidInput, match="isn't among the actions"):
        table.policy([1, 0, 0], legal=[-2, 7])


def test_a_state_that_was_never_met_gets_no_action_that_may_be_illegal(client):
    race = tabq.Simulator(lambda rng: 0, lambda at, by, rng: (1, by, at == 1), lambda at: [at, 2])
    table = client.get_q_table(client.train(race, steps=200).best)
    assert table.policy(7, legal=[1, 2]) == 1
    with pytest.raises(tabq.InvalidInput, match="say which actions are legal"):
        table.policy(7)


@pytest.mark.parametrize(
    ("known", "absent"),
    [(("A", ""), ("", "A")), (((1,), (2, 3)), ((1, 2), (3,))), (("a b", "c"), ("a", "b c"))],
)
def test_no_state_is_taken_for_another(client, known, absent):
    table = client.solve(tabq.Transitions([(known, "go", "end", 1, 1, True)])).q_table
    assert table.policy(known) == table.policy(str(known)) == "go"
    with pytest.raises(tabq.NotFound):
        table.policy(absent)
