"""The client that a command works with."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

import tabq
from tabq import local
from tabq_engine.errors import NotFound

_COMMANDS_THAT_STORE = {"train", "create-world"}
_COMMANDS_THAT_COMPUTE = {"solve", "evaluate", "presets"}  # which need nothing stored


@contextmanager
def connected(
    server: str | None, database: str | None, token: str | None
) -> Iterator["tabq.Client"]:
    """Where there is no database yet, a command that stores nothing gets one that it discards."""
    is_remote = server or (not database and os.environ.get("TABQ_SERVER"))
    command = click.get_current_context().command.name
    location = database or os.environ.get("TABQ_DATABASE")
    if (
        is_remote
        or command in _COMMANDS_THAT_STORE
        or not (missing := local.missing_database(location))
    ):
        with tabq.connect(server, database=database, token=token) as client:
            yield client
        return
    absence = f"there is no tabq database at {missing}"
    if database and command not in _COMMANDS_THAT_COMPUTE:
        raise NotFound(f"{absence}; check --database")
    with (
        tempfile.TemporaryDirectory(prefix="tabq-") as folder,
        tabq.connect(database=Path(folder, "empty.db")) as client,
    ):
        try:
            yield client
        except NotFound as error:
            raise NotFound(f"{error} ({absence})") from None
