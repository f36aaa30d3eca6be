"""The one module of the client that imports the server: to start it, or to back up its file."""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tabq_server.transport.embedded import EmbeddedServer


def start_embedded(database: str | Path | None, threads: int | None) -> "EmbeddedServer":
    """Start a server inside this process."""
    from tabq_server.transport.embedded import EmbeddedServer

    return EmbeddedServer(_location(database), threads)


def missing_database(database: str | None) -> str | None:
    """The database's name, if it doesn't exist yet."""
    from tabq_server.store.opening import missing

    return missing(_location(database))


def serve(database: str | None, **options: Any) -> None:
    """Serve until interrupted, with the options of `tabq serve`."""
    from tabq_server.transport import standalone

    standalone.serve(standalone.Options(database=_location(database), **options))


def backup(database: str | None, target: Path) -> None:
    """Copy a SQLite database, even while it is in use."""
    from tabq_server.store.opening import open_existing

    with closing(open_existing(_location(database))) as source:
        source.backup(target)


def _location(database: str | Path | None) -> str | None:
    return os.fspath(database) if database else os.environ.get("TABQ_DATABASE")
