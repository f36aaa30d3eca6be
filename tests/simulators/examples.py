"""Simulators as users write them, with known answers."""

import gymnasium as gym
import numba
import numpy as np
from gymnasium import spaces

import tabq


class Walk(gym.Env):
    """Cells 0 to 3, from 0 to an ending at 3, at -1 a step. Left is 0 and right is 1."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return self.seen(), self.info()

    def step(self, action):
        self.cell = min(max(self.cell + self.move(action), 0), 3)
        return self.seen(), -1, self.cell == 3, False, self.info()

    def move(self, action):
        return 2 * action - 1

    def seen(self):
        return self.cell

    def info(self):
        return {}


class Leap(Walk):
    """One cell, or three, which is legal only in cell 1."""

    def move(self, action):
        assert action == 0 or self.cell == 1, "an illegal move"
        return 1 + 2 * action


class LeapWithInfo(Leap):
    def info(self):
        return {"action_mask": np.array([1, self.cell == 1], np.int8)}


class LeapWithMethod(Leap):
    def action_masks(self):
        return [True, self.cell == 1]


class BoxWalk(Walk):
    observation_space = spaces.Box(0, 3, (1,), int)

    def seen(self):
        return np.array([self.cell])


class DictWalk(Walk):
    observation_space = spaces.Dict(
        {"cell": spaces.Discrete(4), "rest": spaces.Tuple([spaces.Box(0, 1), spaces.Discrete(2)])}
    )

    def seen(self):
        return {"rest": (np.float32([self.cell / 3]), self.cell % 2), "cell": self.cell}


class OldWalk:
    """As gym had it: no base class to speak of, no seed, no info from reset, and four values."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self):
        self.cell = 0
        return self.cell

    def step(self, action):
        self.cell = max(self.cell + 2 * action - 1, 0)
        return self.cell, -1.0, self.cell == 3, {}


class SlipperyWalk(Walk):
    def move(self, action):
        return super().move(action) * (self.np_random.random() < 0.8)


def long_pole():
    env = gym.make("CartPole-v1")
    env.unwrapped.length = 0.8
    env.unwrapped.polemass_length = 0.08
    return env


def coins(count=200):
    """One step, where every action wins half the time."""
    return tabq.Simulator(
        lambda rng: "start",
        lambda state, action, rng: (None, rng.random() < 0.5, True),
        range(count),
    )


LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def free_squares(board):
    return [square for square, mark in enumerate(board) if mark == "."]


def mark_square(board, square, rng):
    """X moves, and then O at random. A win pays 1 and a loss -1."""
    assert board[square] == ".", "an illegal move"
    for mark, reward in ("X", 1), ("O", -1):
        board = board[:square] + mark + board[square + 1 :]
        if any(board[a] == board[b] == board[c] == mark for a, b, c in LINES):
            return board, reward, True
        if not (free := free_squares(board)):
            return board, 0, True
        square = free[rng.integers(len(free))]
    return board, 0, False


TIC_TAC_TOE = tabq.Simulator(lambda rng: "." * 9, mark_square, free_squares)


@numba.njit
def off_the_dock(rng):
    return rng.uniform(-1, 1), 0


@numba.njit
def row(boat, thrust, rng):
    """Come to rest at 0 in few steps."""
    speed = min(max(boat[1] + 0.02 * thrust + rng.normal(0, 0.002), -0.2), 0.2)
    place = min(max(boat[0] + speed, -1.5), 1.5)
    return (place, speed), -1.0, abs(place) < 0.05 and abs(speed) < 0.03


BOAT = tabq.Simulator(off_the_dock, row, [-1, 0, 1])


def played(env, policy, episodes, max_steps=1000):
    """The total rewards of a policy, in a loop of the user's own."""
    totals = np.zeros(episodes)
    for episode in range(episodes):
        if isinstance(env, tabq.Simulator):
            rng = np.random.default_rng(episode)
            state = env.reset(rng)
            step = getattr(env.step, "py_func", env.step)
        else:
            state = env.reset(seed=episode)[0]
        for _ in range(max_steps):
            if isinstance(env, tabq.Simulator):
                state, reward, *ends = step(state, policy(state), rng)
            else:
                state, reward, *ends, _ = env.step(policy(state))
            totals[episode] += reward
            if any(ends):
                break
    return totals
