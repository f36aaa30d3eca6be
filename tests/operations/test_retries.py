"""A call whose answer is lost is sent again, and that changes nothing."""

import grpc
import pytest

import tabq
from operations.stored import ENDLESS, fingerprints
from simulators.examples import Walk
from tabq import connection
from tabq_server.transport.calls import SERVICE
from tabq_server.transport.routes import routes

ROOM, HALL = tabq.Grid("S.G"), tabq.Grid("S..G")


class Lost(grpc.RpcError):
    def code(self):
        return grpc.StatusCode.UNAVAILABLE


def lose_first_answers(client, methods, meanwhile=lambda: None):
    """Each request of those methods is carried out, and seems to have failed the first time."""
    start, lost = client._connection._start, []

    def start_and_lose(method, request, timeout):
        answer = start(method, request, timeout)
        if method not in methods or any(request is earlier for _, earlier in lost):
            return answer
        if method == "WatchExperiment":  # which makes a new request each time
            return answer
        lost.append((method, request))
        meanwhile()
        raise Lost

    client.list_presets()  # only a server that has answered before is waited for
    client._connection._start = start_and_lose
    return lost


@pytest.fixture(autouse=True)
def prompt_retries(monkeypatch):
    monkeypatch.setattr(connection, "_RETRY_SECONDS", 0)


@pytest.fixture
def pair(tmp_path):
    """Two users of one database."""
    path = tmp_path / "tabq.db"
    with tabq.connect(database=path, threads=1) as one, tabq.connect(database=path) as other:
        yield one, other


def use_every_call(client, folder):
    world = client.create_world(ROOM, name="room")
    run = client.train("room", runs=2, episodes=20, name="first").best
    client.export_world(world, folder / "room.csv")
    own = client.train(Walk, steps=500, runs=2, name="own")
    client.delete_experiment(client.cancel_experiment(client.train(HALL, **ENDLESS)))
    client.delete_world(HALL)
    answers = [
        client.list_states(world),
        client.list_transitions(world),
        client.list_presets(),
        client.list_settings(),
        [one.names for one in client.list_worlds()],
        [(one.name, one.status, one.steps) for one in client.list_experiments()],
        client.get_summary("first"),
        client.get_run(client.best_run(world)),
        client.list_snapshots(run),
        client.get_q_table(run),
        client.get_action(run, (0, 0)),
        client.get_curve(run),
        client.explain(run),
        client.explain(own.best),
        client.evaluate(run),
        client.solve(world),
        client.get_reward_bound(world),
    ]
    return list(map(repr, answers))


def test_losing_the_first_answer_to_every_call_changes_no_result(tmp_path):
    with tabq.connect(database=tmp_path / "calm.db", threads=1) as client:
        expected = use_every_call(client, tmp_path)
    with tabq.connect(database=tmp_path / "lossy.db", threads=1) as client:
        lost = lose_first_answers(client, SERVICE.methods_by_name)
        assert use_every_call(client, tmp_path) == expected
    assert fingerprints(tmp_path / "lossy.db") == fingerprints(tmp_path / "calm.db")

    # A new call that changes anything has to be added to use_every_call.
    posted = {route.method.name for route in routes() if route.verb != "GET"}
    changing = {name for name in posted if not name.startswith("Get")}
    assert changing <= {method for method, _ in lost}


def test_a_repeated_delete_spares_the_next_experiment_of_that_name(pair):
    client, _ = pair
    earlier, _ = (client.train("tutorial", name="study") for _ in range(2))
    lose_first_answers(client, ["DeleteExperiment"])
    client.delete_experiment("study")
    assert [one.id for one in client.list_experiments()] == [earlier.id]
    with pytest.raises(tabq.NotFound):
        client.delete_experiment(earlier.id + 1)


def test_a_repeated_cancel_spares_a_newer_experiment_of_that_name(pair):
    client, other = pair
    first = client.train("tutorial", name="study", **ENDLESS)
    lose_first_answers(
        client, ["CancelExperiment"], lambda: other.train("tutorial", name="study", **ENDLESS)
    )
    assert client.cancel_experiment("study").id == first.id
    assert [one.status for one in client.list_experiments()] == ["running", "cancelled"]


@pytest.mark.parametrize("content", [ROOM, HALL], ids=["the same world", "the same name"])
def test_a_repeated_delete_spares_a_world_that_was_stored_meanwhile(pair, content):
    client, other = pair
    client.create_world(ROOM, name="room")
    lose_first_answers(
        client, ["DeleteWorld"], lambda: other.train(content, world_options={"name": "room"})
    )
    client.delete_world("room", force=True)
    assert client.best_run("room").optimal
    with pytest.raises(tabq.NotFound, match="nothing is stored for the preset cliff"):
        client.delete_world("cliff")


def test_a_repeated_train_finds_its_experiment_though_its_origin_has_gone(pair):
    client, other = pair
    parent = client.train("tutorial", episodes=5)
    lose_first_answers(client, ["Train"], lambda: other.delete_experiment(parent))
    continued = client.train(from_run=parent.best, episodes=5)
    assert [one.id for one in client.list_experiments()] == [continued.id]
    assert continued.best.episodes == 10
