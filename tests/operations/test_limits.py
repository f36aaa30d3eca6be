"""Each limit, tried on a server whose memory is capped far below what was asked for."""

import gzip
import http.client
import io
import pickle
import shutil
import zipfile
from pathlib import Path

import httpx
import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

import tabq
from operations.stored import ENDLESS
from servers import Server, tabq_with
from tabq_proto.v1.worlds_pb2 import Transitions, WorldSpec
from tabq_server import limits

LIMITS = {name: value for name, value in vars(limits).items() if isinstance(value, limits.Limit)}
# Only much real work reaches these, so they are lowered. The others are tried as they are.
LOWERED = {
    "QUEUED_RUNS": 1_000,
    "SOLVER_WORK": 10_000_000,
    "REPLAY_STEPS": 1_000,
    "SUMMARY_RUNS": 100,
    "SUMMARY_ROWS": 10,
    "CSV_CHARACTERS": 100_000,
    "WORKBOOK_FIELDS": 1_000_000,
}
TRIED_ELSEWHERE = {"LONG_CALLS"}  # in test_fairness.py
HEADER = "state,action,next_state,probability,reward"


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


def upload(client, content):
    client._call("CreateWorld", spec=WorldSpec(file=content))


def loop_named(state="a", action="go", **others):
    row = {column: [0] for column in ("state", "action", "next_state", "reward")}
    return Transitions(states=[state], actions=[action], probability=[1], **row, **others)


def create(client, **fields):
    return client._call("CreateWorld", spec=WorldSpec(**fields))


def wordy_actions(states, actions):
    """Every action is legal in every state, and has a name of 100 characters."""
    state, action = np.divmod(np.arange(states * actions), actions)
    ones = [1] * len(state)
    return Transitions(
        states=map(str, range(states)),
        actions=[f"{number:0100}" for number in range(actions)],
        **{"state": state, "action": action, "next_state": state},
        **{"probability": ones, "reward": ones},
    )


def workbook(rows, repeats=1):
    """An .xlsx file whose sheet holds this XML, so many times."""
    plain, changed = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith("sheet1.xml"):
                namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
                body = rows * repeats
                content = (
                    f'<worksheet xmlns="{namespace}"><sheetData>{body}</sheetData></worksheet>'
                )
            new.writestr(name, content)
    return changed.getvalue()


def npy(shape, dtype="<f8"):
    """A header with no numbers under it."""
    file, header = io.BytesIO(), {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


def parquet_of(text, rows, **options):
    """A table whose every field is this text, which is stored once."""
    column = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), pa.array([text], **options))
    file = io.BytesIO()
    columns = dict.fromkeys(["state", "action", "next_state"], column)
    table = pa.table(columns | {"reward": np.zeros(rows)})
    parquet.write_table(table, file, store_schema=False, dictionary_pagesize_limit=2**24)
    return file.getvalue()


def summarise(client, **request):
    trained = client.train("tutorial", episodes=1, **request)
    try:
        client.get_summary(trained)
    finally:
        client.delete_experiment(trained)


def finely_binned(client):
    axes = [{"place": 0, "low": 0, "high": 1}] * 100
    simulator = {"axes": axes, "observation_size": 1, "lists_states": True, "max_steps": 9}
    simulator |= {"actions": ["0"], "action_values": ["0"], "digest": "d"}
    settings = {"bins": {"number_value": 10**6}}
    client._call("Train", spec={"simulator": simulator}, settings=settings, lease=1)


