"""Long work leaves room for short work, and stops once it is cancelled or its caller has left.

Nothing is timed. Each long task would take many minutes, on a server that has one core.
"""

import http.client
from contextlib import ExitStack, closing

import grpc
import httpx
import psutil
import pytest

import tabq
from servers import Server, tabq_with, until
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.service_pb2_grpc import TrainingServiceStub
from tabq_server import limits

# Where slips are common, a policy's distribution soon settles, and its score takes no time.
TRAINING = {
    "scores": (
        {"source": "gridworld", "slip": 1e-6, "max_steps": 10**7},
        {"runs": 1_000, "steps": 1_000},
    ),
    "planning": (
        {"source": "dyna-maze"},
        {"algorithm": "dyna_q", "planning_steps": 100_000, "steps": 10**9},
    ),
    "played scores": ({"source": "pendulum", "max_steps": 10**7}, {"runs": 100, "steps": 1_000}),
}
ENDLESS_SOLVE = {"world": "gridworld", "discount": 1 - 1e-9, "method": "value_iteration"}
LONG_CALLS = 100


@pytest.fixture(scope="module")
def one_core(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one-core")
    changed = {"SOLVER_WORK": 10**18, "LONG_CALLS": LONG_CALLS}
    command = tabq_with({f"tabq_server.limits.{name}": most for name, most in changed.items()})
    with Server(folder / "tabq.db", folder, "--threads", 1, command=command) as server:
        yield server


@pytest.fixture
def user(one_core):
    with tabq.connect(one_core.address, timeout=60) as client:
        yield client


@pytest.fixture
def stub(one_core):
    with grpc.insecure_channel(one_core.address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield TrainingServiceStub(channel)


def queue(client, name):
    world, settings = TRAINING[name]
    return client.train(client.create_world(**world), **settings, wait=False, fetch_runs=False)


def is_busy(process):
    return process.cpu_percent(interval=0.3) > 10


def assert_serves_others(client):
    trained = client.train("tutorial", runs=20)
    assert client.best_run("tutorial").total_reward == 7
    assert client.get_action(trained.best, (0, 0)).action in ("DOWN", "RIGHT")
    assert client.cancel_experiment(trained).status == "succeeded"


def assert_works_until_stopped(server, client, stop):
    process = psutil.Process(server.process.pid)
    assert_serves_others(client)
    until(lambda: is_busy(process))
    stop()
    until(lambda: not is_busy(process))
    assert "Traceback" not in server.log


@pytest.mark.parametrize("name", TRAINING)
def test_training_takes_turns_and_stops_when_cancelled(one_core, user, name):
    queued = queue(user, name)

    def cancel():
        assert user.cancel_experiment(queued).status == "cancelled"

    assert_works_until_stopped(one_core, user, cancel)


def test_training_stops_when_its_world_is_deleted(one_core, user):
    queued = queue(user, "scores")
    assert_works_until_stopped(one_core, user, lambda: user.delete_world(queued.world, force=True))


def test_eighty_callers_take_turns_and_their_work_stops_when_they_hang_up(one_core, user, stub):
    specs = [{"preset": "gridworld", "max_steps": 10**7 - n % 40} for n in range(80)]
    asked = [stub.GetRewardBound.future(calls.GetRewardBoundRequest(spec=spec)) for spec in specs]

    def hang_up():
        assert all([call.cancel() for call in asked])  # noqa: C419

    assert_works_until_stopped(one_core, user, hang_up)


def test_work_stops_when_a_rest_caller_hangs_up(one_core, user):
    with closing(http.client.HTTPConnection(one_core.url.removeprefix("http://"))) as caller:
        caller.request(
            "GET", "/v1/worlds/gridworld/solution?discount=0.999999999&method=value_iteration"
        )
        assert_works_until_stopped(one_core, user, caller.close)


def test_past_the_most_long_calls_short_ones_are_still_answered(one_core, user, stub):
    request = calls.GetRewardBoundRequest(spec={"preset": "gridworld", "max_steps": 10**7})
    assert_serves_others(user)
    with ExitStack() as stack:
        asked = [stub.GetRewardBound.future(request) for _ in range(3 * LONG_CALLS)]
        for call in asked:
            stack.callback(call.cancel)
        until(lambda: sum(call.done() for call in asked) == 2 * LONG_CALLS)
        refusals = {(call.code(), call.details()) for call in asked if call.done()}
        message = f"this is past the limit of 100 {limits.LONG_CALLS.unit}; ask again shortly"
        assert refusals == {(grpc.StatusCode.UNAVAILABLE, message)}
        assert user.best_run("tutorial").total_reward == 7
        assert httpx.get(f"{one_core.url}/v1/runs", trust_env=False, timeout=60).status_code == 200


def test_an_embedded_server_stops_work_that_timed_out(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SOLVER_WORK", limits.SOLVER_WORK._replace(most=10**18))
    with tabq.connect(database=tmp_path / "tabq.db", timeout=2) as client:
        with pytest.raises(tabq.Unavailable, match="didn't answer in time"):
            client.solve(**ENDLESS_SOLVE)
        until(lambda: not is_busy(psutil.Process()))
