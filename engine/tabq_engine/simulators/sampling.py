"""Which episodes are played to score a policy, how many, and how sure their mean is.

Each purpose has seeds of its own, so that a score owes nothing to the luck that chose its policy.
"""

import math
from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import Floats
from tabq_engine.native.compiler import Records
from tabq_engine.scoring.intervals import margin_of
from tabq_engine.scoring.score import Score, ten_digits
from tabq_engine.simulators.physics import Traits

# The first seed for each purpose. Runs share these, so that they are compared on equal terms.
SNAPSHOT_SEEDS, RANKING_SEEDS, RACE_SEEDS = (10**9 + 10**6 * purpose for purpose in range(3))
_SCORE_SEEDS, _SCORED_RUNS = 2 * 10**9, 200_000

FEWEST_EPISODES, MOST_EPISODES = 30, 10_000
_USUAL_EPISODES, _USUAL_STEPS = 400, 40_000  # a full sample has whichever of these is more
_CHEAP_STEPS = {True: 2_000_000, False: 100_000}  # a moment's training, by whether it is compiled


def score_seeds(run_seed: int) -> int:
    """The first seed for a run's score. Runs differ in it, so their errors are independent."""
    return _SCORE_SEEDS + MOST_EPISODES * (run_seed % _SCORED_RUNS)


def full_sample(episode_steps: float) -> int:
    """How many episodes make a score as sure as it needs to be."""
    return min(max(int(_USUAL_STEPS / episode_steps), _USUAL_EPISODES), MOST_EPISODES)


def affordable_sample(traits: Traits, episode_steps: float, trained: int, share: float) -> int:
    """A full sample, unless that would take more than a share of the steps trained."""
    steps = share * max(trained, _CHEAP_STEPS[traits.compiled])
    return min(max(int(steps / episode_steps), FEWEST_EPISODES), full_sample(episode_steps))


class Estimate(NamedTuple):
    mean: float
    margin: float  # half the width of the 95% interval

    @property
    def low(self) -> float:
        return self.mean - self.margin

    @property
    def high(self) -> float:
        return self.mean + self.margin


def estimate(traits: Traits, rewards: Floats) -> Estimate:
    """Student's interval, widened as if one more episode had gone as badly as random play does.

    Without that, a policy that fails once in a thousand episodes would seem certain after 400.
    """
    mean = float(rewards.mean())
    if traits.deterministic and not np.ptp(rewards):
        return Estimate(ten_digits(mean), 0.0)
    unseen_failure = 2 * abs(mean - traits.random_reward) / len(rewards)
    return Estimate(ten_digits(mean), math.hypot(margin_of(rewards), unseen_failure))


def score_of(traits: Traits, episodes: Records) -> Score:
    mean, margin = estimate(traits, episodes["reward"])
    success_rate = float(np.mean(episodes["success"])) if traits.has_goals else None
    return Score(mean, success_rate, float(np.mean(episodes["steps"])), margin=margin)
