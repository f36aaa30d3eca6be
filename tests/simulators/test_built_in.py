"""The simulators that run on the server, against Gymnasium's own."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TransformReward

import tabq
from simulators.examples import long_pole, played
from tabq.simulators.adapters import adapter_for
from tabq.sources import to_spec
from tabq_engine.mdp import CONTINUES
from tabq_engine.simulators.control import GYMNASIUM_IDS, TASKS
from tabq_engine.simulators.physics import Link

TWINS = [(env_id, name) for env_id, name in GYMNASIUM_IDS.items() if name in TASKS]


def agrees(score, totals):
    """Within the two samples' joint error, with room for an unlucky seed."""
    error = np.hypot(score.margin / 2, totals.std() / len(totals) ** 0.5)
    return abs(score.total_reward - totals.mean()) <= 3.5 * error


@pytest.mark.parametrize(("env_id", "name"), TWINS)
def test_a_twin_agrees_with_gymnasium_step_for_step(env_id, name):
    env, task = gym.make(env_id), TASKS[name]
    actions, link, endings = adapter_for(env).actions, Link(None), 0
    assert (len(actions), env.spec.max_episode_steps) == (
        task.traits.n_actions,
        task.traits.max_steps,
    )
    seen, observation, random = (
        np.zeros(task.traits.observation_size),
        env.reset(seed=0)[0],
        np.random.default_rng(0),
    )
    for _ in range(3000):
        pumps = random.random() < 0.8  # pushing along the motion reaches the goals and the limits
        action = (
            (len(actions) - 1) * int(observation[-1] > 0)
            if pumps
            else random.integers(len(actions))
        )
        instance = np.array(env.unwrapped.state, np.float64)
        if name == "pendulum":
            instance[0] = np.arctan2(np.sin(instance[0]), np.cos(instance[0]))
        expected, status = task.physics.step(link, instance, action)
        task.physics.observe(instance, seen)
        observation, reward, terminated, truncated, _ = env.step(actions[action])
        assert seen == pytest.approx(observation, abs=2e-6)
        assert (expected, status != CONTINUES) == (pytest.approx(reward), terminated)
        endings += terminated
        if terminated or truncated:
            observation = env.reset()[0]
    assert endings or name == "pendulum"


@pytest.mark.parametrize(("env_id", "name"), TWINS)
def test_a_twin_starts_as_gymnasium_does(env_id, name):
    env, task = gym.make(env_id), TASKS[name]
    theirs, ours = np.zeros((2, 2000, len(task.traits.axes)))
    for seed in range(2000):
        env.reset(seed=seed)
        theirs[seed] = env.unwrapped.state
        with np.errstate(over="ignore"):
            task.physics.reset(Link(None), ours[seed], seed)
    quantiles = [np.quantile(starts, [0, 0.25, 0.5, 0.75, 1], axis=0) for starts in (ours, theirs)]
    assert (abs(quantiles[0] - quantiles[1]) <= 0.05 * np.ptp(theirs, axis=0)).all()


@pytest.mark.parametrize(("env_id", "least"), [("CartPole-v1", 495), ("Pendulum-v1", -200)])
def test_a_policy_earns_in_gymnasium_what_its_run_says(client, env_id, least):
    budget = {"steps": 3_000_000} if env_id == "Pendulum-v1" else {}
    best = client.train(env_id, **budget).best
    assert (best.optimal, best.gap, client.best_run(env_id).world) == (None, None, best.world)
    assert "ptimal" not in best.verdict
    totals = played(gym.make(env_id), client.get_q_table(best).policy, 60)
    assert totals.mean() >= least
    assert agrees(best, totals)
    assert agrees(client.evaluate(best), totals)


def test_an_environment_gets_its_twin_only_if_it_does_the_same():
    assert to_spec(gym.make("CartPole-v1")).preset == "cartpole"
    assert to_spec(lambda: gym.make("Blackjack-v1")).preset == "blackjack"
    shorter = to_spec(gym.make("Acrobot-v1", max_episode_steps=50))
    assert (shorter.preset, shorter.max_steps) == ("acrobot", 50)
    far_flag = gym.make("MountainCar-v0")
    far_flag.unwrapped.goal_position = 0.59
    doubled = TransformReward(gym.make("CartPole-v1"), lambda reward: 2 * reward)
    for other in (
        long_pole(),
        far_flag,
        doubled,
        gym.make("Pendulum-v1", g=3),
        gym.make("Blackjack-v1", sab=False, natural=True),
    ):
        assert to_spec(other).WhichOneof("source") == "simulator"


