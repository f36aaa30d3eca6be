"""Requests about things that exist, each with a few odd values: none is the server's fault."""

import base64
import json
from copy import deepcopy
from random import Random
from urllib.parse import quote

import httpx

from fuzzing import ODD_TEXTS, Q_FILES, ROUNDS, WORLD_FILES, spoiled
from servers import Server, tabq_with
from tabq_proto.dicts import is_list, is_map
from tabq_server.transport.calls import WATCH
from tabq_server.transport.routes import routes

ODD_NUMBERS = [0, -1, 1, 2, 7, 0.5, 1 - 1e-16, 1e-320, 1e308, -1e308, 2**31 - 1, 2**63 - 1, "NaN"]
ODD_VALUES = [*ODD_NUMBERS, *ODD_TEXTS, True, None, [], {}, [[]], [[1e308] * 4] * 9, {"": {}}]
NAMES = ["tutorial", "steps", "sarsa", "dyna_q", "softmax", "visits", "random", "(0,0)", "UP", "1"]
SPECS = [
    {"preset": "tutorial"},
    {"preset": "forest", "horizon": 3},
    {"file": base64.b64encode(WORLD_FILES["log"]).decode()},
    {
        "simulator": {
            "axes": [{"low": 0, "high": 1}],
            "observation_size": 1,
            "actions": ["0"],
            "action_values": ["0"],
            "max_steps": 5,
            "digest": "d",
        }
    },
    {
        "transitions": {
            "states": ["a"],
            "actions": ["b"],
            "state": [0],
            "action": [0],
            "next_state": [0],
            "probability": [1],
            "reward": [1],
        }
    },
]
SOUND = {  # what a request needs besides its path, if anything
    "Train": [{"spec": spec, "settings": {"steps": 50}, "lease": 1} for spec in SPECS]
    + [{"from_run": 1}],
    "CreateWorld": [{"spec": spec} for spec in SPECS],
    "Solve": [{"world": "tutorial"}],
    "Evaluate": [
        {"run": 1},
        {"spec": {"grid": "SG"}, "file": base64.b64encode(Q_FILES["csv"]).decode()},
    ],
    "GetAction": [{"state": "(0,0)"}],
    "GetPlan": [{"train": {"world": "tutorial"}}],
    "GetWork": [{"experiment": "4", "lease": 1}],
    "ReportWork": [{"experiment": "4", "lease": 1, "sequence": 1}],
    "GetReplay": [{"explain": {"run": 1}}],
}
# Lowered, so that a call that is merely long can't pass for one that hangs.
LOWERED = {"SOLVER_WORK": 10**7, "MAX_STEPS": 10**4, "STATES": 10**4, "RUNS": 100}


def odd_value(field, random):
    """Mostly of the field's own type, so that it gets past the parser."""
    if random.random() < 0.15 or (
        field.message_type and field.message_type.file.package != "tabq.v1"
    ):
        return deepcopy(random.choice(ODD_VALUES + ODD_NUMBERS))
    if is_map(field):
        key = random.choice([*ODD_TEXTS, *NAMES, "epsilon", "state", "S"])
        return {key: odd_value(field.message_type.fields_by_name["value"], random)}
    if field.message_type:
        one = with_an_odd_field({}, field.message_type, random)
    else:
        by_type = {field.TYPE_STRING: ODD_TEXTS + NAMES * 3, field.TYPE_BOOL: [True, False]}
        one = random.choice(by_type.get(field.type, ODD_NUMBERS))
    return [one] * random.randint(1, 3) if is_list(field) else one


def with_an_odd_field(fields, descriptor, random):
    inner = [name for name, value in fields.items() if isinstance(value, dict) and value]
    if inner and random.random() < 0.7:
        field = descriptor.fields_by_name[random.choice(inner)]
        if (
            field.message_type
            and field.message_type.file.package == "tabq.v1"
            and not is_map(field)
        ):
            return fields | {
                field.name: with_an_odd_field(fields[field.name], field.message_type, random)
            }
    if not descriptor.fields:
        return fields
    field = random.choice(list(descriptor.fields))
    return fields | {field.name: odd_value(field, random)}


def as_query(fields, prefix=""):
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from as_query(value, f"{prefix}{name}.")
        else:
            yield from (
                (prefix + name, str(one).replace("True", "true"))
                for one in (value if isinstance(value, list) else [value])
            )


def spoiled_request(http, route, existing, random):
    fields = deepcopy(random.choice(SOUND.get(route.method.name, [{}])))
    if route.body == "upload":
        fields = {"spec": {"name": "uploaded"}}
    fields |= {name: random.choice(existing[name]) for name in route.path_fields}
    for _ in range(random.randint(0, 2)):
        fields = with_an_odd_field(fields, route.method.input_type, random)
    path = route.path.format(**{key: quote(str(fields.pop(key)), "") for key in route.path_fields})
    body = b""
    if route.body == "upload":
        body = spoiled(random.choice(list(WORLD_FILES.values())), random)
    elif route.body:
        body, fields = (fields, {}) if route.body == "*" else (fields.pop(route.body, {}), fields)
        body = json.dumps(body).encode()
        body = spoiled(body, random) if random.random() < 0.1 else body
    headers = {"accept": random.choice(["*/*", "*/*", "text/csv"])}
    return http.build_request(
        route.verb, path, params=list(as_query(fields)), content=body, headers=headers
    )


def train_one_of_each_kind(http):
    """The last waits for a user's own workers."""
    existing = {"world": [], "experiment": [], "run": []}
    for spec in SPECS[:4]:
        request = {"spec": spec, "settings": {"episodes": 5, "snapshot_every": 2}, "lease": 1}
        experiment = http.post("/v1/experiments", json=request).raise_for_status().json()
        if "simulator" not in spec:
            http.get(f"/v1/experiments/{experiment['id']}/watch")
        existing["world"].append(experiment["world"])
        existing["experiment"].append(experiment["id"])
        existing["run"].append(experiment["id"])  # as each has one run
    return existing


def test_spoiled_requests_are_answered_or_refused_in_a_line_that_is_safe_to_print(
    database, tmp_path
):
    command = tabq_with({f"tabq_server.limits.{name}": most for name, most in LOWERED.items()})
    random = Random(0)
    with (
        Server(database, tmp_path, command=command) as server,
        httpx.Client(base_url=server.url, timeout=120, trust_env=False) as http,
    ):
        existing = train_one_of_each_kind(http)
        tried = [route for route in routes() if route.method.name != WATCH]
        answered = set()
        for route in sorted(
            tried, key=lambda route: (route.verb == "DELETE", "cancel" in route.path)
        ):
            for _ in range(12 * ROUNDS):
                request = spoiled_request(http, route, existing, random)
                answer = http.send(request)
                assert answer.status_code < 500, (
                    request,
                    request.content[:1000],
                    server.log[-3000:],
                )
                if answer.is_error:
                    assert answer.json()["error"]["message"].isprintable(), answer.text
                    continue
                answered.add(route.method.name)
                if route.method.name == "Train":
                    http.post(f"/v1/experiments/{answer.json()['id']}/cancel")
        assert "Traceback" not in server.log
        assert answered >= {"Train", "CreateWorld", "Evaluate", "Solve", "Explain", "GetSummary"}
