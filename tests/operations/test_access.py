"""Nobody is let in: tokens, TLS, other sites' pages and other users of the machine."""

import re
import ssl
import stat
import subprocess
from pathlib import Path

import grpc
import httpx
import pytest
import trustme
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import tabq
from servers import TABQ, Server
from tabq_server.transport.calls import SERVICE
from tabq_server.transport.embedded import EmbeddedServer
from tabq_server.transport.routes import routes

TOKEN = "open-sesame-4f2a"
RIGHT = {"authorization": f"Bearer {TOKEN}"}
WRONG = [
    {},
    *({"authorization": value} for value in ("Bearer", TOKEN, f"Basic {TOKEN}")),
    *({"authorization": f"Bearer {token}"} for token in (TOKEN[:-1], TOKEN + "x", TOKEN.upper())),
]
DIRECT = [("grpc.enable_http_proxy", 0)]
RPCS = [
    *(f"/{SERVICE.full_name}/{method.name}" for method in SERVICE.methods),
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
]
ROUTES = [
    *((route.verb, re.sub(r"{\w+}", "999", route.path)) for route in routes()),
    ("GET", "/openapi.json"),
]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A server with a token and TLS. The token wins over --no-auth."""
    folder, authority = tmp_path_factory.mktemp("guarded"), trustme.CA()
    pem, ca = folder / "server.pem", folder / "ca.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(ca)
    options = "--tls-cert", pem, "--tls-key", pem, "--no-auth"
    with Server(folder / "tabq.db", folder, *options, TABQ_TOKEN=TOKEN) as server:
        server.ca = ca
        yield server
        assert TOKEN[:-1] not in server.log.lower()


@pytest.fixture
def channel(guarded):
    trust = grpc.ssl_channel_credentials(guarded.ca.read_bytes())
    with grpc.secure_channel(guarded.address.removeprefix("grpcs://"), trust, DIRECT) as opened:
        yield opened


@pytest.fixture
def https(guarded):
    trust = ssl.create_default_context(cafile=guarded.ca)
    with httpx.Client(base_url=guarded.url, verify=trust, trust_env=False, timeout=60) as opened:
        yield opened


@pytest.fixture(scope="module")
def unguarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unguarded")
    with Server(folder / "tabq.db", folder, "--allow-host", "Lab.example") as server:
        yield server


def test_every_rpc_refuses_a_missing_or_wrong_token(channel):
    def code(rpc, headers):
        return channel.unary_stream(rpc)(b"", metadata=[*headers.items()], timeout=60).code()

    for rpc in RPCS:
        assert {code(rpc, wrong) for wrong in WRONG} == {grpc.StatusCode.UNAUTHENTICATED}, rpc


def test_every_rpc_takes_the_right_token(channel):
    answers = set()
    for rpc in RPCS:
        try:
            list(channel.unary_stream(rpc)(b"", metadata=[*RIGHT.items()], timeout=60))
        except grpc.RpcError as error:
            answers.add(error.code().name)
    assert answers == {"INVALID_ARGUMENT", "NOT_FOUND"}


def test_every_route_takes_the_right_token_alone(https):
    for verb, path in ROUTES:
        for wrong in WRONG:
            refusal = https.request(verb, path, headers=wrong)
            assert (refusal.status_code, refusal.headers["www-authenticate"]) == (401, "Bearer")
            assert TOKEN[:-1] not in refusal.text.lower()
        assert https.request(verb, path, headers=RIGHT).status_code in (200, 400, 404), path


def test_the_open_paths_lead_nowhere_else(https):
    for path in ("/web/%2e%2e/v1/presets", "/web/%2e%2e/limits.py", "/health/%2e%2e/v1/presets"):
        assert https.get(path).status_code in (401, 404), path
    assert https.get("/v1/presets", params={"token": TOKEN}).status_code == 401


def test_the_health_checks_and_the_page_need_no_token(channel, https):
    for service in ("", SERVICE.full_name):
        answer = HealthStub(channel).Check(HealthCheckRequest(service=service), timeout=60)
        assert answer.status == HealthCheckResponse.SERVING
    assert https.get("/health").json() == {"status": "serving"}
    assert https.get("/").headers["content-type"].startswith("text/html")


def test_the_client_needs_the_token_and_a_certificate_that_it_trusts(guarded, tmp_path):
    def presets(address=guarded.address, token=TOKEN, tls_ca=guarded.ca):
        with tabq.connect(address, token=token, tls_ca=tls_ca) as client:
            return client.list_presets()

    assert "tutorial" in presets()
    with pytest.raises(tabq.Unauthenticated, match="set TABQ_TOKEN"):
        presets(token="guess")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    with pytest.raises(tabq.Unavailable, match="check its certificate"):
        presets(tls_ca=tmp_path / "other.pem")
    with pytest.raises(tabq.Unavailable, match="TLS"):
        presets(guarded.address.removeprefix("grpcs://"), tls_ca=None)


def test_an_untrusted_certificate_gets_one_line_on_the_command_line(guarded):
    ran = subprocess.run([*TABQ, "runs", "--server", guarded.address], capture_output=True)
    [line] = ran.stderr.splitlines()
    assert b"check its certificate" in line


def test_with_tls_there_is_no_plain_http(guarded):
    with pytest.raises(httpx.TransportError):
        httpx.get(f"{guarded.url.replace('https', 'http')}/health", trust_env=False)


def test_reflection_describes_every_rpc(unguarded):
    with grpc.insecure_channel(unguarded.address, DIRECT) as channel:
        reflected = ProtoReflectionDescriptorDatabase(channel)
        assert SERVICE.full_name in reflected.get_services()
        service = DescriptorPool(reflected).FindServiceByName(SERVICE.full_name)
    assert list(service.methods_by_name) == list(SERVICE.methods_by_name)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8080", "origin": "http://localhost:8080"}, 200),
        ({"host": "[::1]:8080", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "lab.example"}, 200),
        ({"origin": "https://lab.example"}, 200),  # through a proxy that rewrites Host
        ({"host": "evil.example", "origin": "http://evil.example"}, 403),
        ({"host": "localhost.evil.example"}, 403),
        ({"host": "["}, 403),
        ({"origin": "http://evil.example"}, 403),
        ({"host": "localhost:8080", "origin": "http://localhost:8888"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_without_a_token_other_sites_pages_are_kept_out(unguarded, headers, status):
    answer = httpx.get(
        f"{unguarded.url}/v1/presets", headers=headers, verify=False, trust_env=False
    )
    assert answer.status_code == status
    assert "access-control-allow-origin" not in answer.headers


def test_the_embedded_server_listens_only_in_a_private_folder(tmp_path):
    server = EmbeddedServer(str(tmp_path / "tabq.db"), 1)
    socket = Path(server.address.removeprefix("unix:"))
    assert socket.is_socket()
    assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
    server.stop()
    assert not socket.parent.exists()
