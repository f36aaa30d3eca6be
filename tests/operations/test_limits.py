"""Each limit, tried on a server whose memory is capped far below what was asked for."""

import http.client
import shutil
from pathlib import Path

import httpx
import pytest

import tabq
from operations.stored import ENDLESS
from servers import Server, tabq_with
from tabq_proto.v1.worlds_pb2 import Transitions, WorldSpec
from tabq_server import limits

LIMITS = {name: value for name, value in vars(limits).items() if isinstance(value, limits.Limit)}
# Only much real work reaches these, so they are lowered. The others are tried as they are.
LOWERED = {"QUEUED_RUNS": 1_000, "SOLVER_WORK": 10_000_000, "REPLAY_STEPS": 1_000}


def table(client, states, actions):
    names = {"states": map(str, range(states)), "actions": map(str, range(actions))}
    row = {column: [0] for column in ("state", "action", "next_state", "reward")}
    client._call("CreateWorld", spec=WorldSpec(transitions=Transitions(**names, **row)))


def overfill_queue(client):
    waiting = client.train("frozenlake", runs=600, **ENDLESS)
    try:
        client.train("frozenlake", runs=600, **ENDLESS)
    finally:
        client.delete_experiment(waiting)


def replay_long_run(client):
    trained = client.train("tutorial", steps=2_000)
    try:
        client.explain(trained.best, 1)
    finally:
        client.delete_experiment(trained)


SHARES = [n / 1000 for n in range(1000)]
EXCESSES = {
    "REQUEST_BYTES": lambda c: c._call("Train", from_file=bytes(limits.REQUEST_BYTES.most)),
    "STATES": lambda c: c.create_world(tabq.Grid("SG" + "." * 20_000_000)),
    "ACTIONS": lambda c: table(c, 1, 10_001),
    "TABLE_CELLS": lambda c: table(c, 100_000, 10_000),
    "TRANSITIONS": lambda c: c.create_world(tabq.Grid("SC" * 30_000 + "SG")),
    "OBSERVATION_SIZE": lambda c: c._call(
        "CreateWorld", spec=WorldSpec(simulator={"observation_size": 10**9})
    ),
    "MAX_STEPS": lambda c: c.create_world("tutorial", max_steps=10**9),
    "RUNS": lambda c: c.train("tutorial", runs=2**31 - 1),
    "SETTINGS": lambda c: c.train("cliff", epsilon=SHARES, discount=SHARES, learning_rate=SHARES),
    "SNAPSHOT_BYTES": lambda c: c.train("tutorial", episodes=10**12, snapshot_every=1),
    "QUEUED_RUNS": overfill_queue,
    "SOLVER_WORK": lambda c: c.get_reward_bound(c.create_world("gridworld", max_steps=10**7)),
    "REPLAY_STEPS": replay_long_run,
}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    if not shutil.which("prlimit"):
        pytest.skip("no prlimit")
    folder = tmp_path_factory.mktemp("capped")
    lowered = tabq_with({f"tabq_server.limits.{name}": most for name, most in LOWERED.items()})
    command = ["prlimit", f"--data={2**30}", *lowered]
    single = {"OPENBLAS_NUM_THREADS": "1"}  # each thread's buffer would count toward the cap
    with Server(folder / "tabq.db", folder, "--threads", 1, command=command, **single) as server:
        yield server


@pytest.mark.parametrize("name", LIMITS)
def test_a_refusal_names_the_limit_and_queues_nothing(capped, name):
    most, unit = LOWERED.get(name, LIMITS[name].most), LIMITS[name].unit
    with tabq.connect(capped.address, timeout=60) as client:
        with pytest.raises(tabq.LimitExceeded) as refusal:
            EXCESSES[name](client)
        assert f"past the limit of {most:,} {unit}" in str(refusal.value)
        assert client.list_experiments() == []


def test_a_large_body_is_refused_before_it_is_sent(capped):
    connection = http.client.HTTPConnection(capped.url.removeprefix("http://"), timeout=60)
    connection.request("POST", "/v1/experiments", headers={"content-length": str(10**12)})
    answer = connection.getresponse()
    assert (answer.status, b"bytes in a request" in answer.read()) == (413, True)
    connection.close()


def test_a_body_of_unstated_length_is_refused_at_the_limit(capped):
    chunks = [bytes(2**20)] * (limits.REQUEST_BYTES.most // 2**20 + 1)
    url = f"{capped.url}/v1/worlds:upload"
    assert httpx.post(url, content=iter(chunks), trust_env=False, timeout=60).status_code == 413


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[2] / "docs/operating.md").read_text().lower()
    assert [
        name for name, one in LIMITS.items() if f"{one.unit} | {one.most:,}" not in manual
    ] == []
