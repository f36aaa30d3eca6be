"""A user's own simulators, in real worker processes."""

import dataclasses
import enum
import random
import secrets

import gymnasium as gym
import numba
import numpy as np
import pytest
from gymnasium.wrappers import DiscretizeObservation

import tabq
from simulators import examples
from simulators.examples import BOAT, TIC_TAC_TOE, SlipperyWalk, Walk, played
from tabq.simulators import lease
from tabq.sources import to_spec
from tabq_engine.simulators import hosted


def last_table(client, run):
    table = client.get_q_table(run, run.episodes)
    return table.states, table.values.tobytes()


@pytest.mark.parametrize(
    ("kind", "total"),
    [
        (examples.BoxWalk, -3),
        (examples.DictWalk, -3),
        (examples.OldWalk, -3),
        (examples.LeapWithInfo, -2),
        (examples.LeapWithMethod, -2),
    ],
)
def test_each_form_of_environment_is_learned(client, kind, total):
    best = client.train(kind(), steps=5000).best
    assert (best.total_reward, best.margin, best.optimal) == (total, 0, None)
    policy = client.get_q_table(best).policy
    if kind is examples.OldWalk:
        assert [policy(cell) for cell in range(3)] == [1, 1, 1]
    else:
        assert played(kind(), policy, 1) == [total]


def test_with_no_settings_a_small_simulator_stops_once_settled(client):
    best = client.train(Walk).best
    assert (best.total_reward, best.stop_reason, client.get_world(best.world).kind) == (
        -3,
        "settled",
        "simulator",
    )
    assert client.best_run(Walk()).world == best.world
    assert client.get_q_table(best).states == [0, 1, 2, 3]


def test_luck_is_not_taken_for_skill(client):
    experiment = client.train(examples.coins(), runs=8, steps=2200)
    assert abs(experiment.best.total_reward - 0.5) <= 1.5 * experiment.best.margin < 0.08
    assert np.mean([run.total_reward for run in experiment.runs]) == pytest.approx(0.5, abs=0.02)


def test_tic_tac_toe_is_never_played_illegally_nor_overrated(client):
    best = client.train(TIC_TAC_TOE, steps=150_000).best
    policy = client.get_q_table(best).policy
    totals = played(TIC_TAC_TOE, lambda board: policy(board, examples.free_squares(board)), 3000)
    assert 0.95 < best.total_reward <= 0.9948 + best.margin
    assert totals.mean() == pytest.approx(best.total_reward, abs=0.015)
    assert policy("never met", legal=[4, 7]) == 4
    assert policy("never met", legal=[7]) == 7


def test_a_binning_wrapper_gets_the_score_that_it_earns(client):
    def binned():
        return DiscretizeObservation(gym.make("MountainCar-v0"), bins=12, multidiscrete=True)

    early = client.train(binned, steps=1000).best
    assert (early.total_reward, "No episode ever ended" in early.verdict) == (-200, True)
    best = client.train(binned, steps=150_000, algorithm="q_lambda").best
    totals = played(binned(), client.get_q_table(best).policy, 50)
    assert totals.mean() == pytest.approx(best.total_reward, abs=2 * best.margin + 3)
    assert best.total_reward > -180


def test_angles_and_real_actions_are_found_out(client):
    env = gym.make("Pendulum-v1", g=5)
    table = client.get_q_table(client.train(env, bins=(4, 2), steps=1000).best)
    assert np.concatenate(table.edges) == pytest.approx([-np.pi / 2, 0, np.pi / 2, 0])
    assert env.action_space.contains(table.policy(env.reset(seed=0)[0]))


def test_functions_under_njit_run_compiled(client):
    world = client.create_world(BOAT, max_steps=200)
    best = client.train(world, steps=3_000_000).best
    assert to_spec(BOAT, max_steps=200).simulator.compiled
    totals = played(BOAT, client.get_q_table(best).policy, 200, max_steps=200)
    assert totals.mean() == pytest.approx(best.total_reward, abs=3)
    assert best.total_reward > -14


def test_compiled_functions_may_mask_actions_and_raise(client):
    @numba.njit
    def legal(stock):
        return [order for order in range(3) if stock + order <= 4]

    @numba.njit
    def step(stock, order, rng):
        if rng.random() < 1e-6:
            raise ValueError("the shop burned down")
        return stock + order, -1.0, stock + order == 4

    shop = tabq.Simulator(numba.njit(lambda rng: 0), step, legal)
    table = client.get_q_table(client.train(shop, steps=300).best)
    assert np.isneginf(table.values[table.row_of(3)]).tolist() == [False, False, True]
    with pytest.raises(ValueError, match="burned down") as raised:
        client.train(shop, steps=10**8)
    assert "in step" in str(raised.value.__cause__)


