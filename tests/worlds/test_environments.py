import sys

import gymnasium as gym
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.wrappers import RecordEpisodeStatistics, TimeLimit, TransformReward

from tabq.sources import to_spec
from tabq_engine import errors
from tabq_engine.mdp import GOAL
from worlds.checks import optimal_value, outcomes, refusal, world_of


class OwnLake(FrozenLakeEnv):
    pass


class StickyLake(FrozenLakeEnv):
    """Its steps are all possible in P, but their odds differ."""

    def step(self, action):
        state = self.s
        result = super().step(action)
        if result[0] != state:
            self.s = state
            return super().step(action)
        return result


class Dials(gym.Env):
    observation_space = gym.spaces.MultiDiscrete([2, 2])
    action_space = gym.spaces.Tuple([gym.spaces.Discrete(2), gym.spaces.Discrete(1, start=1)])

    def reset(self, seed=None):
        return [0, 0], {}

    def step(self, action):
        return action, action[0], action[0] == 1, False, {}


@pytest.mark.parametrize(
    ("env_id", "max_steps", "value"),
    [
        ("Taxi-v4", 200, 6.327464),
        ("FrozenLake-v1", 100, 0.542026),
        ("FrozenLake8x8-v1", 200, 0.414640),
        ("CliffWalking-v1", 1000, -12.247898),
        ("CliffWalkingSlippery-v1", 1000, -46.352672),
    ],
)
def test_toy_text_worlds_are_exact(env_id, max_steps, value):
    world = world_of(env_id)
    assert optimal_value(world, 0.99) == pytest.approx(value, abs=1e-6)
    assert (world.mdp.max_steps, world.mdp.has_goals, world.estimated) == (max_steps, True, False)
    assert world.labels.states == [str(state) for state in range(world.mdp.n_states)]


def test_a_hole_is_no_goal_even_where_the_goal_costs():
    mdp = world_of(gym.make("FrozenLake-v1", reward_schedule=(-1, -50, -1))).mdp
    assert set(mdp.next_state[mdp.ending == GOAL]) == {15}


def test_options_apply_to_an_environment():
    assert world_of("FrozenLake-v1", start=14, max_steps=5).mdp.start[14] == 1
    assert "is an ending" in refusal(world_of, "FrozenLake-v1", start=5)


def test_only_an_unmodified_environment_is_named_by_its_id():
    lake, edited = gym.make("FrozenLake-v1"), gym.make("FrozenLake-v1")
    edited.unwrapped.P[0][0] = [(1.0, 15, 1, True)]
    for same in ("FrozenLake-v1", lake, RecordEpisodeStatistics(lake)):
        assert to_spec(same).name == "FrozenLake-v1"
    dry = gym.make("FrozenLake-v1", is_slippery=False)
    for other in (edited, dry, TimeLimit(lake, 5), lake.unwrapped):
        assert to_spec(other).name == ""
    assert to_spec(lake, start=1).name == ""
    assert to_spec(lake, start=1, name="mine").name == "mine"


def test_an_incomplete_p_is_never_passed_off_as_exact():
    doubled = TransformReward(gym.make("FrozenLake-v1"), lambda reward: 2 * reward)
    for env in gym.make("Taxi-v4", fickle_passenger=True), StickyLake(), doubled:
        assert world_of(env).kind == "simulator"
    assert (world_of(OwnLake()).kind, world_of(OwnLake()).estimated) == ("model", False)


def test_a_lakes_holes_are_no_goals_where_its_goal_is_out_of_reach(client):
    lake = gym.make("FrozenLake-v1", desc=["SH", "HG"])
    assert "the goal is unreachable" in client.get_world(lake).notes[0]
    assert client.train(lake, episodes=10).best.success_rate == 0


def test_a_sampled_toy_text_world_keeps_its_start_distribution():
    world = world_of(gym.make("Taxi-v4", fickle_passenger=True), samples=30_000)
    assert world.mdp.start.max() == pytest.approx(1 / 300, rel=0.05)


def test_blackjack_is_sampled_the_same_each_time():
    world = world_of("Blackjack-v1", samples=5000)
    assert world.estimated and "(14,10,0)" in world.labels.states
    assert optimal_value(world, 1) == pytest.approx(0, abs=0.15)
    few, again, other = (world_of("Blackjack-v1", samples=300, sample_seed=n) for n in (0, 0, 1))
    assert few.id == again.id != other.id


def test_tuples_as_observations_and_actions():
    assert outcomes(world_of(Dials(), samples=100), "(0,0)", "(1,1)") == [("(1,1)", 1, 1, 1)]


def test_refusals(monkeypatch):
    assert "Discrete observation" in refusal(
        to_spec, "CartPole-v1", samples=9, kind=errors.InvalidInput
    )
    assert "Taxi-v4" in refusal(to_spec, "Taxi-v3", kind=errors.NotFound)
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert ".[gymnasium]" in refusal(to_spec, "Taxi-v4", kind=errors.NotPossible)


class OldHall(gym.Env):
    """It has `P`, but a reset with no seed and a step that returns four values."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)

    def __init__(self):
        self.P = {0: {0: [(1.0, 1, 3.0, True)]}, 1: {0: [(1.0, 1, 0.0, True)]}}

    def reset(self):
        return 0

    def step(self, action):
        return 1, 3.0, True, {}


def test_the_older_forms_of_an_environment_may_have_a_model():
    assert optimal_value(world_of(OldHall()), 0.9) == pytest.approx(3)
