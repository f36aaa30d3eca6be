"""Transactions and locks, whichever database is behind them."""

import json
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import sqlalchemy as sa
import zstandard

from tabq_engine.errors import Error, InvalidInput, LimitExceeded, NotPossible, Unavailable
from tabq_engine.turns import holding, stop_if_unwanted

Connection = sa.Connection
_LONG_WAIT_SECONDS = 0.02  # to write, after which the caller may well have left
_PASSING = sa.exc.OperationalError, sa.exc.InterfaceError, OSError
_UNREADABLE = zstandard.ZstdError, json.JSONDecodeError  # of a value in a page that looks sound
_DAMAGE = re.compile(  # in SQLite's words, and then in PostgreSQL's
    "disk image is malformed|malformed database schema|Could not decode to UTF-8"
    "|invalid page in block|corrupted page|data is corrupt"
)


class Database(ABC):
    """One writer at a time, across processes too; readers see one moment and never wait."""

    def __init__(self, engine: sa.Engine, name: str) -> None:
        self.engine = engine
        self.name = name  # safe to show
        self._write_lock = threading.Lock()

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction(writes=False)

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """What is written is on disk when the block ends. Nothing in the block may give way.

        Work that is no longer wanted stops waiting for the lock, and writes nothing.
        """
        began = time.monotonic()
        with holding(self._write_lock), self._transaction(writes=True) as connection:
            if time.monotonic() - began > _LONG_WAIT_SECONDS:
                stop_if_unwanted()
            yield connection

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[sa.Connection]:
        with self.clear_errors(), self.engine.begin() as connection:
            self._begin(connection, writes)
            yield connection

    @contextmanager
    def clear_errors(self) -> Iterator[None]:
        """Raise errors of our own in place of the driver's."""
        try:
            yield
        except sa.exc.IntegrityError:
            raise
        except (sa.exc.DBAPIError, OSError, *_UNREADABLE) as error:
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> Error:
        """Unavailable only if waiting may help, since a client then tries again for a minute."""
        cause = cause_of(error)
        if isinstance(error, sa.exc.DataError):
            return InvalidInput(f"the database can't hold that: {cause}")
        if "disk is full" in cause or "No space left" in cause:
            return LimitExceeded(f"the disk of {self.name} is full; free some space")
        if isinstance(error, _UNREADABLE) or _DAMAGE.search(cause):
            return NotPossible(f"the database {self.name} is damaged ({cause}); restore a backup")
        may_pass = isinstance(error, _PASSING) and "readonly" not in cause
        kind = Unavailable if may_pass else NotPossible
        return kind(f"can't use the database {self.name}: {cause}")

    @abstractmethod
    def _begin(self, connection: sa.Connection, writes: bool) -> None: ...

    @abstractmethod
    def hold(self, owner: int) -> None:
        """Hold an owner's lock, which the system frees the moment that this process dies."""

    @abstractmethod
    def is_held(self, owner: int) -> bool: ...

    @abstractmethod
    def backup(self, target: Path) -> None: ...

    @abstractmethod
    def prepare(self, upgrading: bool) -> None:
        """Do what is needed, before migrating, to a database known to be ours or empty."""

    @abstractmethod
    def release_space(self) -> None: ...

    def catch_up(self) -> None:  # noqa: B027
        """Do now, while other writers can go on, what a later commit would make them wait for."""

    def close(self) -> None:
        self.engine.dispose()


def cause_of(error: Exception) -> str:
    """The driver's own first line, without the statement and its values."""
    return str(getattr(error, "orig", error)).partition("\n")[0]