@dataclasses.dataclass(frozen=True)
class Bag:
    coins: frozenset


def collect(bag, coin, rng):
    found = frozenset({*bag.coins, coin} if random.random() < 0.7 else bag.coins)
    return Bag(found), -1, len(found) == 9


COLLECTOR = tabq.Simulator(lambda rng: Bag(frozenset()), collect, lambda bag: set("abcdefghi"))


def test_each_kind_of_memory_goes_on_and_is_explained_as_if_never_stopped(client):
    learners = ["q_lambda", "double_q", "n_step_sarsa", "prioritized_sweeping"]
    world = client.create_world(COLLECTOR, max_steps=40)
    halves, wholes = (
        client.train(world, algorithm=learners, epsilon=0.2, steps=n).runs for n in (2777, 5554)
    )
    for half, whole in zip(halves, wholes, strict=True):
        more = client.train(from_run=half).best
        assert last_table(client, more) == last_table(client, whole)
        updates = client.explain(more, half.episodes + 1).updates
        first = min(updates, key=lambda update: update.step - update.span)  # some are delayed
        assert first.state == "Bag(coins={})"
        assert first.reward == -1 or first.span > 1


def test_slices_and_workers_leave_the_bits_alone(client, tmp_path, monkeypatch):
    wide = tabq.Simulator(
        lambda rng: 0, lambda s, a, rng: (int(rng.integers(500)), a, s < 9), range(2000)
    )
    requests = [{"world": SlipperyWalk(), "steps": 30_000}, {"world": wide, "steps": 9_000}]
    expected = [last_table(client, client.train(**request, runs=2).runs[1]) for request in requests]
    monkeypatch.setattr(lease, "SLICE_SECONDS", 0.001)
    with tabq.connect(database=tmp_path / "tabq.db", threads=1) as other:
        for request, table in zip(requests, expected, strict=True):
            assert (
                last_table(other, other.train(**request, seed=1, snapshot_every=900).best) == table
            )


def test_any_stored_policy_is_played_in_any_simulator(client):
    best = client.train("cartpole").best
    there = client.evaluate(best, world=examples.long_pole(), max_steps=30)
    assert (there.total_reward, there.optimal) == (pytest.approx(30, abs=1), None)
    lake = client.train("FrozenLake-v1").best
    doubled = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: 2 * reward)
    score = client.evaluate(lake, world=doubled)
    assert score.total_reward == pytest.approx(2 * lake.total_reward, abs=2 * score.margin)
    with pytest.raises(tabq.InvalidInput, match="other observations"):
        client.evaluate(best, world=Walk())
    walk = client.train(Walk(), steps=2000).best
    rows = [(s, a, max(s + 2 * a - 1, 0), 1, -2, s + a == 3) for s in range(3) for a in (0, 1)]
    assert client.evaluate(walk, world=tabq.Transitions(rows)).total_reward == -6


def test_an_object_that_is_changed_in_place_has_a_state_for_each_value(client):
    class Pawn:
        cell = 0

        def __repr__(self):
            return f"at {self.cell}"

    def step(pawn, move, rng):
        pawn.cell += move.value
        return pawn, -1, pawn.cell == 3

    moves = list(enum.Enum("Move", {"STAY": 0, "GO": 1}))
    table = client.get_q_table(
        client.train(tabq.Simulator(lambda _: Pawn(), step, moves), steps=2000).best
    )
    assert table.states == ["at 0", "at 1", "at 2"]
    assert table.policy(Pawn(), legal=moves) is moves[1]
    with pytest.raises(tabq.InvalidInput, match="legal=actions"):
        table.policy(Pawn())


def test_a_mask_in_the_observation_is_obeyed_in_a_state_never_met(client):
    class Masked(examples.Leap):
        observation_space = gym.spaces.Dict(
            {"cell": gym.spaces.Discrete(9), "action_mask": gym.spaces.MultiBinary(2)}
        )

        def seen(self):
            return {"cell": self.cell, "action_mask": np.int8([1, self.cell == 1])}

    best = client.train(Masked, steps=2000).best
    assert best.total_reward == -2
    assert client.get_q_table(best).policy({"cell": 7, "action_mask": [0, 1]}) == 1
    assert client.get_action(best, {"cell": 7, "action_mask": [0, 1]}).action == 1


