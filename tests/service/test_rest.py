"""What is particular to HTTP."""

import base64
import csv

import numpy as np
import pytest
import schemathesis
from hypothesis import given, settings
from openapi_spec_validator import validate
from schemathesis.specs.openapi.checks import response_schema_conformance

from tabq_server.transport.calls import SERVICE
from tabq_server.transport.routes import routes


def test_the_openapi_document_is_valid_and_covers_every_call(http):
    document = http.get("/openapi.json").json()
    validate(document)
    operations = {
        one["operationId"] for path in document["paths"].values() for one in path.values()
    }
    assert operations >= set(SERVICE.methods_by_name)
    epsilon = document["components"]["schemas"]["Settings"]["properties"]["epsilon"]
    assert epsilon["description"].startswith("The chance")


def test_a_file_is_uploaded_as_it_is(http):
    rows = "café;wait;café;1;0,5", "café;go;out;1;2", "out;go;out;1;0"
    table = "\r\n".join(["state;action;next_state;probability;reward", *rows])
    options = {"file_name": "shop.csv", "max_steps": 3}
    world = http.post("/v1/worlds:upload", params=options, content=table.encode("utf-8-sig")).json()
    assert (world["name"], world["starts"], world["max_steps"]) == ("shop", ["café"], 3)
    solution = http.get("/v1/worlds/shop/solution?discount=0").json()
    assert solution["q_table"]["values"] == [[0.5, 2], [None, 0]]
    again = {"world": "shop", "q_table": solution["q_table"]["values"], "discount": 0}
    assert http.post("/v1/evaluate", json=again).json()["optimal"] is True


def test_a_body_may_hold_a_list_of_messages(http):
    table = base64.b64encode(b"state,action,next_state,probability,reward\na,go,a,1,2").decode()
    spec = {"files": {"files": [{"name": "loop.csv", "content": table}]}}
    assert http.post("/v1/worlds?validate_only=true", json=spec).json()["actions"] == ["go"]


def test_every_route_takes_its_body_in_a_top_level_field():
    for route in routes():
        assert route.body in ("", "*", *route.method.input_type.fields_by_name)


def test_maps_can_be_given_in_a_query_as_the_openapi_document_has_them(http):
    paths = http.get("/openapi.json").json()["paths"]
    listing, upload = paths["/v1/experiments"]["get"], paths["/v1/worlds:upload"]["post"]
    for operation, names in (listing, {"labels"}), (upload, {"legend", "columns"}):
        assert {one["name"] for one in operation["parameters"] if "style" in one} == names

    labelled = trained(http, world="tutorial", labels={"a.b": "query"})
    found = http.get("/v1/experiments", params={"labels[a.b]": "query"}).json()
    assert [one["id"] for one in found["experiments"]] == [labelled["id"]]
    legend = {"legend[T][kind]": "goal", "legend[T][reward]": 5, "legend[]][kind]": "wall"}
    world = http.post("/v1/worlds:upload", params=legend, content=b"ST]").json()
    assert world["options"]["legend"]["T"] == {"kind": "goal", "reward": 5}
    assert http.get(f"/v1/worlds/{world['id']}/bound").json()["total_reward"] == 5


def trained(http, **request):
    queued = http.post("/v1/experiments", json=request).json()
    http.get(f"/v1/experiments/{queued['id']}/watch")
    return http.get(f"/v1/experiments/{queued['id']}").json()


def test_a_csv_of_runs_goes_past_the_largest_page(http):
    experiment = trained(http, world="tutorial", runs=2001, settings={"episodes": 1})
    query = {"experiment": experiment["id"], "order_by": "oldest"}
    response = http.get("/v1/runs", params=query, headers={"Accept": "text/csv"})
    assert response.headers["content-type"].startswith("text/csv")
    rows = csv.DictReader(response.content.decode("utf-8-sig").splitlines())
    assert [(row["seed"], row["budget_episodes"]) for row in rows] == [
        (str(seed), "1") for seed in range(2001)
    ]


def test_curves_are_smoothed_to_max_points(http):
    experiment = trained(http, world="tutorial", runs=2, settings={"episodes": 10})
    path = f"/v1/runs/{experiment['best']['id']}/curve"
    rewards = http.get(path).json()["rewards"]
    smoothed = http.get(path, params={"max_points": 4}).json()
    assert smoothed["episodes"] == [2, 5, 8, 10]
    assert smoothed["rewards"] == pytest.approx([np.mean(rewards[i : i + 3]) for i in (0, 3, 6, 9)])
    summary = http.get(f"/v1/experiments/{experiment['id']}/summary?max_points=4").json()
    assert summary["rows"][0]["reward_curve"]["episodes"] == [2, 5, 8, 10]


@pytest.mark.parametrize(
    ("verb", "path", "body", "status", "message"),
    [
        (
            "POST",
            "/v1/experiments",
            b'{"wrld": "cliff"}',
            400,
            'no field "wrld"; did you mean "world"?',
        ),
        (
            "POST",
            "/v1/experiments",
            b'{"settings": {"epsilom": 0}}',
            400,
            'Settings has no field "epsilom"',
        ),
        ("POST", "/v1/experiments", b'{"runs": "many"}', 400, "runs"),
        ("POST", "/v1/experiments", b'{"settings": {"epsilon": true}}', 400, "epsilon"),
        ("POST", "/v1/experiments", b'{"discount": 1}', 400, "it goes in settings"),
        ("POST", "/v1/experiments", b'{"settings": {"epsilon": [0]}}', 400, "a list goes in sweep"),
        ("POST", "/v1/worlds:upload", b"De;Acte;Vers;Prix\na;b;a;1", 400, "name the columns"),
        ("POST", "/v1/experiments", b"world=cliff", 400, "isn't JSON"),
        ("POST", "/v1/evaluate", b'{"q_table": [[1], [1, 2]]}', 400, "list of rows"),
        ("POST", "/v1/worlds:upload?slop=1", b"SG", 400, 'did you mean "slip"?'),
        ("GET", "/v1/runs?pagesize=1", b"", 400, 'did you mean "page_size"?'),
        ("GET", "/v1/runs/abc", b"", 400, 'run must be a whole number of at most 18 digits, not "'),
        ("POST", "/v1/worlds", b'{"wind": [0.5]}', 400, "spec: wind must be a list whose items"),
        ("POST", "/v1/worlds", b'{"grid": "SG", "preset": "cliff"}', 400, "only one of grid, pre"),
        ("POST", "/v1/experiments", b'{"sweep": {"epsilon": 1}}', 400, "values are each a list"),
        ("GET", "/v1/runs/1/nothing", b"", 404, "there is no route"),
        ("POST", "/v1/worlds/cliff/nothing", b"", 404, "there is no route"),
        ("PUT", "/v1/runs", b"", 405, "doesn't take PUT"),
        ("GET", "/v1/nothing", b"", 404, "/openapi.json"),
    ],
)
def test_a_mistake_is_named(http, verb, path, body, status, message):
    response = http.request(verb, path, content=body)
    assert response.status_code == response.json()["error"]["code"] == status
    assert message in response.json()["error"]["message"]


def test_generated_requests_get_no_server_error(serve, database):
    server = serve(database=database)
    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    checks = [
        schemathesis.checks.not_a_server_error,
        response_schema_conformance,
    ]
    for operation in schema.get_all_operations():

        @settings(max_examples=12)
        @given(case=operation.ok().as_strategy())
        def send(case):
            case.call_and_validate(checks=checks)

        send()
    assert "Traceback" not in server.log
