"""A client's life in its process: forks, garbage collection, exit, and a network that goes dead."""

import gc
import socket
import threading
from contextlib import closing, suppress

import tabq
from operations.stored import writing
from servers import python, until
from tabq import connection
from tabq_server.transport import service

FORKING = """
import contextlib, multiprocessing, os, sys
import tabq

def count_worlds(inherited):
    try:
        with client if inherited else tabq.connect(database=sys.argv[1]) as used:
            return len(used.list_worlds())
    except tabq.NotPossible as error:
        return error

def in_a_forked_worker(inherited):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.apply(count_worlds, [inherited]))

with tabq.connect(database=sys.argv[1]) as client:
    client.train("tutorial")
    with contextlib.suppress(tabq.NotFound):
        client.get_run(9)  # an error's traceback can keep a closed server from being freed
    in_a_forked_worker(inherited=False)
    in_a_forked_worker(inherited=True)
    if os.fork() == 0:
        sys.exit()  # which leaves the block, and runs all that was registered for the exit
    os.wait()
    with tabq.connect(client._connection._address) as newcomer:
        print(len(newcomer.list_worlds()))
in_a_forked_worker(inherited=False)
"""


def test_a_forked_worker_connects_or_is_told_at_once_what_to_do(tmp_path):
    *refusals, in_parent, after_closing = python(FORKING, tmp_path / "tabq.db").splitlines()
    assert ['get_context("spawn")' in refusal for refusal in refusals] == [True, True]
    assert (in_parent, after_closing) == ("1", "1")


def test_a_client_that_is_collected_on_the_servers_thread_freezes_no_other(tmp_path, monkeypatch):
    call, locks = service.Service.call, tmp_path / "left.db-locks"

    def collect_and_call(*arguments):
        gc.collect()
        return call(*arguments)

    with tabq.connect(database=tmp_path / "kept.db", timeout=20) as kept:
        cycle = [tabq.connect(database=tmp_path / "left.db")]
        cycle.append(cycle)
        held = set(locks.iterdir())
        gc.collect()  # which makes it old, so that only the collection below will find it
        del cycle
        monkeypatch.setattr(service.Service, "call", collect_and_call)
        assert kept.list_worlds() == []
        until(lambda: set(locks.iterdir()) < held)


def test_a_script_ends_without_waiting_for_a_call_that_timed_out(tmp_path):
    script = """
        import sys, tabq

        client = tabq.connect(database=sys.argv[1], timeout=0.3)
        try:
            client._call("CancelExperiment", experiment="1")
        except tabq.Unavailable as error:
            print(error)
    """
    path, temporary = tmp_path / "tabq.db", tmp_path / "t"
    temporary.mkdir()
    with tabq.connect(database=path) as client:
        client.train("tutorial", episodes=1)
    with writing(path):  # which the call would wait an hour for
        assert "didn't answer in time" in python(script, path, TMPDIR=str(temporary))
    assert not list(temporary.iterdir())  # the client was closed on the way out


class Router:
    """Passes connections on to a port. `forget` makes those that are open go silent."""

    def __init__(self, port):
        self._port, self._sockets, self._forgotten = port, [], []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def forget(self):
        self._forgotten = list(self._sockets)

    def close(self):
        for one in (self._listener, *self._sockets):
            with one, suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = (
                    self._listener.accept()[0],
                    socket.create_connection(("127.0.0.1", self._port)),
                )
                self._sockets += ends
                for pair in ends, ends[::-1]:
                    threading.Thread(target=self._pass_on, args=pair, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while (data := source.recv(65536)) and source not in self._forgotten:
                target.sendall(data)


def test_a_call_goes_on_when_the_network_has_silently_dropped_its_connection(serve, monkeypatch):
    hurried = [
        (name, min(value, 500) if "_ms" in name else value) for name, value in connection._OPTIONS
    ]
    monkeypatch.setattr(connection, "_OPTIONS", hurried)
    server = serve()
    router = Router(int(server.address.rpartition(":")[2]))
    with closing(router), tabq.connect(router.address, timeout=30) as client:
        assert client.list_worlds() == []
        router.forget()
        assert client.list_worlds() == []
