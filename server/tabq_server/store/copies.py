"""Copies of a SQLite file, which appear whole or not at all."""

import glob
import os
import shutil
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import sqlalchemy as sa

from tabq_engine.errors import InvalidInput, NotPossible
from tabq_server.store.database import cause_of

PRIVATE = 0o600  # the mode of a file that only its owner may read or write


def copy_to(engine: sa.Engine, target: Path) -> None:
    """Copy the database as it is at one moment. Only its maker may read the copy."""
    if target.exists():
        raise InvalidInput(f"{target} exists already; back up to a new file")
    try:
        with tempfile.TemporaryDirectory(".partial", f"{target.name}.", target.parent) as folder:
            partial = Path(folder, "copy").resolve()
            partial.touch(PRIVATE)
            _vacuum_into(engine, partial)
            with partial.open("r+b") as file:
                os.fsync(file.fileno())  # which older versions of SQLite leave out
            partial.rename(target)
    except (OSError, sqlite3.Error, sa.exc.DatabaseError) as error:
        cause = getattr(error, "strerror", None) or cause_of(error)
        raise NotPossible(f"can't back up to {target}: {cause}") from error


def copy_before_upgrade(engine: sa.Engine, path: Path) -> None:
    """Copy the file to one beside it, and clear away what a start that was killed has left."""
    for partial in path.parent.glob(f"{glob.escape(path.name)}.before-upgrade-*.partial"):
        shutil.rmtree(partial)
    copy_to(engine, Path(f"{path}.before-upgrade-{time.time_ns()}"))


def _vacuum_into(engine: sa.Engine, path: Path) -> None:
    """On another thread, since Python handles no signal while it waits for SQLite."""
    with engine.connect() as connection, ThreadPoolExecutor(1) as pool:
        driver = connection.connection.driver_connection
        assert isinstance(driver, sqlite3.Connection)
        copying = pool.submit(driver.execute, "VACUUM INTO ?", (str(path),))
        try:
            copying.result()
        finally:
            while wait([copying], timeout=0.01).not_done:  # an interrupt can come too early
                driver.interrupt()
