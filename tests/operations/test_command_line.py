"""What goes wrong in a shell gets one clear line, and shows no secret."""

import signal
import socket
import subprocess

import pytest
import sqlalchemy as sa

import tabq
from servers import TABQ, python, until
from tabq import cli

SECRET = "hunter2"


@pytest.fixture
def port():
    """One that is taken, and where nothing answers."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield taken.getsockname()[1]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("serve --grpc-port 0 --http-port {port}", "already in use; choose another --http-port"),
        ("serve --http-port 0 --grpc-port {port}", "already in use; choose another --grpc-port"),
        ("serve --host 0.0.0.0 --http-port {port}", "set TABQ_TOKEN, or pass --no-auth"),
        ("serve --host= --http-port {port}", "set TABQ_TOKEN, or pass --no-auth"),
        ("serve --host 0.0.0.0 --no-auth --http-port {port}", "already in use"),
        ("serve --host 0.0.0.0 --token {secret} --http-port {port}", "already in use"),
        ("serve --http-port {port} --token {secret}é", "printable ASCII"),
        ("serve --http-port {port} --tls-cert {file}", "needs both"),
        ("serve --http-port {port} --tls-cert {file} --tls-key {file}", "matching PEM pair"),
        ("serve --http-port {port} --dask 127.0.0.1:{port} --threads 2", "leave --threads out"),
        ("runs --server 127.0.0.1:{port} --token {secret}", "start one with tabq serve"),
        ("runs --server 127.0.0.1:{port} --token {secret}é", "printable ASCII"),
        ("runs --server http://127.0.0.1:{port}", "its gRPC port"),
        ("runs --database postgresql://u:{secret}@127.0.0.1:{port}/d", "can't use the database"),
        ("runs --database postgresql://u@127.0.0.1:{port}/d?password={secret}", "can't use the"),
        ("runs --database postgresql://u:{secret}@127.0.0.1:{port}/d?colour=red", "colour"),
        ("runs --database postgresql://u:a@{secret}@127.0.0.1:{port}/d", "%40"),
        ("runs --database postgresql://u:{secret}/d", "give a file's path, or postgresql://"),
        ("runs --database mysql://u:{secret}@127.0.0.1/d", "give a file's path, or postgresql://"),
        ("runs --database :memory:", "kept on disk"),
        ("train tutorial --database {file}/tabq.db", "can't use the database"),
    ],
)
def test_a_mistake_gets_one_line(arguments, complaint, port, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("TABQ_DATABASE", str(tmp_path / "tabq.db"))
    words = [word.format(port=port, secret=SECRET, file=__file__) for word in arguments.split()]
    assert cli.run(words) == 1
    [line] = capfd.readouterr().err.splitlines()
    assert complaint in line
    assert SECRET not in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_the_log_names_the_database_without_its_password(database, serve):
    url = sa.make_url(database)
    url = url.set(password=url.password or SECRET)
    log = serve(database=url.render_as_string(hide_password=False)).log
    assert url.database in log
    assert f":{url.password}@" not in log


def test_ctrl_c_cancels_training(tmp_path):
    path = tmp_path / "tabq.db"
    train = [*TABQ, "train", "frozenlake", "--runs", "9", "--steps", "1e14", "--database", path]
    with (
        tabq.connect(database=path) as client,
        subprocess.Popen(train, stderr=subprocess.PIPE, text=True) as command,
    ):
        try:
            until(lambda: client.list_runs(status="running"))
            command.send_signal(signal.SIGINT)
            complaints = command.communicate(timeout=30)[1]
        finally:
            command.kill()
        assert command.returncode == 130
        assert [line for line in complaints.splitlines() if line and "Compiling" not in line] == [
            "tabq: interrupted"
        ]
        assert [run.status for run in client.list_runs()] == ["cancelled"] * 9


def test_a_command_imports_nothing_slow_that_it_does_not_need(tmp_path):
    def imported(*words):
        listing = "import sys; from tabq import cli; cli.run(sys.argv[1:]); print(*sys.modules)"
        output = python(listing, *words, TABQ_DATABASE=str(tmp_path / "tabq.db"))
        return set(output.splitlines()[-1].split())

    with tabq.connect(database=tmp_path / "other.db") as client:
        client.evaluate(client.train("tutorial").best)  # so that the kernels are in the cache
    never = {"alembic", "scipy.linalg", "starlette", "uvicorn", "tqdm", "openpyxl"}
    assert imported("train", "tutorial") & never == set()
    assert imported("best", "tutorial") & {*never, "numba", "scipy"} == set()
    assert imported("--help") & {*never, "numpy", "grpc", "google.protobuf", "sqlalchemy"} == set()
