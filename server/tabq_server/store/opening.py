"""Opening a database: whose it is, and bringing it up to date."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from platformdirs import user_data_path

from tabq_engine.errors import InvalidInput, NotFound, NotPossible
from tabq_server.store import schema
from tabq_server.store.database import Database
from tabq_server.store.postgresql import Postgresql
from tabq_server.store.sqlite import Sqlite

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "tabq_version"
_VERSION = sa.Table(  # as Alembic has it
    VERSION_TABLE, sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)
_CONNECTION_STRING = re.compile(
    r"""^[\w+.-]{2,}:(?!\d\d\D)   # a scheme or a host; but no drive, nor a time of day
      | ^[^/\\]*@[^/\\]*[:/]      # user@host/name
      | (^|[\s;])(host|hostaddr|dbname|user|password|port|server|service|database|source)\s*=
    """,
    re.VERBOSE | re.IGNORECASE,
)


def locate(location: str | None) -> Database:
    """The database at a path or a URL, not yet opened. By default, the user's own."""
    if not location:
        return Sqlite(user_data_path("tabq") / "tabq.db")
    scheme, is_url, rest = location.partition("://")
    if scheme == "sqlite" or not (is_url or _CONNECTION_STRING.search(location)):
        path = rest.removeprefix("/") if is_url else location
        if path in ("", ":memory:"):
            raise InvalidInput("database: results are kept on disk; give a file's path")
        return Sqlite(Path(path))
    if is_url and scheme.partition("+")[0] in ("postgresql", "postgres"):
        with suppress(ValueError, sa.exc.ArgumentError):
            url = sa.make_url(location)
            if "@" not in (url.host or "") + (url.database or ""):  # or a password would show
                return Postgresql(url)
    raise InvalidInput(
        "database: give a file's path, or postgresql://USER:PASSWORD@HOST:PORT/NAME, "
        "with any @ in the password written as %40; a path that looks like one can begin with ./"
    )


def open_database(location: str | None) -> Database:
    with _closed_on_error(locate(location)) as database:
        if isinstance(database, Sqlite):
            database.create()
        # Revisions are named by their files, so the usual start needn't load Alembic.
        revisions = sorted(path.stem for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
        revision = revision_of(database)
        if revision is not None and revision not in revisions:
            raise NotPossible(f"{database.name} is from a newer version of tabq; upgrade tabq")
        is_behind = revision != revisions[-1]
        database.prepare(upgrading=is_behind and revision is not None)
        if revision is None:
            _create_tables(database, revisions[-1])
        elif is_behind:
            migrate(database)
    return database


def open_existing(location: str | None) -> Database:
    """As it is, of whatever version: nothing is created or migrated."""
    if name := missing(location):
        raise NotFound(f"there is no tabq database at {name}; check --database")
    return locate(location)


def missing(location: str | None) -> str | None:
    """The database's name, if opening it would create it."""
    with closing(locate(location)) as database:
        is_absent = isinstance(database, Sqlite) and not database.path.exists()
        return database.name if is_absent or not revision_of(database) else None


@contextmanager
def _closed_on_error(database: Database) -> Iterator[Database]:
    try:
        yield database
    except BaseException:
        database.close()
        raise


def revision_of(database: Database) -> str | None:
    """None for an empty database. One that isn't ours is refused, untouched."""
    with database.read() as connection:
        tables = sa.inspect(connection).get_table_names()
        if VERSION_TABLE in tables:
            return str(connection.exec_driver_sql(f"SELECT * FROM {VERSION_TABLE}").scalar())
    if tables:
        raise NotPossible(f"{database.name} isn't a tabq database; choose another")
    return None


def _create_tables(database: Database, revision: str) -> None:
    """As the migrations would leave them, which takes a fraction of the time."""
    with database.write() as connection:
        if not sa.inspect(connection).has_table(VERSION_TABLE):  # or another process was first
            schema.metadata.create_all(connection, checkfirst=False)
            _VERSION.create(connection)
            connection.execute(_VERSION.insert(), {"version_num": revision})


def migrate(database: Database) -> None:
    """Run the migrations that it hasn't had, in one transaction."""
    from alembic import command, config

    with database.write() as connection:
        options = config.Config(attributes={"connection": connection})
        options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(options, "head")
