"""The client that a command works with."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

import tabq
from tabq import local
from tabq.display.text import shown
from tabq_engine.errors import NotFound

_COMMANDS_THAT_STORE = {"train", "create-world"}


@contextmanager
def connected(
    server: str | None, database: str | None, token: str | None
) -> Iterator["tabq.Client"]:
    """Where there is no database yet, a command that stores nothing gets one that it discards."""
    is_remote = server or (not database and os.environ.get("TABQ_SERVER"))
    stores = click.get_current_context().command.name in _COMMANDS_THAT_STORE
    location = database or os.environ.get("TABQ_DATABASE")
    if is_remote or stores or not (missing := local.missing_database(location)):
        with tabq.connect(server, database=database, token=token) as client:
            yield client
        return
    absence = f"there is no tabq database at {missing}"
    with (
        tempfile.TemporaryDirectory(prefix="tabq-") as folder,
        tabq.connect(database=Path(folder, "empty.db")) as client,
    ):
        try:
            yield client
        except NotFound as error:
            raise NotFound(f"{error} ({absence})") from None
    if database:  # which may be mistyped
        click.echo(f"tabq: {shown(absence)}", err=True)
