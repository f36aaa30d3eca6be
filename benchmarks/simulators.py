"""Learning in simulators, beside stepping them alone: sections of run.py."""

from functools import partial

import gymnasium
import numpy as np
from harness import compare, embedded, in_turns, peer, seconds

ENVPOOL = "envpool"
SETTINGS = {"algorithm": "q_learning", "bins": 12, "progress": False}


def thousands(rate):
    return f"{rate / 1e6:.3g}M steps/s" if rate >= 1e6 else f"{rate / 1e3:.3g}k steps/s"


def python_cartpole():
    """With a slightly heavier cart, so that its built-in twin doesn't stand in for it."""
    env = gymnasium.make("CartPole-v1")
    env.unwrapped.masscart = 1.01
    return env


def bare_loop(steps=100_000):
    """Nothing but `env.step`. It balances the pole, so it resets as seldom as a trained agent."""
    env = python_cartpole()
    observation, _ = env.reset(seed=0)
    actions = []
    for _ in range(steps):
        actions.append(int(observation[2] + observation[3] > 0))
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        if terminated or truncated:
            observation, _ = env.reset()

    def step_alone():
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return steps / seconds(step_alone)


def usual_loop(steps=30_000):
    """Q-learning with bins, as courses write it in NumPy."""
    env, random = python_cartpole(), np.random.default_rng(0)
    edges = [np.linspace(-bound, bound, 11) for bound in (2.4, 3, 0.21, 3)]
    q = np.zeros((12, 12, 12, 12, 2))

    def state_of(observation):
        return tuple(np.digitize(*pair) for pair in zip(observation, edges, strict=True))

    def learn():
        state = state_of(env.reset(seed=0)[0])
        for _ in range(steps):
            action = env.action_space.sample() if random.random() < 0.1 else np.argmax(q[state])
            observation, reward, terminated, truncated, _ = env.step(action)
            next_state = state_of(observation)
            target = reward + 0.99 * np.max(q[next_state]) * (not terminated)
            q[state][action] += 0.1 * (target - q[state][action])
            state = state_of(env.reset()[0]) if terminated or truncated else next_state

    return steps / seconds(learn)


def training(client, world, runs, steps):
    """Only steps of training count, though the time includes playing for scores."""
    train = partial(client.train, world, runs=runs, steps=steps, **SETTINGS)
    return lambda: runs * steps / seconds(train)


def python_simulator():
    """Each side is timed once, since a turn takes half a minute."""

    def on(cores):
        with embedded(cores) as client:
            world = client.create_world(python_cartpole)
            training(client, world, cores, 2_000)()  # starts the workers
            return training(client, world, cores, 2_000_000)()

    before, ours, after = bare_loop(), on(1), bare_loop()
    bare, usual, on_two = (before + after) / 2, usual_loop(), on(2)
    work = "CartPole in Python, 2,000,000 steps, one core"
    compare(work, ours, "a bare `env.step` loop", bare, thousands)
    compare("", ours, "the usual NumPy loop", usual, thousands)
    compare("The same, two runs on two cores", on_two, "one core", ours, thousands)


def built_in_simulator():
    with embedded(cores=1) as client:
        ours, usual, envpool = in_turns(
            training(client, "cartpole", 2, 30_000_000), usual_loop, peer(ENVPOOL, "envpool")
        )
    work = "CartPole built in, 2 runs of 30,000,000 steps, one core"
    compare(work, ours, "the usual NumPy loop", usual, thousands)
    compare("", ours, "EnvPool, stepping alone", envpool, thousands)
