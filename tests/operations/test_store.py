"""The store's own promises, on each kind of database."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import tabq
from operations.stored import ENDLESS, fingerprints, select, writing
from servers import until
from tabq_engine.errors import NotPossible
from tabq_engine.training.reports import Progress, Report, RunReport
from tabq_server.store import opening, queue, runs
from tabq_server.store import schema as tables
from tabq_server.store.opening import VERSION_TABLE, open_database, revision_of

VERSION = sa.text(f"SELECT * FROM {VERSION_TABLE}")


def table_names(location):
    with writing(location) as connection:
        return sa.inspect(connection).get_table_names()


@pytest.fixture
def add_revision(tmp_path, monkeypatch):
    """Give tabq one more migration, which makes a table and then does something else."""

    def add(then="pass"):
        folder = shutil.copytree(opening.MIGRATIONS, tmp_path / "migrations")
        latest = max(path.stem for path in folder.glob("versions/[0-9]*.py"))
        (folder / "versions/9000.py").write_text(
            f"from alembic import op\nrevision, down_revision = '9000', '{latest}'\n"
            f"def upgrade():\n    op.execute('CREATE TABLE notes (note TEXT)')\n    {then}\n"
        )
        monkeypatch.setattr(opening, "MIGRATIONS", folder)
        return latest

    return add


@pytest.fixture
def trained(database):
    with tabq.connect(database=database) as client:
        client.train("tutorial", runs=3)
    return database


def test_the_migrations_make_the_declared_tables(database):
    options = {"version_table": VERSION_TABLE, "compare_type": True}
    with closing(opening.locate(database)) as empty:
        opening.migrate(empty)
        with empty.read() as connection:
            context = MigrationContext.configure(connection, opts=options)
            assert compare_metadata(context, tables.metadata) == []


def test_the_best_run_comes_from_an_index(database):
    with tabq.connect(database=database) as client:
        trained = client.train("tutorial", runs=1000, episodes=1, fetch_runs=False)
    explain = "EXPLAIN" if "://" in database else "EXPLAIN QUERY PLAN"
    scopes = {runs.best_on_world: trained.world, runs.best_of_experiment: trained.id}
    with writing(database) as connection:
        connection.exec_driver_sql("ANALYZE")
        asked = []
        sa.event.listen(connection, "before_cursor_execute", lambda *a: asked.append(a[2:4]))
        for best, key in scopes.items():
            assert best(connection, key).id == trained.best.id
            statement, values = asked[-1]
            plan = str(connection.exec_driver_sql(f"{explain} {statement}", values).all())
            assert "runs_by_" in plan
            assert not any(step in plan for step in ("Sort", "Seq Scan", "TEMP B-TREE", "SCAN"))


def test_unfinished_runs_come_from_indexes_of_their_own(tmp_path):
    with tabq.connect(database=tmp_path / "tabq.db") as client:
        client.train("tutorial", runs=3, **ENDLESS)
    with writing(tmp_path / "tabq.db") as connection:
        [(experiment, earlier)], asked = queue.owners(connection), []
        sa.event.listen(connection, "before_cursor_execute", lambda *a: asked.append(a[2:4]))
        queue.take_over(connection, experiment, earlier, 1)
        assert [run.seed for run in queue.unfinished_by_seed(connection, experiment, 1, 8)] == [
            1,
            2,
        ]
        _, checkpoints, snapshots, _, by_seed = (
            str(connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", values).all())
            for statement, values in asked.copy()
        )
    assert "running_runs" in checkpoints and "running_runs" in snapshots
    assert "unfinished_runs" in by_seed and "TEMP B-TREE" not in by_seed


def test_an_upgrade_keeps_the_runs_and_backs_up_a_file_first(trained, add_revision, tmp_path):
    before, earlier = fingerprints(trained), add_revision()
    for _ in range(2):
        open_database(trained).close()
    assert select(trained, VERSION) == [("9000",)]
    assert "notes" in table_names(trained)
    assert fingerprints(trained) == before

    backups = tmp_path.glob("*.before-upgrade-*")
    found = [(select(backup, VERSION), fingerprints(backup)) for backup in list(backups)]
    assert found == ([] if "://" in trained else [([(earlier,)], before)])


def test_a_failed_upgrade_changes_nothing(trained, add_revision):
    earlier = add_revision(then="1 / 0")
    with pytest.raises(ZeroDivisionError):
        open_database(trained)
    assert select(trained, VERSION) == [(earlier,)]
    assert "notes" not in table_names(trained)


@pytest.mark.parametrize(
    ("table", "complaint"),
    [("grades", "isn't a tabq database"), (VERSION_TABLE, "from a newer version of tabq")],
)
def test_a_foreign_or_newer_database_is_refused_untouched(database, tmp_path, table, complaint):
    with writing(database) as connection:
        connection.exec_driver_sql(f"CREATE TABLE {table} AS SELECT '9999' AS version_num")
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(tabq.NotPossible, match=complaint):
        tabq.connect(database=database)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files
    assert table_names(database) == [table]


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    essay = tmp_path / "essay.txt"
    essay.write_text("On learning. " * 100)
    with pytest.raises(tabq.Error, match="not a database"):
        tabq.connect(database=essay)
    assert list(tmp_path.iterdir()) == [essay]
    assert essay.read_text() == "On learning. " * 100


def test_writers_that_all_arrive_at_once_lose_no_update(database):
    def add_ten(_):
        with closing(open_database(database)) as opened:
            for _ in range(10):
                with opened.write() as connection:
                    connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS tally (n INTEGER)")
                    seen = connection.exec_driver_sql("SELECT count(*) FROM tally").scalar()
                    connection.exec_driver_sql(f"INSERT INTO tally VALUES ({seen})")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_ten, range(6)))
    assert sorted(select(database, sa.text("SELECT n FROM tally"))) == [(n,) for n in range(60)]


def test_an_owners_lock_lasts_as_long_as_its_holder(database):
    with closing(open_database(database)) as other:
        with closing(open_database(database)) as holder:
            holder.hold(2**61)
            assert (other.is_held(2**61), other.is_held(7)) == (True, False)
        until(lambda: not other.is_held(2**61))


def test_only_the_present_owner_may_store_results_or_be_taken_over(database):
    with tabq.connect(database=database) as client:
        client.train("tutorial", **ENDLESS)
    failure = Report(runs=[RunReport(1, 0, 0, "error")])
    status = sa.select(tables.runs.c.status)
    with writing(database) as connection:
        [(experiment, earlier)] = queue.owners(connection)
        assert queue.take_over(connection, experiment, earlier, 1)
        assert not queue.take_over(connection, experiment, earlier, 2)
        queue.record(connection, experiment, earlier, failure, Progress())
        assert connection.scalar(status) != "failed"
        queue.record(connection, experiment, 1, failure, Progress())
        assert connection.scalar(status) == "failed"


def test_opening_a_file_does_not_wait_for_a_writer(tmp_path):
    path = str(tmp_path / "tabq.db")
    open_database(path).close()
    with ThreadPoolExecutor() as pool, writing(path):
        opened = pool.submit(open_database, path).result(timeout=30)
        assert revision_of(opened)
        opened.close()


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_missing_privilege_is_one_line(database):
    as_reader = sa.make_url(database).update_query_dict({"options": "-c role=pg_monitor"})
    with pytest.raises(NotPossible, match=r"^.*permission denied.*\Z"):
        open_database(as_reader.render_as_string(hide_password=False))
