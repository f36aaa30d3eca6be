"""Other people's machines, each stood in for by the condition that sets it apart."""

import re
import shlex
import socket
import sqlite3
import subprocess
import tempfile
import tomllib
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import sqlalchemy as sa
import yaml
from distributed import system
from distributed.worker_memory import parse_memory_limit
from packaging.requirements import Requirement

import tabq
from conftest import new_database
from servers import TABQ, python, tabq_after
from tabq_server.transport import embedded

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
INTEL_MAC = {"sys_platform": "darwin", "platform_machine": "x86_64"}
OTHER_MACHINES = (
    {"sys_platform": "darwin", "platform_machine": "arm64"},
    {"sys_platform": "linux", "platform_machine": "x86_64"},
)


def allows(lines, machine, name, version):
    requirements = [Requirement(line) for line in lines if not line.startswith("#")]
    applying = [one for one in requirements if not one.marker or one.marker.evaluate(machine)]
    return all(version in one.specifier for one in applying if one.name == name)


def test_an_intel_mac_is_asked_only_for_what_has_wheels_there():
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    for name, version in ("numba", "0.62.1"), ("llvmlite", "0.45.1"), ("numpy", "2.3.5"):
        assert allows([*pins, *PROJECT["dependencies"]], INTEL_MAC, name, version)
        assert not any(allows(pins, machine, name, version) for machine in OTHER_MACHINES)
    assert not allows(PROJECT["dependencies"], INTEL_MAC, "numba", "0.63.0")
    assert all(allows(PROJECT["dependencies"], one, "numba", "0.63.0") for one in OTHER_MACHINES)


@pytest.mark.parametrize("version", ["0.29.1", "1.2.0"])
def test_a_courses_own_gymnasium_is_left_in_place(version):
    assert allows(PROJECT["optional-dependencies"]["gymnasium"], {}, "gymnasium", version)


def test_only_the_health_check_and_reflection_need_the_packages_that_replace_protobuf(serve):
    assert not [line for line in PROJECT["dependencies"] if re.search("health|reflection", line)]
    without_them = "import sys; sys.modules.update(grpc_health=None, grpc_reflection=None)"
    server = serve(command=tabq_after(without_them))
    assert 'pip install ".[serve]"' in server.log
    script = f"{without_them}; import tabq; print(tabq.connect(database=sys.argv[1]).list_runs())"
    assert python(script, server.database)
    with tabq.connect(server.address) as client:
        assert client.list_runs() == []


def test_no_statement_needs_more_than_sqlite_3_34(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 34, 1))
    statements = []

    def note(_, __, statement, *___):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        with tabq.connect(database=tmp_path / "tabq.db") as client:
            experiment = client.train("tutorial", runs=2, labels={"week": "1"})
            client.get_summary(client.cancel_experiment(experiment))
            client.delete_experiment(experiment)
            client.delete_world("tutorial")
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    newer = re.compile(r"RETURNING|DROP COLUMN|MATERIALIZED|->|(RIGHT|FULL) (OUTER )?JOIN")
    assert experiment.succeeded_count == 2
    assert statements and not list(filter(newer.search, statements))


def test_a_sqlite_that_is_too_old_is_named_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(tabq.NotPossible, match=r"needs 3\.27 or later"):
        tabq.connect(database=tmp_path / "tabq.db")
    assert not list(tmp_path.iterdir())


def test_a_postgresql_database_in_sql_ascii_holds_any_name(tmp_path):
    ascii_only = "ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0"
    with (
        new_database("postgresql", tmp_path, ascii_only) as location,
        tabq.connect(database=location) as client,
    ):
        client.train("tutorial", name="café 学习")
        assert client.get_experiment("café 学习").name == "café 学习"


