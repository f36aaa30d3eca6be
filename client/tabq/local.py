"""The one module of the client that imports the server: to start it, or to back up its file."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tabq_server.transport.embedded import EmbeddedServer


def start_embedded(database: str | None, threads: int | None) -> "EmbeddedServer":
    """Start a server inside this process."""
    from tabq_server.transport.embedded import EmbeddedServer

    return EmbeddedServer(database, threads)


def missing_database(database: str | None) -> str | None:
    """The database's name, if it doesn't exist yet."""
    from tabq_server.store.opening import missing

    return missing(database)


def serve(**options: Any) -> None:
    """Serve until interrupted, with the options of `tabq serve`."""
    from tabq_server.transport import standalone

    standalone.serve(standalone.Options(**options))


def backup(database: str | None, target: Path) -> None:
    """Copy a SQLite database, even while it is in use."""
    from tabq_server.store.opening import open_existing

    with closing(open_existing(database)) as source:
        source.backup(target)
