"""A large request is read in pieces, and means the same as if it were read at once."""

import json

import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st

from tabq_engine.errors import InvalidInput, LimitExceeded
from tabq_engine.turns import Activity, Cores, Stopped
from tabq_proto.v1.service_pb2 import TrainRequest
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server import limits
from tabq_server.handlers.sizes import check_options
from tabq_server.transport import requests
from tabq_server.transport.routes import routes
from tabq_server.worlds.json_texts import SHORT_JSON, parse_in_pieces, parsed_json

[TRAIN] = [route for route in routes() if route.method.name == "Train"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text('a[]{"\\'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


def read(body):
    return requests.to_request(TRAIN, {}, [], body + b" " * SHORT_JSON)


@given(VALUES)
def test_json_is_parsed_as_by_the_standard_library(value):
    assert parse_in_pieces(json.dumps(value, indent=1)) == value


def test_a_message_is_filled_as_by_protobuf(monkeypatch):
    monkeypatch.setattr(requests, "_ITEMS_IN_A_PIECE", 2)
    columns = [{"title": "a", "numbers": [1, 2.5, "-Infinity", 4, 5]}, {"texts": list("xyz")}]
    fields = {
        "spec": {"frame": {"columns": columns}, "maxSteps": 3, "legend": {"T": {"reward": 1}}},
        "labels": {"a": "1", "b": "2", "c": "3"},
        "sweep": {"epsilon": [0.1, 0.2, 0.3]},
        "settings": {},
    }
    assert read(json.dumps(fields).encode()) == ParseDict(fields, TrainRequest())


@pytest.mark.parametrize(
    "body",
    [
        b'{"from_table": [[1, 2], [3, "x"]]}',
        b'{"from_table": [[1, 2], [3,, 4]]}',
        b'{"from_table": [[1' + b"0" * 400 + b"]]}",
        b'{"spec": {"grid": "SG", "transitions": {"reward": [1]}}}',
        b'{"spec": {"frame": {"columns": [null]}}}',
        b'{"name": "\\ud800"}',
        b'{"\\ud800": 1}',
        b'{"name": "\xff"}',
        b"[" * 5000,
    ],
    ids=lambda body: ascii(body[:40]),
)
def test_a_faulty_body_is_refused_in_words_that_can_be_sent(body):
    with pytest.raises(InvalidInput) as refusal:
        read(body)
    assert str(refusal.value).isprintable()


@pytest.mark.parametrize(
    "work",
    [
        lambda: parsed_json(json.dumps(["a"] * SHORT_JSON), "the file"),
        lambda: read(json.dumps({"labels": dict.fromkeys(map(str, range(100)), "")}).encode()),
        lambda: requests._fill(TrainRequest(), {"from_table": {"values": [0.5] * 100_000}}),
    ],
    ids=["a file", "a body", "a message"],
)
def test_parsing_stops_once_it_is_not_wanted(work):
    answers = iter([True] * 10)
    with pytest.raises(Stopped), Activity(Cores(1), lambda: next(answers, False)).running():
        work()


@pytest.mark.parametrize("field", ["start", "goal", "endings"])
def test_every_state_may_be_named_in_an_option(field, monkeypatch):
    monkeypatch.setattr(limits, "OPTION_BYTES", limits.OPTION_BYTES._replace(most=10))
    monkeypatch.setattr(limits, "STATES", limits.STATES._replace(most=100))
    check_options(WorldSpec(**{field: ["a"] * 100}, start_weights=[1] * 100))
    with pytest.raises(LimitExceeded, match=f"give fewer in {field}"):
        check_options(WorldSpec(**{field: ["a"] * 101}))
