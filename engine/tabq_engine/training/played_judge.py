"""Judging runs in a simulator, by playing their policies.

Bins hide part of the state, so a later table is often worse than an earlier one. At every check
the present table therefore challenges the best so far, and the run answers with the best.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from tabq_engine.learning.agents import NO_LIMIT, NOTE, Agents
from tabq_engine.learning.checkpoints import NamedArrays
from tabq_engine.mdp import Flags, Floats, Longs
from tabq_engine.native.compiler import Records
from tabq_engine.scoring.intervals import margin_of
from tabq_engine.scoring.score import Score
from tabq_engine.settings import Settings
from tabq_engine.simulators import sampling
from tabq_engine.simulators.playing import EPISODE, Policy
from tabq_engine.simulators.sampling import RANKING_SEEDS, SNAPSHOT_SEEDS
from tabq_engine.simulators.simulation import Simulation
from tabq_engine.training.judge import BUDGET, Assessment, EarlierTable, Judge, growing_checks

SETTLED = "settled"
_CHECKS = {True: (50_000, 1.06), False: (2_000, 1.25)}  # the first and the growth, by compiled
_CHALLENGE_SHARE, _SCORE_SHARE = 0.006, 0.01  # of the steps trained
_FIRST_LOOK = 6  # a challenger plays this many times fewer episodes, before it may play the rest
_PATIENCE = 3  # a run has settled once it has trained this many times as long as it improved
_STEPS_TO_SETTLE = 1_000  # for each state and action, before a run may be taken as settled
_LATE = 0.75  # an improvement after this share of the steps shows a score that is still rising


@dataclass
class _Best:
    """The best table so far, with its episodes on the seeds for snapshots."""

    q: Floats
    episodes: Records
    steps: int
    episode: int
    improved_at: int  # the steps when the score last rose by more than its margin
    improved_to: float
    settled_at: int = 0  # the steps at which a run that this one continues had settled

    def to_notes(self) -> NamedArrays:
        return {NOTE + name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_notes(cls, notes: NamedArrays) -> "_Best":
        values = {name.removeprefix(NOTE): array for name, array in notes.items()}
        q, episodes = values.pop("q"), values.pop("episodes").astype(EPISODE)
        return cls(q, episodes, **{name: array.item() for name, array in values.items()})


class PlayedJudge(Judge):
    def __init__(self, simulation: Simulation, settings: Settings) -> None:
        self._simulation, self._traits, self._settings = simulation, simulation.traits, settings

    def checks(self) -> Longs:
        first, growth = _CHECKS[self._traits.compiled]
        return growing_checks(max(first, 0 if self._traits.lists_states else self._pairs), growth)

    def assess(
        self, agents: Agents, indices: Longs, at_check: Flags, spent: Flags
    ) -> list[Assessment]:
        return [
            self._assess(agents, *one)
            for one in zip(indices.tolist(), at_check.tolist(), spent.tolist(), strict=True)
        ]

    def _assess(self, agents: Agents, index: int, at_check: bool, spent: bool) -> Assessment:
        q, steps = agents.tables[index], int(agents.runs["steps"][index])
        best = _Best.from_notes(notes) if (notes := agents.notes[index]) else None
        if not (at_check or spent):
            count = self._sample(best, steps, _CHALLENGE_SHARE)
            episodes = self._play(self._simulation.policy(q), self._no_episodes, count, best)
            return Assessment(float(episodes["reward"].mean()))

        total_reward, best = self._challenge(best, q, steps, int(agents.episodes_begun[index]))
        is_settled = self._is_settled(best, steps, q.size)
        best.settled_at = steps if is_settled else best.settled_at
        agents.notes[index] = best.to_notes()  # also at the end, for a run that continues this one
        if not (spent or is_settled):
            return Assessment(total_reward)

        score = self._score(best, steps, int(agents.seeds[index]))._replace(
            answer_steps=best.steps,
            still_rising=best.improved_at > _LATE * steps,
            saw_ending=bool(agents.runs["saw_ending"][index]),
        )
        answer = EarlierTable(best.steps, best.episode, score.total_reward, best.q.tobytes())
        return Assessment(total_reward, SETTLED if is_settled else BUDGET, score, answer)

    def _challenge(
        self, best: _Best | None, q: Floats, steps: int, episode: int
    ) -> tuple[float, _Best]:
        """What the table earns, and the best table once it has had its chance."""
        policy, count = self._simulation.policy(q), self._sample(best, steps, _CHALLENGE_SHARE)
        episodes = self._play(policy, self._no_episodes, math.ceil(count / _FIRST_LOOK), best)
        if best is None:
            best = _Best(q.copy(), episodes, steps, episode, 0, self._traits.random_reward)
        elif _mean(episodes) >= _mean(self._best_episodes(best, len(episodes))) - _doubt(episodes):
            episodes = self._play(policy, episodes, count, best)
            if _mean(episodes) >= _mean(self._best_episodes(best, len(episodes))):
                best = replace(best, q=q.copy(), episodes=episodes, steps=steps, episode=episode)

        earned = sampling.estimate(self._traits, best.episodes["reward"])
        if best.steps == steps and earned.low > best.improved_to:
            best.improved_at, best.improved_to = steps, earned.mean
        return _mean(episodes), best

    def _best_episodes(self, best: _Best, count: int) -> Records:
        """The best table's episodes on the first so many seeds."""
        if len(best.episodes) < count:
            best.episodes = self._play(self._simulation.policy(best.q), best.episodes, count, None)
        return best.episodes[:count]

    def _play(self, policy: Policy, played: Records, count: int, rival: _Best | None) -> Records:
        """Play on to a count of episodes, or to fewer if they are far longer than a rival's."""
        if (more := count - len(played)) <= 0:
            return played
        steps_allowed = int(5 * more * self._episode_steps(rival)) if rival else NO_LIMIT
        first_seed = SNAPSHOT_SEEDS + len(played)
        return np.append(played, self._simulation.play(policy, first_seed, more, steps_allowed))

    def _is_settled(self, best: _Best, steps: int, pairs: int) -> bool:
        fewest = min(max(_STEPS_TO_SETTLE * pairs, 50_000), (self._settings.steps or math.inf) / 3)
        since = max(best.improved_at, best.settled_at)
        has_stalled = since > 0 and steps >= max(_PATIENCE * since, fewest)
        return bool(self._settings.until_settled) and has_stalled

    def _score(self, best: _Best, steps: int, seed: int) -> Score:
        policy, count = self._simulation.policy(best.q), self._sample(best, steps, _SCORE_SHARE)
        ranking = self._simulation.play(policy, RANKING_SEEDS, count)["reward"]
        ranking_reward, ranking_margin = sampling.estimate(self._traits, ranking)
        episodes = self._simulation.play(policy, sampling.score_seeds(seed), count)
        score = sampling.score_of(self._traits, episodes)
        return score._replace(ranking_reward=ranking_reward, ranking_margin=ranking_margin)

    def _sample(self, best: _Best | None, steps: int, share: float) -> int:
        return sampling.affordable_sample(self._traits, self._episode_steps(best), steps, share)

    def _episode_steps(self, best: _Best | None) -> float:
        return float(best.episodes["steps"].mean()) if best else self._traits.max_steps

    @property
    def _no_episodes(self) -> Records:
        return np.zeros(0, EPISODE)

    @property
    def _pairs(self) -> int:
        return self._simulation.n_states * self._simulation.n_actions

    def expected_steps(self) -> float:
        settings = self._settings
        by_episodes = (settings.episodes or math.inf) * self._traits.max_steps / 2
        return min(settings.steps or math.inf, by_episodes)

    def cost(self) -> float:
        return 4 * sampling.FEWEST_EPISODES * self._traits.max_steps


def _mean(episodes: Records) -> float:
    return float(episodes["reward"].mean())


def _doubt(episodes: Records) -> float:
    """How far behind a challenger may be after its first episodes, and still play on."""
    return float(margin_of(episodes["reward"])) / 2
