"""Transactions and locks, whichever database is behind them."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import sqlalchemy as sa

from tabq_engine.errors import InvalidInput, LimitExceeded, NotPossible, Unavailable

Connection = sa.Connection


class Database(ABC):
    """Writers take turns, across processes too; readers see one moment and never wait."""

    def __init__(self, engine: sa.Engine, name: str) -> None:
        self.engine = engine
        self.name = name  # safe to show
        self._turn = threading.Lock()

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction(writes=False)

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """What is written is on disk when the block ends."""
        with self._turn, self._transaction(writes=True) as connection:
            yield connection

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[sa.Connection]:
        with self.clear_errors(), self.engine.begin() as connection:
            self._begin(connection, writes)
            yield connection

    @contextmanager
    def clear_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DataError as error:
            raise InvalidInput(f"the database can't hold that: {cause_of(error)}") from error
        except sa.exc.IntegrityError:
            raise
        except sa.exc.ProgrammingError as error:  # such as a missing privilege; waiting won't help
            raise NotPossible(f"can't use the database {self.name}: {cause_of(error)}") from error
        except (sa.exc.DatabaseError, sa.exc.InterfaceError, OSError) as error:
            cause = cause_of(error)
            if "disk is full" in cause or "No space left" in cause:
                raise LimitExceeded(f"the disk of {self.name} is full; free some space") from error
            raise Unavailable(f"can't use the database {self.name}: {cause}") from error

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

    def close(self) -> None:
        self.engine.dispose()


def cause_of(error: Exception) -> str:
    """The driver's own first line, without the statement and its values."""
    return str(getattr(error, "orig", error)).partition("\n")[0]
