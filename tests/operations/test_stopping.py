"""Wherever a call is stopped or has to wait, the store stays sound and others go on."""

import asyncio
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

import tabq
from operations.stored import ENDLESS, select, writing
from servers import until
from tabq_engine.errors import NotFound
from tabq_engine.turns import Activity, Cores, Stopped
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.scheduling import job, scheduler
from tabq_server.store import chores, queue, run_changes, schema, worlds
from tabq_server.store.opening import open_database
from tabq_server.store.sized_cache import SizedCache
from tabq_server.store.world_cache import WorldCache
from tabq_server.transport.rest_server import _unless_caller_leaves
from tabq_server.worlds.build import build_world


def wanted_while(condition):
    return Activity(Cores(1), condition).running()


def count(database, table):
    return select(database, sa.select(sa.func.count()).select_from(table))[0][0]


def stop():
    raise Stopped


@pytest.fixture
def opened(tmp_path):
    with closing(open_database(str(tmp_path / "tabq.db"))) as database:
        yield database


@pytest.fixture
def stop_chores(monkeypatch):
    """From when this is called, a chore stops after its first piece, until that is undone."""

    def begin():
        monkeypatch.setattr(chores, "_TRANSACTION_SECONDS", 0)
        monkeypatch.setattr(chores, "stop_if_unwanted", stop)
        monkeypatch.setattr(run_changes, "_NEW_RUNS", 2)
        monkeypatch.setattr(run_changes, "_RUNS", 2)
        return monkeypatch.undo

    monkeypatch.setattr(scheduler, "_WATCH_SECONDS", 0.02)
    return begin


def test_a_load_that_is_stopped_leaves_no_cursor_open(opened):
    with tabq.connect(database=opened.path) as client:
        world_id = client.create_world("tutorial").id
    answers = iter([True, True])  # as it begins, and for the first array
    with pytest.raises(Stopped) as stopped, wanted_while(lambda: next(answers, False)):
        WorldCache(opened).load(world_id)
    with writing(opened.path) as connection:
        worlds.give_name(connection, world_id, "later")
    with opened.read() as connection:
        assert worlds.find(connection, "later") == world_id
    assert stopped.traceback  # which has kept the cursor alive until now


def test_a_world_that_has_gone_is_not_found(opened):
    with pytest.raises(NotFound, match="has just been deleted"):
        WorldCache(opened).load("0" * 16)


@pytest.mark.parametrize("same_process", [True, False])
def test_nothing_is_written_for_a_caller_who_left_while_waiting(opened, same_process, monkeypatch):
    monkeypatch.setattr("tabq_server.store.database._LONG_WAIT_SECONDS", -1)
    has_begun, has_left = Event(), Event()

    def write():
        with pytest.raises(Stopped), wanted_while(lambda: not has_left.is_set()):
            has_begun.set()
            with opened.write():
                pass

    with (
        ThreadPoolExecutor(1) as pool,
        opened.write() if same_process else writing(opened.path),
    ):
        waiting = pool.submit(write)
        assert has_begun.wait(60)
        has_left.set()
        if same_process:  # its thread is free even while the lock isn't
            waiting.result(60)
    waiting.result()


def test_a_world_is_prepared_while_others_can_write(opened, monkeypatch):
    locked = []
    monkeypatch.setattr(worlds, "give_way", lambda: locked.append(opened._write_lock.locked()))
    new = worlds.NewWorld(build_world(WorldSpec(preset="tutorial")), {})
    with new.write(opened) as connection:
        new.add(connection)
    assert (set(locked), count(opened.path, schema.worlds)) == ({False}, 1)


def test_a_failed_checkpoint_leaves_its_connection_patient(opened):
    def fail(connection, cursor, statement, *_):
        if "wal_checkpoint" in statement:
            raise sqlite3.OperationalError("disk I/O error")

    patience = opened._run("PRAGMA busy_timeout")
    sa.event.listen(opened.engine, "before_cursor_execute", fail)
    with pytest.raises((tabq.Unavailable, sqlite3.OperationalError)):
        opened.release_space()
    assert opened._run("PRAGMA busy_timeout") == patience


def test_a_train_that_is_stopped_once_stored_answers_and_is_trained(database, stop_chores):
    with tabq.connect(database=database) as client:
        go_on = stop_chores()
        queued = client.train("tutorial", runs=7, episodes=1, wait=False, fetch_runs=False)
        assert count(database, schema.runs) == 2
        go_on()
        assert client.wait(queued).succeeded_count == 7
        assert len(client.list_experiments()) == 1


