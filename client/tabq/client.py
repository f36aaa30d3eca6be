"""The Python client."""

import os
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from tabq import forks, local
from tabq.calls.experiments import ExperimentCalls
from tabq.calls.policies import PolicyCalls
from tabq.calls.worlds import WorldCalls
from tabq.connection import Connection
from tabq.resources import Resources
from tabq.simulators.known import Simulators
from tabq_engine.errors import InvalidInput


def connect(
    server: str | None = None,
    *,
    database: str | Path | None = None,
    token: str | None = None,
    tls_ca: str | Path | None = None,
    threads: int | None = None,
    timeout: float | None = 600,
    patience: float | None = 60,
) -> "Client":
    """Connect to a server, or start one inside this process on a database.

        with tabq.connect() as client:
            print(client.train("tutorial", runs=20).best)

    Args:
        server: A server's gRPC address, such as "localhost:50051". By default TABQ_SERVER; with
            neither, a server starts inside this process.
        database: For that server: a SQLite file or a postgresql:// URL. By default TABQ_DATABASE,
            or else tabq.db in your data folder.
        token: The token that `server` asks for. By default TABQ_TOKEN.
        tls_ca: A PEM file of the authority that signed its certificate. By default TABQ_TLS_CA.
        threads: How many threads train inside this process, and how many workers on a simulator
            of your own: by default, one for each core.
        timeout: How many seconds a call may take. None sets no limit.
        patience: How many seconds a server that goes away gets to come back. None sets no limit.
    """
    forks.check_usable()
    if server and database:
        raise InvalidInput("a server has its own database; give one or the other")
    if threads is not None and threads < 1:
        raise InvalidInput(f"threads must be at least 1, not {threads}")
    if not (server or database):
        server = os.environ.get("TABQ_SERVER")
    is_remote = bool(server)
    with ExitStack() as stack:
        if server:
            token = token or os.environ.get("TABQ_TOKEN")
            tls_ca = tls_ca or os.environ.get("TABQ_TLS_CA")
        else:
            stack.enter_context(forks.serving())
            embedded = local.start_embedded(database, threads)
            stack.callback(embedded.stop)
            server, token, tls_ca = embedded.address, embedded.token, None
        connection = Connection(server, token, tls_ca, timeout, patience, may_be_older=is_remote)
        stack.callback(connection.close)
        return Client(connection, stack.pop_all(), threads, is_embedded=not is_remote)


class Client(WorldCalls, ExperimentCalls, PolicyCalls):
    """Trains, scores and finds Q-tables on one server. `tabq.connect` makes one.

    Wherever a method takes a world, give a World, its name or id, or any source that
    `create_world` takes. Give a run as a Run or its id, and an experiment as an Experiment, its
    id, or a name for the latest of that name. Every error is a subclass of `tabq.Error`.

    Attributes:
        is_embedded: Whether the server runs inside this process, and so stops with the client.
    """

    def __init__(
        self, connection: Connection, resources: ExitStack, cores: int | None, is_embedded: bool
    ) -> None:
        self.is_embedded = is_embedded
        simulators = resources.enter_context(closing(Simulators(connection, cores)))
        super().__init__(connection, simulators)
        self._resources = Resources(self, resources)

    def close(self) -> None:
        """Disconnect, and stop the server if it is inside this process.

        The runs that such a server leaves unfinished go on when the database is next in use.
        """
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
