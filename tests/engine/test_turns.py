"""Taking turns and stopping: the mechanism, and each kind of long work in the engine."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest

from servers import until
from tabq_engine import turns
from tabq_engine.errors import Limit, LimitExceeded
from tabq_engine.learning.replay import Replay, replay
from tabq_engine.memo import Memo
from tabq_engine.scoring import rollouts
from tabq_engine.scoring.chains import follow
from tabq_engine.scoring.exact import score_policies
from tabq_engine.settings import Settings
from tabq_engine.turns import Activity, Cores, Stopped, give_way, wait_for_a_core
from tabq_proto.v1.worlds_pb2 import WorldSpec
from tabq_server.worlds.build import build_world

LOG = "state,action,next_state,reward\n" + "".join(
    f"{step % 50},{step % 3},{step * step % 50},{step % 7}\n" for step in range(100_000)
)


def model(preset, **options):
    return build_world(WorldSpec(preset=preset, **options)).environment


def score_a_cycle():
    """The start leads into a loop, so the distribution never settles."""
    mdp = model("gridworld", max_steps=10**7).mdp
    policy = np.array([2, *[0] * 24], np.int32)
    return lambda: score_policies(mdp, policy[None], 0.9, None)


def sample_episodes():
    mdp = model("gridworld", slip=0.2, max_steps=10**6).mdp
    chain, _ = follow(mdp, np.zeros(25, np.int32))
    return lambda: rollouts.play(chain, seed=0).tolist()


def play_a_simulator():
    pendulum = model("pendulum", max_steps=10**6).with_settings(Settings(bins=4))
    policy = pendulum.policy(np.zeros((pendulum.n_states, pendulum.n_actions)))
    return lambda: pendulum.play(policy, 0, 2).tolist()


def solve():
    solver = model("gridworld").solver
    return lambda: solver.solve(0.99, method="value_iteration").q.tolist()


def build_a_log():
    return lambda: build_world(WorldSpec(table=LOG)).id


def wanted_for(checks, asked=None):
    asked = asked or count()
    return Activity(Cores(1), lambda: next(asked) < checks).running()


@pytest.mark.parametrize(
    "prepare", [score_a_cycle, sample_episodes, play_a_simulator, solve, build_a_log]
)
def test_long_work_comes_in_many_pieces_that_change_nothing_and_stops_between_them(prepare):
    work, asked = prepare(), count()
    with wanted_for(np.inf, asked):
        in_pieces = work()
    assert in_pieces == work()
    pieces = next(asked)
    assert pieces > 10
    with pytest.raises(Stopped), wanted_for(pieces // 3):
        work()


def test_an_endless_replay_stops():
    settings = Settings(initial_q=0.0, steps=10**15)
    endless = Replay(settings, 0, None, 1, range(1), later_steps=10**15, later_q=b"")
    with pytest.raises(Stopped), wanted_for(10):
        replay(model("tutorial"), endless)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(4) as threads:
        yield threads


def test_short_work_goes_before_long_work_that_was_waiting(pool, monkeypatch):
    monkeypatch.setattr(turns, "_OVERDUE_SECONDS", np.inf)
    monkeypatch.setattr(turns, "_MOST_DEFERENCE_SECONDS", np.inf)
    cores, order = Cores(1), []

    def work(name, seconds_so_far):
        activity = Activity(cores, lambda: True)
        activity.seconds = seconds_so_far
        with activity.running():
            wait_for_a_core()
            order.append(name)

    with Activity(cores, lambda: True).running():
        wait_for_a_core()
        waiting = [pool.submit(work, "long", 1000)]
        until(lambda: len(cores._line) == 1)
        waiting.append(pool.submit(work, "short", 0))
        until(lambda: len(cores._line) == 2)
        assert order == []
    assert [one.result(60) for one in waiting] == [None, None]
    assert order == ["short", "long"]


def test_a_thread_that_cannot_give_way_holds_nobody_up(pool):
    cores = Cores(1)

    def work():
        with Activity(cores, lambda: True).running():
            wait_for_a_core()
            return "done"

    with Activity(cores, lambda: True).running():
        wait_for_a_core()
        assert pool.submit(work).result(60) == "done"


def test_when_the_one_who_works_a_result_out_is_stopped_another_takes_it_on(pool):
    memo, cores, began, has_left = Memo(1), Cores(1), threading.Event(), threading.Event()

    def endless():
        began.set()
        while True:
            give_way()

    def ask(work, is_wanted):
        with Activity(cores, is_wanted).running():
            return memo.get("key", work)

    first = pool.submit(ask, endless, lambda: not has_left.is_set())
    try:
        assert began.wait(60)
        second = pool.submit(ask, lambda: 7, lambda: True)
        impatient = pool.submit(ask, endless, iter([True, False]).__next__)
        assert isinstance(impatient.exception(60), Stopped)
        assert not second.done()
    finally:
        has_left.set()
    assert isinstance(first.exception(60), Stopped)
    assert second.result(60) == 7


def test_a_limit_that_was_passed_is_not_tried_again():
    memo = Memo(1)
    for work in (lambda: Limit(1, "steps").check(2), lambda: 1 / 0):
        with pytest.raises(LimitExceeded, match="2 is past the limit of 1 steps"):
            memo.get("key", work)


def test_a_large_model_keeps_only_its_latest_optima():
    forest = model("forest", size=100_000)
    first = forest.optimum(0.01)
    assert forest.optimum(0.01) is first
    for hundredths in range(2, 16):
        forest.optimum(hundredths / 100)
    again = forest.optimum(0.01)
    assert again is not first
    assert again.value == first.value
