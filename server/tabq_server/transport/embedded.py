"""A server inside the user's own process, which no other user can reach."""

import asyncio
import os
import secrets
import shutil
import socket
import tempfile
import threading
from concurrent.futures import wait
from contextlib import AsyncExitStack, closing
from functools import cache
from pathlib import Path
from urllib.parse import quote

from tabq_server.scheduling.executors import Threads
from tabq_server.store.opening import open_database
from tabq_server.transport.access import Access
from tabq_server.transport.grpc_server import grpc_server
from tabq_server.transport.service import Service

_GRACE_SECONDS = 0.1  # with none, gRPC's client writes a complaint to stderr
_GIVING_UP_SECONDS = 2.0  # a database may take far longer to open, and is then closed later
_starting = threading.Lock()


class EmbeddedServer:
    """Serves gRPC at `address`, from a background thread, until it is stopped.

    It listens on a Unix socket in a private folder. Where there can be none, it listens on
    loopback, and asks for a `token` that only this process knows.
    """

    def __init__(self, database: str | None, threads: int | None) -> None:
        with _starting:
            self._loop = _shared_loop(os.getpid())
        self.address = ""
        self.token: str | None = None
        self._stack = AsyncExitStack()
        self._is_wanted, self._changing = True, asyncio.Lock()
        try:
            asyncio.run_coroutine_threadsafe(self._start(database, threads), self._loop).result()
        except KeyboardInterrupt:  # which ends only the waiting, while the start goes on
            self._is_wanted = False
            wait([asyncio.run_coroutine_threadsafe(self._stop(), self._loop)], _GIVING_UP_SECONDS)
            raise

    async def _start(self, location: str | None, threads: int | None) -> None:
        async with self._changing, AsyncExitStack() as stack:
            database = await asyncio.to_thread(open_database, location)
            stack.callback(database.close)
            if not self._is_wanted:
                return
            service = stack.enter_context(closing(Service(database, Threads(threads))))
            # Of mode 0700. A TemporaryDirectory would be removed by any forked child that exits.
            folder = tempfile.mkdtemp(prefix="tabq-")
            stack.callback(shutil.rmtree, folder, ignore_errors=True)

            path = Path(folder, "grpc")
            self.token = None if _can_be_a_socket(path) else secrets.token_hex()
            server = grpc_server(service, Access(self.token))
            if self.token:
                self.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
            else:
                self.address = f"unix:{quote(bytes(path))}"  # gRPC reads it as a URL
                server.add_insecure_port(self.address)
            await server.start()
            stack.push_async_callback(server.stop, _GRACE_SECONDS)
            self._stack = stack.pop_all()

    def stop(self) -> None:
        """Stop serving and training, and close the database."""
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()

    async def _stop(self) -> None:
        async with self._changing:
            await self._stack.aclose()


def _can_be_a_socket(path: Path) -> bool:
    """Not on Windows, nor on some file systems, nor if it is longer than about 100 bytes."""
    try:
        with socket.socket(socket.AF_UNIX) as trial:
            trial.bind(bytes(path))
    except (AttributeError, OSError):
        return False
    path.unlink()
    return True


@cache
def _shared_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for the process, since grpc.aio's poller is shared and trips over a second loop.

    A forked process needs its own, since it has none of its parent's threads.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tabq-server", daemon=True).start()
    return loop
