"""The client that a command works with."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import tabq
from tabq import local
from tabq_engine.errors import NotFound

# What a command does with the database. One that only computes needs nothing to be stored.
Use = Literal["reads", "stores", "computes"]


@contextmanager
def connected(
    server: str | None, database: str | None, token: str | None, use: Use
) -> Iterator["tabq.Client"]:
    """Where there is no database yet, a command that stores nothing gets one that it discards."""
    is_remote = server or (not database and os.environ.get("TABQ_SERVER"))
    missing = None if is_remote or use == "stores" else local.missing_database(database)
    if not missing:
        with tabq.connect(server, database=database, token=token) as client:
            yield client
        return
    absence = f"there is no tabq database at {missing}"
    if database and use == "reads":
        raise NotFound(f"{absence}; check --database")
    with (
        tempfile.TemporaryDirectory(prefix="tabq-") as folder,
        tabq.connect(database=Path(folder, "empty.db")) as client,
    ):
        try:
            yield client
        except NotFound as error:
            raise NotFound(f"{error} ({absence})") from None
