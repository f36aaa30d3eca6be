"""SQLite, set up so that nothing acknowledged is lost and nobody sees a lock error."""

import sqlite3
import stat
import threading
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from tabq_engine.errors import NotPossible
from tabq_server.store import copies
from tabq_server.store.database import Database

_PATIENCE_SECONDS = 3600
_OLDEST_VERSION = 3, 27  # which brought VACUUM INTO
_creating = threading.Lock()


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            raise NotPossible(
                f"this Python has SQLite {sqlite3.sqlite_version}, and tabq needs 3.27 or later; "
                "use a newer Python, such as conda's, or PostgreSQL"
            )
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

    def create(self) -> None:
        """Make the file, if it is new, for its owner alone. SQLite gives its journals that mode."""
        # Closing a file drops all of a process's locks on it, so other threads wait to open it.
        with self.clear_errors(), _creating:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(copies.PRIVATE, exist_ok=False)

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
        """Those who may use the database may take its locks, and nobody else can hold one up."""
        folder, mode = Path(f"{self.path}-locks"), stat.S_IMODE(self.path.stat().st_mode)
        may_enter = (mode & 0o444) >> 2  # whoever may read
        folder.mkdir(mode | may_enter, exist_ok=True)
        return FileLock(folder / str(name), mode=mode, thread_local=False)

    def prepare(self, upgrading: bool) -> None:
        # Switching to WAL fails at once, without waiting, if another process is doing it too.
        with self.clear_errors(), self._lock("setup"):
            if upgrading:
                copies.copy_before_upgrade(self.engine, self.path)
            # Setting these is a write, which would make every start wait for other writers.
            if self._run("PRAGMA journal_mode") != "wal":
                layout = "PRAGMA page_size = 8192", "PRAGMA auto_vacuum = FULL"
                self._run(*layout, "PRAGMA journal_mode = WAL")

    def backup(self, target: Path) -> None:
        copies.copy_to(self.engine, target)

    def catch_up(self) -> None:
        self._run("PRAGMA wal_checkpoint(PASSIVE)")

    def release_space(self) -> None:
        # Only if no reader is in the way: waiting for one would hold up every writer.
        with self.clear_errors(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 200").close()
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
            finally:
                patience = f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000}"
                connection.exec_driver_sql(patience).close()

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