def test_blackjack_is_exact(client):
    solution = client.solve("Blackjack-v1")
    assert (solution.total_reward, solution.margin) == (pytest.approx(-0.0431, abs=5e-5), None)
    assert [solution.policy(state) for state in [(12, 3, 0), (12, 4, 0), (18, 9, 1)]] == [1, 0, 1]
    totals = played(gym.make("Blackjack-v1"), solution.policy, 20_000)
    assert totals.mean() == pytest.approx(solution.total_reward, abs=3 * totals.std() / 20_000**0.5)


def test_bins_are_a_setting_and_a_table_carries_its_edges(client):
    world = client.create_world("mountain-car", bounds=[(-1, 0.5), (-0.05, 0.05)])
    experiment = client.train(world, bins=[2, (3, 4), 30], steps=500_000)
    assert [run.settings.bins for run in experiment.runs] == [2, (3, 4), 30]
    assert client.best_run(world).settings.bins == 30
    table = client.get_q_table(experiment.runs[1])
    assert (table.values.shape, table.states[-1]) == ((12, 3), (2, 3))
    assert np.concatenate(table.edges) == pytest.approx([-0.5, 0, -0.025, 0, 0.025])
    assert [table.row_of(seen) for seen in ([-9, -9], [-0.4, 0.01], [9, 9])] == [0, 6, 11]


def test_a_run_answers_with_its_best_snapshot_and_goes_on_from_its_last(client):
    settings = {"bins": 6, "algorithm": "q_learning", "learning_rate": 0.5, "seed": 1}
    half, whole = (client.train("cartpole", steps=n, **settings).best for n in (10**6, 2 * 10**6))
    first, best, last = client.list_snapshots(half)
    assert (first.steps, last.steps) == (0, half.steps)
    assert best.total_reward > last.total_reward
    assert (client.get_q_table(half).values == client.get_q_table(half, best.episode).values).all()
    more = client.train(from_run=half).best
    tables = [client.get_q_table(run, run.episodes).values for run in (more, whole)]
    assert (tables[0] == tables[1]).all()
    a_little_more = client.train(from_run=half, steps=10).best
    assert (client.get_q_table(a_little_more).values == client.get_q_table(half).values).all()
    for change in {"epsilon": 0.5}, {"seed": 7}:
        assert client.train(from_run=half, steps=10, **change).best.total_reward < half.total_reward
    assert client.explain(a_little_more).update_count
    assert client.explain(more).updates[0].reward == 1
    with pytest.raises(tabq.InvalidInput, match="bins"):
        client.train(from_run=half, bins=8)
    warm = client.train(
        "cartpole", from_table=client.get_q_table(half), steps=1, learning_rate=0
    ).best
    assert warm.total_reward == pytest.approx(
        half.total_reward, abs=2 * half.margin + 2 * warm.margin
    )


def test_a_sweep_of_learners_has_curves(client):
    learners = ["q_learning", "q_lambda"]
    experiment = client.train(
        "cartpole", algorithm=learners, bins=6, steps=400_000, snapshot_every=500
    )
    assert min(run.total_reward for run in experiment.runs) > 100
    assert client.get_summary(experiment).rows[0].score_curve.mean[0] < 30


def test_the_verdict_says_what_is_amiss(client):
    assert "No episode ever ended" in client.train("mountain-car", steps=1000).best.verdict
    assert "still rising" in client.train("pendulum", bins=40, steps=200_000).best.verdict


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda client: client.solve("cartpole"), "needs a model"),
        (lambda client: client.train("cartpole", until_optimal=True), "until_settled"),
        (lambda client: client.train("cartpole", bins=(3, 3)), "4 real dimensions"),
        (lambda client: client.train("cartpole", bins=1000), "past the limit"),
        (lambda client: client.train("cartpole", bins=2.5), "whole number"),
        (lambda client: client.train("tutorial", bins=5), "applies only"),
        (lambda client: client.create_world("cartpole", slip=0.1), "doesn't apply"),
        (lambda client: client.create_world("pendulum", bounds=[(0, 1)] * 3), "2 real dimensions"),
        (lambda client: client.create_world("pendulum", bounds=[(1, 0)] * 2), "from low to high"),
        (lambda client: client.create_world("tutorial", bounds=[(0, 1)]), "applies only"),
    ],
)
def test_refusals(client, call, cause):
    with pytest.raises(tabq.Error, match=cause):
        call(client)


def test_a_short_budget_gets_bins_that_it_can_fill(client):
    assert client.train("mountain-car", episodes=2000).best.total_reward > -140
    for world, budget, bins in [
        ("mountain-car", {}, 100),
        ("mountain-car", {"episodes": [500, 2000]}, 18),
        ("acrobot", {"steps": 10**8}, 24),
        ("cartpole", {"episodes": 500}, 12),
    ]:
        assert client.get_plan(world=world, **budget).settings["bins"] == [bins]
