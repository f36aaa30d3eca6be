"""Which world a user's simulator is, here and in the workers."""

import logging
import os
import signal
from functools import partial
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import tabq
from simulators import examples
from simulators.examples import SlipperyWalk, Walk, played
from tabq.sources import to_spec


def digest_of(source):
    return to_spec(source, max_steps=50).simulator.digest


def turn(cell, action, rng, prize):
    """A combination lock, whose prize random play never sees."""
    return (cell + 1) * (action == cell % 5), prize * (cell == 40), cell == 40


class Config:
    def __init__(self, prize):
        self.prize = prize


def in_a_closure(prize):
    return lambda *move: turn(*move, prize)


def in_an_object(prize):
    config = Config(prize)
    return lambda *move: turn(*move, config.prize)


def in_a_namespace(prize):
    config = SimpleNamespace(prizes={(40, prize)})
    return lambda *move: turn(*move, max(config.prizes)[1])


def in_a_keyword_default(prize):
    return lambda *move, prize=prize: turn(*move, prize)


def in_a_partial(prize):
    return partial(turn, prize=prize)


def in_a_module(prize):
    examples.PRIZE = prize
    return lambda *move: turn(*move, examples.PRIZE)


def in_a_modules_function(prize):
    examples.prize = lambda: prize
    return lambda *move: turn(*move, examples.prize())


def in_a_key(prize):
    prizes = {(40, prize): "goal"}
    return lambda *move: turn(*move, max(prizes)[1])


def far_into_an_array(prize):
    prizes = np.append(np.zeros(20_000), prize)
    return lambda *move: turn(*move, prizes[-1])


@pytest.mark.parametrize(
    "kept",
    [
        in_a_closure,
        in_an_object,
        in_a_namespace,
        in_a_keyword_default,
        in_a_partial,
        in_a_module,
        in_a_modules_function,
        in_a_key,
        far_into_an_array,
    ],
)
def test_an_edited_reward_makes_another_world_wherever_it_is_kept(kept):
    first, again, edited = (
        digest_of(tabq.Simulator(lambda rng: 0, kept(prize), range(5))) for prize in (1, 1, 2)
    )
    assert first == again != edited


def test_what_is_no_rule_leaves_the_world_the_same(monkeypatch):
    class Logged(SlipperyWalk):
        def __init__(self):
            self.logger = logging.getLogger("walk")

    used, before = Logged(), digest_of(Logged)
    played(used, lambda _: 1, 3)
    monkeypatch.setattr(examples, "cell", 3, raising=False)  # also the name of an attribute
    logging.getLogger("walk").setLevel(logging.DEBUG)
    assert digest_of(used) == digest_of(Logged) == before != digest_of(Walk)


class Bandit(Walk):
    action_space = gym.spaces.Discrete(10)

    def __init__(self, draw=None):
        self.prizes = (draw or np.random.random)(10)

    def step(self, action):
        return 0, self.prizes[action], True, False, {}


def test_a_random_constructor_makes_one_world_for_all_workers(client):
    runs = client.train(Bandit, steps=3000, runs=4).runs
    assert len({run.total_reward for run in runs}) == 1
    assert client.best_run(Bandit) in runs
    with pytest.raises(tabq.InvalidInput, match="the same one each time"):
        client.train(lambda: Bandit(np.random.default_rng().random), steps=500)


def test_an_id_that_the_user_registered_is_known_to_the_workers(client, monkeypatch):
    entry = gym.envs.registration.EnvSpec(
        "Mine-v0", "simulators.examples:Walk", max_episode_steps=9
    )
    monkeypatch.setitem(gym.registry, entry.id, entry)
    for source in "Mine-v0", lambda: gym.make("Mine-v0"):
        assert client.train(source, steps=2000).best.total_reward == -3


def test_a_new_client_continues_a_simulator_that_never_ends(tmp_path):
    endless = tabq.Simulator(lambda rng: 0, lambda state, action, rng: (0, action, False), [0, 1])
    with tabq.connect(database=tmp_path / "tabq.db") as client:
        first = client.train(endless, world_options={"max_steps": 7}, steps=500).best
    with tabq.connect(database=tmp_path / "tabq.db") as client:
        more = client.train(endless, from_run=first).best
    assert (more.world, more.steps, more.total_reward) == (first.world, 1000, 7)


def test_workers_outlive_a_ctrl_c(client):
    class Interrupted(Walk):
        user = str(os.getpid())

        def reset(self, **arguments):
            if str(os.getpid()) != self.user:
                signal.raise_signal(signal.SIGINT)
            return super().reset(**arguments)

    assert client.train(Interrupted, steps=2000).best.total_reward == -3


class Drawn(Walk):
    render_mode = "human"

    def step(self, action):
        assert self.render_mode is None, "a step would wait for the screen"
        return super().step(action)


def test_an_environment_draws_nothing_while_it_is_trained(client):
    env = Drawn()
    assert client.train(env, steps=500).best.total_reward == -3
    assert env.render_mode == "human"


def test_a_run_is_not_continued_with_options_that_would_be_ignored(client):
    run = client.train(Walk(), steps=500, world_options={"max_steps": 20}).best
    with pytest.raises(tabq.InvalidInput, match="max_steps and bounds that it began with"):
        client.train(Walk(), from_run=run, world_options={"max_steps": 30})


def test_a_table_is_not_put_on_bins_with_other_bounds(client):
    table = client.get_q_table(client.train("mountain-car", steps=1000, bins=5).best)
    other = client.create_world("mountain-car", bounds=[(-1, 0), (-1, 1)])
    with pytest.raises(tabq.InvalidInput, match=r"option bounds=\[\(-1.2, "):
        client.train(other, from_table=table, steps=1)
    same = client.create_world("mountain-car", bounds=table.bounds)
    assert client.train(same, from_table=table, steps=1).best.steps == 1


def test_all_actions_may_be_any_collection():
    for all_actions in np.arange(3), {2, 1, 0}:
        lock = tabq.Simulator(lambda rng: 0, in_a_partial(1), lambda _: [0, 1], all_actions)
        assert to_spec(lock, max_steps=50).simulator.actions == ["0", "1", "2"]