SHARES = [n / 1000 for n in range(1000)]
EXCESSES = {
    "REQUEST_BYTES": lambda c: c._call("Train", from_file=bytes(limits.REQUEST_BYTES.most)),
    "STATES": lambda c: c.create_world(tabq.Grid("SG" + "." * 20_000_000)),
    "ACTIONS": lambda c: table(c, 1, 10_001),
    "TABLE_VALUES": lambda c: table(c, 100_000, 10_000),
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
    "OPTION_BYTES": lambda c: create(c, preset="tutorial", legend_text=["0,0" * 1000] * 12_000),
    "JSON_VALUES": lambda c: c._call(
        "Train", world="tutorial", from_file=gzip.compress(b"[" + b"[]," * 30_000_000, 1)
    ),
    "FILES": lambda c: create(c, files={"files": [{}] * 10_001}),
    "UNZIPPED_BYTES": lambda c: upload(c, gzip.compress(bytes(2**24)) * 1000),
    "WORKBOOK_GROWTH": lambda c: upload(c, workbook("<row/>", 5_000_000)),
    "WORKBOOK_FIELDS": lambda c: upload(
        c, workbook('<row><c r="XFD1"><v>1</v></c></row>', 100_000)
    ),
    "SHEET_ROWS": lambda c: upload(c, workbook('<row r="2000000000"><c><v>1</v></c></row>')),
    "ARRAY_NUMBERS": lambda c: upload(c, npy((10**12, 0))),
    "MAP_CHARACTERS": lambda c: create(c, grid="+" + "-" * 10**6 + "+" + "\n|" * 10**6),
    "LINE_LENGTH": lambda c: create(c, table=f"{HEADER}\n" + "0," * 10**7),
    "COLUMNS": lambda c: create(c, frame={"columns": [{}] * 20_001}),
    "FIELDS": lambda c: create(c, table=HEADER + "," * 10_000 + "\n0" * 40_000),
    "NAME_LENGTH": lambda c: create(c, transitions=loop_named("a" * 50_000)),
    "STATE_NAMES": lambda c: create(c, transitions=loop_named("a" * 2_000), horizon=1_000_000),
    "ACTION_NAMES": lambda c: create(
        c, table=HEADER + "".join(f"\na,{n:x<2000},a,1,0" for n in range(600))
    ),
    "NOTE_CHARACTERS": lambda c: create(c, transitions=loop_named(notes=["a"] * 100_000)),
    "ENTRIES": lambda c: create(c, grid="SG", legend_text=["~=open"] * 1_001),
    "BINS": finely_binned,
    "REPORTED_RUNS": lambda c: c._call("ReportWork", runs=[{}] * 10_001),
    "SUMMARY_RUNS": lambda c: summarise(c, runs=101),
    "SUMMARY_ROWS": lambda c: summarise(c, epsilon=SHARES[:11]),
    "ANSWER_NAMES": lambda c: c._call(
        "ListStates", world=create(c, transitions=wordy_actions(101, 10_000)).id, page_size=101
    ),
    "CSV_CHARACTERS": lambda c: c._call(
        "ExportWorld", world=create(c, preset="forest", size=5_000).id
    ),
}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    if not shutil.which("prlimit"):
        pytest.skip("no prlimit")
    folder = tmp_path_factory.mktemp("capped")
    lowered = tabq_with({f"tabq_server.limits.{name}": most for name, most in LOWERED.items()})
    command = ["prlimit", f"--data={2**30}", *lowered]
    # What these libraries reserve and never use would count toward the cap.
    frugal = {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    with Server(folder / "tabq.db", folder, "--threads", 1, command=command, **frugal) as server:
        yield server


@pytest.mark.parametrize("name", [name for name in LIMITS if name not in TRIED_ELSEWHERE])
def test_a_refusal_names_the_limit_and_queues_nothing(capped, name):
    most, unit = LOWERED.get(name, LIMITS[name].most), LIMITS[name].unit
    with tabq.connect(capped.address, timeout=60) as client:
        with pytest.raises(tabq.LimitExceeded) as refusal:
            EXCESSES[name](client)
        assert f"past the limit of {most:,} {unit}" in str(refusal.value)
        assert client.list_experiments() == []


def npz():
    file = io.BytesIO()
    np.savez_compressed(file, np.zeros(3_000_000))
    return file.getvalue()


HOSTILE_FILES = {
    "a long text in every row of a Parquet file": (
        lambda: parquet_of("a" * 10**6, 100_000),
        "characters in the name",
    ),
    "an array that only claims to be huge": (lambda: npy((10**6, 10**6)), "isn't a whole .npy"),
    "an array of empty texts": (lambda: npy((10**12,), "<U0"), "whole .npy|numbers in an array"),
    "zipped arrays": (npz, "may grow"),
    "a gzip file in a gzip file": (
        lambda: gzip.compress(gzip.compress(bytes(2**24)) * 1000),
        "is not text",
    ),
    "a map of carriage returns": (
        lambda: b"S" + b"\r" * 3_000_000 + b"?",
        "not one of the map's symbols",
    ),
    "a bracket that never closes": (
        lambda: f"{HEADER}\n(".encode() + b"0," * 400_000,
        "fields under a header",
    ),
}


@pytest.mark.parametrize("name", HOSTILE_FILES)
def test_a_small_file_that_stands_for_much_is_refused(capped, name):
    content, message = HOSTILE_FILES[name]
    with (
        tabq.connect(capped.address, timeout=60) as client,
        pytest.raises(tabq.Error, match=message),
    ):
        upload(client, content())


def test_a_body_with_too_many_values_is_refused_before_it_is_parsed(capped):
    body = b'{"q_table": [' + b"[]," * 30_000_000
    answer = httpx.post(f"{capped.url}/v1/evaluate", content=body, trust_env=False, timeout=60)
    assert (answer.status_code, "values in a JSON text" in answer.text) == (413, True)


def test_refused_requests_do_not_stay_in_memory(capped):
    content = pickle.dumps(bytes(60_000_000))
    with tabq.connect(capped.address, timeout=60) as client:
        for _ in range(10):
            with pytest.raises(tabq.InvalidInput, match="is a pickle"):
                upload(client, content)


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
        name for name, one in LIMITS.items() if f"{one.unit.lower()} | {one.most:,}" not in manual
    ] == []
