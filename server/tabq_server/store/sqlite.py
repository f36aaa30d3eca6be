"""SQLite, set up so that nothing acknowledged is lost and nobody sees a lock error."""

import sqlite3
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from tabq_engine.errors import InvalidInput, NotPossible
from tabq_server.store.database import Database, cause_of

_PATIENCE_SECONDS = 3600


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self.path)),
            # The driver's own transactions start too late to keep writers apart.
            connect_args={"timeout": _PATIENCE_SECONDS, "isolation_level": None},
            pool_size=16,
            max_overflow=-1,
        )
        sa.event.listen(engine, "connect", _configure)
        super().__init__(engine, str(self.path))
        self._held: FileLock | None = None

    def _begin(self, connection: sa.Connection, writes: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    def hold(self, owner: int) -> None:
        if self._held is None:
            with self.clear_errors():
                self._held = self._lock(owner)
                self._held.acquire()

    def is_held(self, owner: int) -> bool:
        with self.clear_errors():
            lock = self._lock(owner)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                return True
        _discard(lock)
        return False

    def _lock(self, name: object) -> FileLock:
        return FileLock(Path(f"{self.path}-locks", str(name)), thread_local=False)

    def prepare(self, upgrading: bool) -> None:
        # Switching to WAL fails at once, without waiting, if another process is doing it too.
        with self.clear_errors(), self._lock("setup"):
            if upgrading:
                self.backup(Path(f"{self.path}.before-upgrade-{time.time_ns()}"))
            # Setting these is a write, which would make every start wait for other writers.
            if self._run("PRAGMA journal_mode") != "wal":
                layout = "PRAGMA page_size = 8192", "PRAGMA auto_vacuum = FULL"
                self._run(*layout, "PRAGMA journal_mode = WAL")

    def backup(self, target: Path) -> None:
        if target.exists():
            raise InvalidInput(f"{target} exists already; back up to a new file")
        try:
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                partial = Path(folder, target.name)
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("VACUUM INTO ?", (str(partial),))
                partial.chmod(self.path.stat().st_mode)
                partial.rename(target)
        except (OSError, sa.exc.DatabaseError) as error:
            cause = getattr(error, "strerror", None) or cause_of(error)
            raise NotPossible(f"can't back up to {target}: {cause}") from error

    def release_space(self) -> None:
        # Only if no reader is in the way: waiting for one would hold up every writer.
        wait = f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000}"
        self._run("PRAGMA busy_timeout = 200", "PRAGMA wal_checkpoint(TRUNCATE)", wait)

    def _run(self, *statements: str) -> object:
        """Outside any transaction. Returns the last one's answer."""
        with self.clear_errors(), self.engine.connect() as connection:
            for statement in statements:
                result = connection.exec_driver_sql(statement)
                answer = result.scalar() if result.returns_rows else None
        return answer

    def close(self) -> None:
        super().close()
        if self._held:
            _discard(self._held)


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.executescript(
        "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -16000;"
        "PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = OFF;"
    )


def _discard(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