def test_declared_bounds_that_are_not_kept_hide_no_state(client):
    class Understated(examples.BoxWalk):
        observation_space = gym.spaces.Box(0, 1, (1,), int)

    assert client.get_q_table(client.train(Understated, steps=2000).best).states == [0, 1, 2]


def test_a_simulator_that_ignores_its_seed_is_learned_with_a_note(client):
    class Unseeded(Walk):
        def move(self, action):
            return super().move(action) * (np.random.default_rng().random() < 0.75)

    experiment = client.train(Unseeded(), steps=8000)
    assert "doesn't follow the seed" in experiment.notes[0]
    assert experiment.best.total_reward == pytest.approx(-4, abs=0.5)
    assert client.best_run(Unseeded()) == experiment.best


def test_a_simulator_that_ignores_its_seed_is_never_sent_an_illegal_action(tmp_path, monkeypatch):
    def step(state, action, rng):
        assert action == state
        return state, 1, True

    unseeded = tabq.Simulator(lambda rng: secrets.randbelow(2), step, lambda state: [state])
    monkeypatch.setattr(lease, "SLICE_SECONDS", 0.001)
    with tabq.connect(database=tmp_path / "tabq.db", threads=1) as client:
        assert client.train(unseeded, steps=10_000).best.total_reward == 1


def test_the_users_own_generators_are_left_alone(client):
    before = random.getstate()
    client.evaluate(
        world=COLLECTOR,
        q_table=client.get_q_table(
            client.train(COLLECTOR, world_options={"max_steps": 20}, steps=5000).best
        ),
        max_steps=20,
    )
    assert random.getstate() == before


def faulty(fault, after):
    class Faulty(Walk):
        observation_space, count = gym.spaces.Box(0, 3, (1,)), 0

        def seen(self):
            return np.float32([self.cell])

        def step(self, action):
            self.count += 1
            result = super().step(action)
            return fault(*result) if self.count > after and not result[2] else result

    return Faulty


@pytest.mark.parametrize("after", [0, 20_000], ids=["at once", "while training"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda seen, reward, *rest: (seen, float("nan"), *rest), "a reward that is NaN"),
        (lambda seen, *rest: (seen * np.nan, *rest), "an observation that is NaN"),
        (lambda seen, *rest: (np.zeros(2), *rest), "wrong shape"),
        (lambda seen, reward, *rest: (seen, None, *rest), "a reward must be one number"),
        (lambda seen, reward, *rest: (seen, reward), "five values"),
    ],
    ids=["reward", "observation", "shape", "no reward", "too few"],
)
def test_bad_values_get_a_clear_error(client, fault, cause, after):
    with pytest.raises(tabq.InvalidInput, match=cause):
        client.train(faulty(fault, after), steps=50_000)


def test_an_exception_comes_with_its_traceback_and_interrupts_the_experiment(client):
    def divide_by_zero(*_):
        return 1 / 0

    with pytest.raises(ZeroDivisionError) as raised:
        client.train(faulty(divide_by_zero, 20_000), steps=50_000, name="broken")
    assert "in divide_by_zero" in str(raised.value.__cause__)
    assert client.wait("broken").status == "interrupted"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (tabq.Simulator(lambda rng: 0, lambda *_: (0, 1, False), [0]), "max_steps"),
        (tabq.Simulator(lambda rng: 0, lambda *_: 0, [0]), "next_state, reward, done"),
        (tabq.Simulator(lambda rng: object(), lambda *_: (0, 1, True), [0]), "__repr__"),
        (
            tabq.Simulator(lambda rng: 0, lambda *_: (0, 1, True), lambda state: []),
            "no action is legal",
        ),
        (lambda: 7, "must make an environment"),
    ],
)
def test_a_simulator_that_cannot_be_learned_is_refused(client, source, cause):
    with pytest.raises(tabq.InvalidInput, match=cause):
        client.train(source)


def test_a_table_that_grows_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(hosted, "MOST_VALUES", hosted.MOST_VALUES._replace(most=10))
    simulation = hosted.Hosted(hosted.Traits((), 2, 3, 10, 0, False, lists_states=True))
    simulation.restore({"keys": np.arange(8).reshape(4, 2)})
    with pytest.raises(tabq.LimitExceeded, match="coarser state"):
        simulation.make_room(100)


def test_a_run_that_has_settled_trains_on_when_it_is_continued(client):
    settled = client.train(Walk).best
    assert client.train(from_run=settled).best.steps >= 3 * settled.steps
