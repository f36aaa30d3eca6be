"""Connecting to servers that are old or silent, with no time limit, or with a change of mind."""

import math
import os
import signal
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import tabq
from servers import python, until
from tabq import connection
from tabq_proto.v1 import runs_pb2, service_pb2
from tabq_server.transport import embedded


@pytest.fixture
def stand_in():
    """Start a server on loopback that has only the given methods, and get its address."""
    server = grpc.server(ThreadPoolExecutor(4))

    def start(**methods):
        handlers = {}
        for name, function in methods.items():
            kind = "unary_stream" if name == "WatchExperiment" else "unary_unary"
            handlers[name] = getattr(grpc, f"{kind}_rpc_method_handler")(
                function, response_serializer=lambda answer: answer.SerializeToString()
            )
        service = grpc.method_handlers_generic_handler("tabq.v1.TrainingService", handlers)
        server.add_generic_rpc_handlers([service])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        return f"127.0.0.1:{port}"

    yield start
    server.stop(None)


def no_settings(*_):
    return service_pb2.ListSettingsResponse()


def test_an_older_server_is_sent_nothing_that_it_could_misread(stand_in):
    received = []
    with tabq.connect(stand_in(Train=lambda request, _: received.append(request))) as client:
        for call in client.list_runs, lambda: client.train("tutorial"), lambda: client.wait(1):
            with pytest.raises(tabq.NotPossible, match="upgrade the server"):
                call()
    assert received == []


def test_watching_takes_up_again_after_a_stream_that_brought_nothing(stand_in, monkeypatch):
    streams = []

    def watch(_, context):
        streams.append(context)
        if len(streams) == 1:
            until(lambda: not context.is_active())
        yield runs_pb2.Experiment(id=1, status="succeeded")

    monkeypatch.setattr(connection, "_WATCH_SECONDS", 0.2)
    with tabq.connect(stand_in(ListSettings=no_settings, WatchExperiment=watch)) as client:
        assert client.wait(1, fetch_runs=False).status == "succeeded"
    assert len(streams) > 1


def test_ctrl_c_tries_only_once_to_cancel(stand_in):
    cancels = []

    def watch(_, context):
        os.kill(os.getpid(), signal.SIGINT)
        until(lambda: not context.is_active())
        yield from ()

    def cancel(request, context):
        cancels.append(request)
        context.abort(grpc.StatusCode.UNAVAILABLE, "stopping")

    address = stand_in(
        ListSettings=no_settings,
        Train=lambda *_: runs_pb2.Experiment(id=1),
        WatchExperiment=watch,
        CancelExperiment=cancel,
    )
    with tabq.connect(address) as client, pytest.raises(KeyboardInterrupt):
        client.train("tutorial")
    assert len(cancels) == 1


@pytest.mark.parametrize("timeout", [None, math.inf, 1e12])
def test_there_may_be_no_time_limit(tmp_path, timeout):
    with tabq.connect(database=tmp_path / "tabq.db", timeout=timeout) as client:
        assert client.train("tutorial", episodes=1).status == "succeeded"


@pytest.mark.parametrize("timeout", [-1, math.nan, "60"])
def test_a_timeout_that_is_no_length_of_time_is_refused(tmp_path, timeout):
    with pytest.raises(tabq.InvalidInput, match="timeout must be"):
        tabq.connect(database=tmp_path / "tabq.db", timeout=timeout)


@pytest.mark.parametrize("step", ["open_database", "grpc_server"])
def test_ctrl_c_while_connecting_leaves_nothing_behind(tmp_path, monkeypatch, step):
    usual, closed = getattr(embedded, step), threading.Event()
    stop, servers = embedded.EmbeddedServer._stop, []

    def interrupted(*arguments):
        os.kill(os.getpid(), signal.SIGINT)
        until(lambda: servers)
        return usual(*arguments)

    def watched_stop(server):
        async def stop_and_tell():
            await stop(server)
            closed.set()

        servers.append(server)
        return stop_and_tell()

    monkeypatch.setattr(embedded, step, interrupted)
    monkeypatch.setattr(embedded.EmbeddedServer, "_stop", watched_stop)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        tabq.connect(database=tmp_path / "tabq.db")
    assert closed.wait(60)
    assert not list(tmp_path.glob("tabq-*"))


def test_a_fork_during_another_use_of_grpc_aio_is_not_blamed_on_a_server():
    script = """
        import asyncio, os, sys, grpc, tabq
        from tabq import forks

        async def main():
            server = grpc.aio.server()
            if os.fork() == 0:
                try:
                    forks.check_usable()
                except tabq.NotPossible as error:
                    print(error, flush=True)
                os._exit(0)
            os.wait()

        asyncio.run(main())
    """
    assert "its parent was using grpc.aio" in python(script)
