"""Finding the best of an experiment's runs in a simulator, and scoring it well.

This is successive halving (Karnin, Koren and Somekh, 2013) among the runs that could be the best.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabq_engine.learning.checkpoints import Checkpoint, read_q_table, unpack
from tabq_engine.mdp import Floats
from tabq_engine.scoring.score import Score
from tabq_engine.settings import Settings
from tabq_engine.simulators import sampling
from tabq_engine.simulators.playing import Policy
from tabq_engine.simulators.sampling import RACE_SEEDS, Estimate
from tabq_engine.simulators.simulation import Simulation

MOST_CONTENDERS = 16
_ROUND_SHARE, _WINNER_SHARE = 0.01, 0.03  # of the steps that a run trained


class Contender(NamedTuple):
    """A run that has succeeded, with the table that it answers with."""

    run_id: int
    seed: int
    steps: int
    settings: Settings
    score: Score
    answer: Checkpoint  # that table, and the arrays that say what its rows stand for


def ranking_of(score: Score) -> Estimate:
    return Estimate(score.ranking_reward or 0.0, score.ranking_margin or 0.0)


def could_be_best(scores: Sequence[Score]) -> list[int]:
    """Which of some scores, given with the best first, aren't clearly below the first."""
    if not scores:
        return []
    leader = ranking_of(scores[0])
    rivals = [
        place for place in range(1, len(scores)) if ranking_of(scores[place]).high > leader.low
    ]
    return [0, *rivals][:MOST_CONTENDERS]


def race(simulation: Simulation, contenders: Sequence[Contender]) -> dict[int, Score]:
    """The contenders' new scores, by run: surer rankings, and a full sample for the winner."""
    traits = simulation.traits
    policies = {one.run_id: _policy_of(simulation, one) for one in contenders}
    scores = {one.run_id: one.score for one in contenders}
    rewards: dict[int, Floats] = dict.fromkeys(scores, np.zeros(0))

    leader, racing = contenders[0], list(scores)
    count = sampling.affordable_sample(traits, leader.score.mean_steps, leader.steps, _ROUND_SHARE)
    while len(racing) > 1:
        for run_id in racing:
            first_seed = RACE_SEEDS + len(rewards[run_id])
            played = simulation.play(policies[run_id], first_seed, count)["reward"]
            rewards[run_id] = np.append(rewards[run_id], played)
            mean, margin = sampling.estimate(traits, rewards[run_id])
            scores[run_id] = scores[run_id]._replace(ranking_reward=mean, ranking_margin=margin)
        racing.sort(key=lambda run_id: -ranking_of(scores[run_id]).low)
        racing, count = racing[: (len(racing) + 1) // 2], 2 * count

    winner = max(contenders, key=lambda one: (ranking_of(scores[one.run_id]).low, -one.run_id))
    count = sampling.affordable_sample(traits, winner.score.mean_steps, winner.steps, _WINNER_SHARE)
    episodes = simulation.play(policies[winner.run_id], sampling.score_seeds(winner.seed), count)
    fresh = sampling.score_of(traits, episodes)
    scores[winner.run_id] = scores[winner.run_id]._replace(
        total_reward=fresh.total_reward,
        success_rate=fresh.success_rate,
        mean_steps=fresh.mean_steps,
        margin=fresh.margin,
    )
    return scores


def _policy_of(simulation: Simulation, contender: Contender) -> Policy:
    binned = simulation.with_settings(contender.settings)
    binned.restore(unpack(contender.answer))
    return binned.policy(read_q_table(contender.answer.q, simulation.n_actions))
