"""gRPC and REST, behind one way of calling: JSON-like values in and out."""

import grpc
import httpx
import pytest
from google.protobuf import json_format
from google.protobuf.message_factory import GetMessageClass

from tabq_proto.dicts import to_dict
from tabq_proto.v1.service_pb2_grpc import TrainingServiceStub
from tabq_server.transport.calls import SERVICE, WATCH
from tabq_server.transport.routes import routes


class Refused(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")


class Caller:
    Refused = Refused

    def train(self, **request):
        """The experiment, once it has ended."""
        return self(WATCH, experiment=str(self("Train", **request)["id"]))[-1]


class Grpc(Caller):
    """A stock client, with its usual limit of 4 MiB."""

    def __init__(self, channel):
        self.stub = TrainingServiceStub(channel)

    def __call__(self, name, /, **fields):
        method = SERVICE.methods_by_name[name]
        for key in fields.keys() & {"q_table", "from_table"}:
            rows = fields[key]
            fields[key] = {"columns": len(rows[0]), "values": [x for row in rows for x in row]}
        request = json_format.ParseDict(fields, GetMessageClass(method.input_type)())
        try:
            answer = getattr(self.stub, name)(request, timeout=120)
            whole, *rest = answer if method.server_streaming else [answer]
        except grpc.RpcError as error:
            raise Refused(error.code().name, error.details()) from None
        if name == WATCH:
            return [to_dict(report) for report in (whole, *rest)]
        for chunk in rest:
            whole.MergeFrom(chunk)
        return to_dict(whole)


class Rest(Caller):
    def __init__(self, http):
        self.http = http

    def __call__(self, name, /, **fields):
        route = next(
            route
            for route in routes()
            if route.method.name == name and fields.keys() >= set(route.path_fields)
        )
        path = route.path.format(**{key: fields.pop(key) for key in route.path_fields})
        body = fields.pop(route.body, None)
        if route.body == "*":
            body, fields = fields, {}
        for key in [key for key, value in fields.items() if isinstance(value, dict)]:
            fields |= {f"{key}.{inner}": value for inner, value in fields.pop(key).items()}
        response = self.http.request(route.verb, path, params=fields, json=body)
        if response.is_error:
            error = response.json()["error"]
            raise Refused(error["status"], error["message"])
        if name == WATCH:
            return [httpx.Response(200, text=line).json() for line in response.text.splitlines()]
        return response.json()


@pytest.fixture(scope="session")
def http(server):
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as connected:
        yield connected


@pytest.fixture(scope="session", params=["grpc", "rest"])
def call(request, server, http):
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield Grpc(channel) if request.param == "grpc" else Rest(http)
