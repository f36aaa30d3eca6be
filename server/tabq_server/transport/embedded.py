"""A server inside the user's own process, on a socket that no other user can open."""

import asyncio
import tempfile
import threading
from contextlib import AsyncExitStack, closing
from functools import cache

from tabq_server.scheduling.executors import Threads
from tabq_server.store.opening import open_database
from tabq_server.transport.access import Access
from tabq_server.transport.grpc_server import grpc_server
from tabq_server.transport.service import Service

_GRACE_SECONDS = 0.1  # with none, gRPC's client writes a complaint to stderr
_starting = threading.Lock()


class EmbeddedServer:
    """Serves gRPC at `address`, from a background thread, until it is stopped."""

    def __init__(self, database: str | None, threads: int | None) -> None:
        with _starting:
            self._loop = _shared_loop()
        self._stack = AsyncExitStack()
        starting = asyncio.run_coroutine_threadsafe(self._start(database, threads), self._loop)
        self.address = starting.result()

    async def _start(self, location: str | None, threads: int | None) -> str:
        async with AsyncExitStack() as stack:
            database = await asyncio.to_thread(open_database, location)
            stack.callback(database.close)
            service = stack.enter_context(closing(Service(database, Threads(threads))))
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tabq-"))  # mode 0700
            address = f"unix:{folder}/grpc"
            server = grpc_server(service, Access())
            server.add_insecure_port(address)
            await server.start()
            stack.push_async_callback(server.stop, _GRACE_SECONDS)
            self._stack = stack.pop_all()
        return address

    def stop(self) -> None:
        """Stop serving and training, and close the database."""
        asyncio.run_coroutine_threadsafe(self._stack.aclose(), self._loop).result()


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    """One for the process, since grpc.aio's poller is shared and trips over a second loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tabq-server", daemon=True).start()
    return loop