def test_a_cancel_while_queueing_leaves_as_many_runs_as_it_counts(database, stop_chores):
    with tabq.connect(database=database) as client:
        go_on = stop_chores()
        queued = client.train("tutorial", epsilon=[0.1, 0.2], runs=5, fetch_runs=False, **ENDLESS)
        assert client.cancel_experiment(queued).run_count == 10
        go_on()
        until(lambda: Counter(run.status for run in client.list_runs()) == {"cancelled": 10})


def test_the_runs_of_a_half_deleted_experiment_are_gone(database, stop_chores, monkeypatch):
    with tabq.connect(database=database) as client:
        kept, deleted = client.train("tutorial", episodes=1), client.train("tutorial", runs=7)
        last = max(run.id for run in deleted.runs)
        stop_chores()
        client.delete_experiment(deleted)
        assert count(database, schema.runs) == 6
        assert [run.id for run in client.list_runs()] == [kept.best.id]
        assert client.best_run("tutorial").id == kept.best.id
        with pytest.raises(tabq.NotFound):
            client.get_run(last)
    monkeypatch.undo()
    monkeypatch.setattr(scheduler, "_WATCH_SECONDS", 3600)
    with tabq.connect(database=database):
        until(lambda: count(database, schema.runs) == 1)


@pytest.mark.parametrize("is_stored_again", [False, True])
def test_a_half_deleted_world_is_gone_and_spares_later_work(database, stop_chores, is_stored_again):
    with tabq.connect(database=database) as client:
        client.train("tutorial", runs=7, episodes=1)
        go_on = stop_chores()
        client.delete_world("tutorial", force=True)
        assert (client.list_worlds(), count(database, schema.worlds)) == ([], 1)
        later = [client.train("tutorial", episodes=1).id] if is_stored_again else []
        go_on()
        until(lambda: count(database, schema.experiments) == len(later))
        assert [experiment.id for experiment in client.list_experiments()] == later
        assert len(client.list_worlds()) == count(database, schema.worlds) == len(later)


def test_a_cancel_scores_nothing(tmp_path):
    path = tmp_path / "tabq.db"
    with tabq.connect(database=path) as client:
        trained = client.train("tutorial")
        with writing(path) as connection:  # as if its score had been sampled
            connection.execute(schema.runs.update().values(margin=1.0, total_reward=9.0))
        assert client.cancel_experiment(trained).best.total_reward == 9
        assert client.get_experiment(trained).best.total_reward == 7
        assert client.best_run("tutorial").total_reward == 7


def test_a_sweeps_last_take_reads_nothing_and_progress_does_not_wait(opened, monkeypatch):
    monkeypatch.setattr(scheduler.Scheduler, "submit", lambda *_: None)
    monkeypatch.setattr(scheduler, "_WATCH_SECONDS", 3600)
    with tabq.connect(database=opened.path) as client:
        queued = client.train("tutorial", epsilon=[0.1, 0.2, 0.3], **ENDLESS)
    sweep, unfinished, steps = job.Job(opened, WorldCache(opened), queued.id), queue.unfinished, []

    def read(*arguments):
        steps.append(sweep.progress().steps)
        return unfinished(*arguments)

    monkeypatch.setattr(queue, "unfinished", read)
    assert [sweep.take(1) is None for _ in range(4)] == [False, False, False, True]
    assert steps == [0, 0, 0]


def test_callers_share_one_load_and_take_over_one_that_was_stopped():
    cache, loads, may_end = SizedCache(room=100, overhead=1), [], Event()

    def load():
        loads.append(None)
        assert may_end.wait(60)
        return SimpleNamespace(size=1)

    with pytest.raises(Stopped):
        cache.get("key", stop)
    with ThreadPoolExecutor(4) as pool:
        asked = [pool.submit(cache.get, "key", load) for _ in range(4)]
        until(lambda: all(call.running() for call in asked))
        assert cache.get("other", lambda: SimpleNamespace(size=2)).size == 2
        may_end.set()
    assert (len(loads), len({id(call.result()) for call in asked})) == (1, 1)


def test_a_handlers_own_timeout_is_not_taken_for_a_caller_who_left():
    async def time_out():
        raise TimeoutError

    staying = SimpleNamespace(receive=asyncio.Event().wait)
    with pytest.raises(TimeoutError):
        asyncio.run(_unless_caller_leaves(staying, time_out()))