@pytest.mark.parametrize("name", ["100%41 #1?é", "long" * 30])
def test_the_embedded_server_takes_any_temporary_folder(name, tmp_path, monkeypatch, capfd):
    with tempfile.TemporaryDirectory(name) as folder, monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", folder)
        with tabq.connect(database=tmp_path / "tabq.db") as client:
            assert client.list_worlds() == []
        assert not list(Path(folder).iterdir())
    assert capfd.readouterr().err == ""


def test_with_no_unix_sockets_the_embedded_server_asks_for_a_token(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "socket", SimpleNamespace(socket=socket.socket))  # as on Windows
    with tabq.connect(database=tmp_path / "tabq.db") as client:
        assert client.list_worlds() == []
        with (
            tabq.connect(client._connection._address) as other,
            pytest.raises(tabq.Unauthenticated),
        ):
            other.list_worlds()


LIKE_WINDOWS = """
import mimetypes, socket

for suffix in (".js", ".css", ".html", ".svg"):
    mimetypes.add_type("text/plain", suffix)  # as other programs leave them in the registry

def create_server(address, create=socket.create_server, **options):
    if address[1] == 50051:
        raise PermissionError(13, "An attempt was made to access a socket in a way forbidden")
    return create(address, **options)

socket.create_server = create_server
"""


def test_the_dashboard_has_its_media_types_whatever_the_system_says(serve):
    server, web = serve(command=tabq_after(LIKE_WINDOWS)), ROOT / "server/tabq_server/web"
    wanted = {"js": "text/javascript", "css": "text/css", "html": "text/html", "svg": "image/svg"}
    for suffix, media_type in wanted.items():
        path = next(web.rglob(f"*.{suffix}")).relative_to(web)
        response = httpx.get(f"{server.url}/web/{path}", trust_env=False)
        assert response.headers["content-type"].startswith(media_type)


def test_a_reserved_port_is_passed_over_unless_it_was_asked_for(tmp_path):
    command = [*tabq_after(LIKE_WINDOWS), "serve", "--http-port=0", "--database", tmp_path / "db"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            warning, _, address = (server.stderr.readline() for _ in range(3))
            assert "reserves port 50051" in warning
            with tabq.connect(address.split()[-1]) as client:
                assert client.list_worlds() == []
        finally:
            server.kill()
    refused = subprocess.run([*command, "--grpc-port=50051"], capture_output=True, text=True)
    assert "choose another --grpc-port" in refused.stderr


def test_redirected_output_keeps_its_arrows(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # what Windows gives a file or a pipe
    solve = [*TABQ, "solve", "tutorial", "--database", tmp_path / "tabq.db"]
    assert "→" in subprocess.run(solve, capture_output=True).stdout.decode()


def test_install_lines_have_no_single_quotes_which_cmd_would_pass_on():
    folders = "docs", "client", "server", "proto/tabq_proto"
    files = [path for folder in folders for path in (ROOT / folder).rglob("*.[mp][dy]")]
    for path in (*ROOT.glob("*.md"), *files):
        assert not re.search(r"pip install[^`\n\"]*'", path.read_text()), path


def compose_service(file, name, **variables):
    """With ${NAME:-default} filled in as compose does."""
    text = (ROOT / file).read_text()
    filled = re.sub(r"\${(\w+):-(.*?)}", lambda found: variables.get(found[1], found[2]), text)
    return yaml.safe_load(filled)["services"][name]


def test_compose_can_publish_other_ports():
    chosen = compose_service("docker-compose.yml", "tabq", TABQ_GRPC_PORT="1", TABQ_HTTP_PORT="2")
    assert chosen["ports"] == ["127.0.0.1:1:50051", "127.0.0.1:2:8080"]


def test_a_compose_worker_may_use_all_of_the_memory():
    words = shlex.split(compose_service("docker-compose.cluster.yml", "worker")["command"])
    limit = words[words.index("--memory-limit") + 1]
    assert parse_memory_limit(limit, 1, total_cores=16, logger=None) == system.MEMORY_LIMIT
