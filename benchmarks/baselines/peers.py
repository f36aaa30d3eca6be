"""Other libraries at the same jobs. Run in their own environment: peers.py JOB ARGUMENT...

Each job warms up, then prints how much it gets done in a second.
"""

import sqlite3
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np


def rate(work, amount=1):
    began = time.perf_counter()
    work()
    return amount / (time.perf_counter() - began)


def msdm(path):
    """Steps of Q-learning. It has no step limit, so its episodes are counted as they come."""
    from msdm.algorithms import QLearning
    from msdm.algorithms.tdlearning import TDLearningEventListener
    from msdm.core.distributions import DictDistribution
    from msdm.core.mdp import QuickTabularMDP

    world = dict(np.load(path))
    actions, outcomes, rewards = tuple(range(int(world["n_actions"]))), {}, {}
    for pair, (first, last) in enumerate(zip(world["first"], world["first"][1:], strict=False)):
        state, action = divmod(pair, len(actions))
        chances = outcomes[state, action] = DictDistribution()
        for index in range(first, last):
            successor = -1 if world["ending"][index] else int(world["next_state"][index])
            chances[successor] = chances.get(successor, 0) + float(world["probability"][index])
            rewards[state, action, successor] = float(world["reward"][index])
    starts = DictDistribution.uniform(np.flatnonzero(world["start"]).tolist())
    mdp = QuickTabularMDP(
        next_state_dist=lambda state, action: outcomes[state, action],
        reward=lambda state, action, successor: rewards[state, action, successor],
        actions=actions,
        initial_state_dist=starts,
        is_absorbing=lambda state: state == -1,
        discount_rate=0.99,
    )

    class Enough(Exception):
        pass

    class Counter(TDLearningEventListener):
        def __init__(self):
            self.steps = 0

        def end_of_timestep(self, _):
            self.steps += 1
            if self.steps == 200_000:
                raise Enough

        def end_of_episode(self, _):
            """Only steps are counted."""

        def results(self):
            return self.steps

    def learn():
        learner = QLearning(
            10**9, step_size=0.1, rand_choose=0.1, seed=0, event_listener_class=Counter
        )
        with suppress(Enough):
            learner.train_on(mdp)

    return rate(learn, 200_000)


def _study(folder):
    import optuna

    optuna.logging.set_verbosity("ERROR")
    study = optuna.create_study(storage=f"sqlite:///{folder}/study.db", direction="maximize")
    seeds = {"seed": optuna.distributions.IntDistribution(0, 10**6)}
    trial = optuna.trial.create_trial(value=7.0, params={"seed": 0}, distributions=seeds)
    study.add_trial(trial)
    return study, trial


def optuna_store():
    """Finished trials stored."""
    with tempfile.TemporaryDirectory() as folder:
        study, trial = _study(folder)
        return rate(lambda: study.add_trials([trial] * 200), 200)


def optuna_best(count):
    """Queries for the best trial. The trials are written in SQL, as Optuna would take too long."""
    with tempfile.TemporaryDirectory() as folder:
        study, _ = _study(folder)
        with sqlite3.connect(Path(folder, "study.db")) as database:
            numbers = [(number,) for number in range(2, int(count) + 1)]
            database.executemany(
                "INSERT INTO trials (trial_id, number, study_id, state) "
                "VALUES (?1, ?1 - 1, 1, 'COMPLETE')",
                numbers,
            )
            database.executemany(
                "INSERT INTO trial_values (trial_id, objective, value, value_type) "
                "VALUES (?1, 0, ?1 % 8, 'FINITE')",
                numbers,
            )
        return max(rate(lambda: study.best_trial) for _ in range(5))


def envpool():
    """Steps of CartPole on one thread, with no learning, in whichever batch size is fastest."""
    import envpool

    warnings.simplefilter("ignore")  # about the precision of its spaces

    def steps_a_second(count):
        pool = envpool.make_gymnasium("CartPole-v1", num_envs=count, num_threads=1)
        actions = np.random.default_rng(0).integers(2, size=(200_000 // count, count))
        pool.reset()
        return actions.size * rate(lambda: [pool.step(batch) for batch in actions])

    return max(map(steps_a_second, (16, 128, 1024)))


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
