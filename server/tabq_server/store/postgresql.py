"""PostgreSQL, with advisory locks where SQLite has file locks."""

import threading
from pathlib import Path

import sqlalchemy as sa

from tabq_engine.errors import NotPossible
from tabq_proto.extras import needs_extra
from tabq_server.store.database import Database

_WRITERS_LOCK = int.from_bytes(b"tabq")


class Postgresql(Database):
    def __init__(self, url: sa.URL) -> None:
        try:
            engine = sa.create_engine(
                url.set(drivername="postgresql+psycopg"),
                # Without an encoding, a database in SQL_ASCII would give its text as bytes.
                connect_args={"connect_timeout": 10, "client_encoding": "utf8"},
                pool_pre_ping=True,
                pool_size=16,
                max_overflow=-1,  # a call may need two at once, so waiting for one could deadlock
            )
        except ImportError as error:
            raise needs_extra("PostgreSQL", "postgresql") from error
        super().__init__(engine, str(url.set(query={})))  # which hides the password
        self._holder: sa.Connection | None = None
        self._holding = threading.Lock()

    def _begin(self, connection: sa.Connection, writes: bool) -> None:
        if writes:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_WRITERS_LOCK)))
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def hold(self, owner: int) -> None:
        """Asking again takes the lock back if the database has restarted."""
        with self._holding, self.clear_errors():
            self._holder = self._holder or self.engine.connect()
            with self._holder.begin():
                self._holder.execute(sa.select(sa.func.pg_try_advisory_lock(_key(owner))))

    def is_held(self, owner: int) -> bool:
        with self.read() as connection:
            return not connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(_key(owner))))

    def prepare(self, upgrading: bool) -> None:
        """Nothing is needed: a migration that fails is rolled back whole."""

    def backup(self, target: Path) -> None:
        raise NotPossible("tabq backs up SQLite files; for PostgreSQL, use pg_dump")

    def release_space(self) -> None:
        """Autovacuum does it."""

    def close(self) -> None:
        if self._holder:
            self._holder.close()
        super().close()


def _key(owner: int) -> sa.Cast[int]:
    return sa.cast(owner, sa.BigInteger)
