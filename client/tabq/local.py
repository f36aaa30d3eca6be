"""The one module of the client that imports the server: to start it, or to back up its file."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tabq import errors

if TYPE_CHECKING:
    from tabq_server.api.embedded import EmbeddedServer


def start_embedded(database: str | None, threads: int | None) -> "EmbeddedServer":
    from tabq_server.api.embedded import EmbeddedServer

    with _our_errors():
        return EmbeddedServer(database, threads)


def serve(**options: Any) -> None:
    from tabq_server.api import standalone

    with _our_errors():
        standalone.serve(standalone.Options(**options))


def backup(database: str | None, target: Path) -> None:
    from tabq_server.store.opening import open_existing

    with _our_errors(), closing(open_existing(database)) as source:
        source.backup(target)


@contextmanager
def _our_errors() -> Iterator[None]:
    from tabq_server.errors import Refusal

    try:
        yield
    except Refusal as refusal:
        raise getattr(errors, type(refusal).__name__)(str(refusal)) from None
