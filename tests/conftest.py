"""Real servers on real databases. TABQ_TEST_POSTGRESQL, a server's URL, adds PostgreSQL."""

import math
import os
import uuid
from contextlib import ExitStack, contextmanager

import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, settings

import tabq
from servers import Server
from tabq_engine.native.interpreting import INTERPRETER

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

INTERPRETER.spent = math.inf  # so that small tests try the machine code too

for variable in ("TABQ_SERVER", "TABQ_DATABASE", "TABQ_TOKEN", "TABQ_TLS_CA"):
    os.environ.pop(variable, None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With TABQ_TEST_EVERYTHING, as in CI, a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("TABQ_TEST_EVERYTHING"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr[2]}"
    return report


@contextmanager
def new_database(kind, folder, options=""):
    if kind == "sqlite":
        yield str(folder / "tabq.db")
        return
    if not (address := os.environ.get("TABQ_TEST_POSTGRESQL")):
        pytest.skip("no PostgreSQL: set TABQ_TEST_POSTGRESQL to a server's URL")
    url, name = sa.make_url(address), f"tabq_{uuid.uuid4().hex}"
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT"
    )
    with engine.connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name} {options}")
        yield url.set(database=name).render_as_string(hide_password=False)
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """An empty database of each kind."""
    with new_database(request.param, tmp_path) as location:
        yield location


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """One embedded server for the tests that don't mind what else is stored."""
    with tabq.connect(database=tmp_path_factory.mktemp("shared") / "tabq.db") as connected:
        yield connected


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def server(request, tmp_path_factory):
    """One `tabq serve` on each kind of database, for the same kind of tests."""
    folder = tmp_path_factory.mktemp("server")
    with new_database(request.param, folder) as location, Server(location, folder) as running:
        yield running


@pytest.fixture
def serve(tmp_path):
    """Start `tabq serve` with some options; it is stopped when the test ends."""
    with ExitStack() as stack:

        def start(*options, database=None, **environment):
            location = database or tmp_path / "tabq.db"
            return stack.enter_context(Server(location, tmp_path, *options, **environment))

        yield start
