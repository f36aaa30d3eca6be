"""Worlds whose truth is known, and logs drawn from them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass
class KnownWorld:
    P: np.ndarray  # [states, actions, states + 1], where the last column ends the episode
    R: np.ndarray  # [states, actions]
    noise: float  # the standard deviation of a reward
    start: np.ndarray
    behaviour: np.ndarray  # [states, actions]: each action's chance in the log
    cut_off: int  # the most steps that are logged of one episode
    max_steps: int = 1000

    def total(self, shares):
        """What acting by these chances, [states, actions], earns within the step limit."""
        onward = np.einsum("sa,san->sn", shares, self.P[:, :, :-1])
        reward = (shares * self.R).sum(axis=1)
        lost_to_the_limit = np.linalg.matrix_power(onward, self.max_steps)
        if lost_to_the_limit.max() < 1e-9:
            return self.start @ np.linalg.solve(np.eye(len(reward)) - onward, reward)
        total, where = 0.0, self.start
        for _ in range(self.max_steps):
            total, where = total + where @ reward, where @ onward
        return total

    def earns(self, policy):
        """For a policy as {state: action}. Where it has no action, things go on as logged."""
        shares = self.behaviour.copy()
        for state, action in policy.items():
            if action is not None:
                shares[state] = np.arange(shares.shape[1]) == action
        return self.total(shares)

    def logged_total(self):
        return self.total(self.behaviour)

    def best_total(self):
        values = np.zeros(len(self.start))
        for _ in range(self.max_steps):
            values = (self.R + self.P[:, :, :-1] @ values).max(axis=1)
        return self.start @ values

    def log(self, episodes, seed):
        """Sorted by step, as a database would export it, and with no next state."""
        random, n_states = np.random.default_rng(seed), len(self.start)

        def draw(chances):
            below = chances.cumsum(axis=1) < random.random((len(chances), 1))
            return np.minimum(below.sum(axis=1), chances.shape[1] - 1)

        episode, state = np.arange(episodes), random.choice(n_states, episodes, p=self.start)
        parts = []
        for step in range(self.cut_off):
            action = draw(self.behaviour[state])
            reward = random.normal(self.R[state, action], self.noise).round(2)
            next_state = draw(self.P[state, action])
            done = next_state == n_states
            parts.append((episode, np.full(len(done), step), state, action, reward, done))
            episode, state = episode[~done], next_state[~done]
        titles = "episode", "step", "state", "action", "reward", "done"
        columns = map(np.concatenate, zip(*parts, strict=True))
        return pd.DataFrame(dict(zip(titles, columns, strict=True)))


def subscriptions():
    """Customers at 10 levels of engagement and 3 of tenure, logged for a year.

    The actions are nothing, an email, a discount and a call. The costly ones are rare.
    """
    P, R = np.zeros((10, 3, 4, 31)), np.zeros((10, 3, 4))
    cost, retention, lift = [0, 0.5, 6, 10], [1, 0.97, 0.8, 0.75], [0.2, 0.23, 0.28, 0.3]
    for level, tenure, action in np.ndindex(R.shape):
        leaving = (0.16 - 0.014 * level) * retention[action]
        new_level, new_tenure = np.zeros(10), np.zeros(3)
        moves = [min(level + 1, 9), max(level - 1, 0), level]
        np.add.at(new_level, moves, [lift[action], 0.25, 0.75 - lift[action]])
        np.add.at(new_tenure, [min(tenure + 1, 2), tenure], [0.15, 0.85])
        staying = (1 - leaving) * np.outer(new_level, new_tenure)
        P[level, tenure, action] = [*staying.ravel(), leaving]
        R[level, tenure, action] = 10 + level - cost[action]
    start = np.isin(np.arange(30), [9, 12, 15, 18]) / 4
    behaviour = np.tile([0.7, 0.2, 0.07, 0.03], (30, 1))
    return KnownWorld(P.reshape(30, 4, 31), R.reshape(30, 4), 3, start, behaviour, cut_off=12)


def random_world(seed, n_states=40, ending=0.05, cut_off=100):
    """Each of 4 actions leads to 4 random states. Each state's habits are random too."""
    random = np.random.default_rng(seed)
    P = np.zeros((n_states, 4, n_states + 1))
    for pair in np.ndindex(n_states, 4):
        P[pair][random.choice(n_states, 4, replace=False)] = random.dirichlet(np.ones(4))
    P *= 1 - ending
    P[:, :, -1] = ending
    R, start = random.random((n_states, 4)), np.full(n_states, 1 / n_states)
    return KnownWorld(P, R, 0.5, start, random.dirichlet(np.ones(4), n_states), cut_off)


def treatments(seed):
    """Patients at 8 levels of severity, frail or not, on one of 5 doses until they recover or die.

    Only recovery pays. Doctors mostly give about the right dose for the severity, but overlook that
    the frail need less.
    """
    random, recovered, died = np.random.default_rng(seed), 16, 17
    P, R, behaviour = np.zeros((18, 5, 19)), np.zeros((18, 5)), np.zeros((18, 5))
    for frail, severity, dose in np.ndindex(2, 8, 5):
        state = 8 * frail + severity
        miss = abs(dose - max(severity / 2 - frail, 0))
        better = 0.42 - 0.06 * miss - 0.05 * frail + random.normal(0, 0.02)
        worse = 0.25 + 0.06 * miss + random.normal(0, 0.02)
        P[state, dose, state - 1 if severity > 0 else recovered] = better
        P[state, dose, state + 1 if severity < 7 else died] = worse
        P[state, dose, state] = 1 - better - worse
        behaviour[state, dose] = np.exp(-1.5 * abs(dose - severity / 2))
    P[16:, :, -1], R[recovered], behaviour[16:, 0] = 1, 100, 1
    behaviour /= behaviour.sum(axis=1, keepdims=True)
    start = np.isin(np.arange(18), [3, 4, 5, 11, 12, 13]) / 6
    return KnownWorld(P, R, 0, start, behaviour, cut_off=60)


def machines(seed):
    """Machines with wear 0 to 11 that are run, serviced or replaced, logged for 52 weeks.

    Nothing ends, everything costs, and a breakdown is rare and dear.
    """
    random, broken = np.random.default_rng(seed), 12
    wears, servicing, replacing = random.uniform([0.25, 15, 60], [0.4, 30, 100])
    P, R, behaviour = np.zeros((13, 3, 14)), np.zeros((13, 3)), np.zeros((13, 3))
    for wear in range(12):
        breaks = 0.002 * wear**1.5
        np.add.at(
            P[wear, 0],
            [broken, min(wear + 1, 11), wear],
            [breaks, wears, 1 - breaks - wears],
        )
        np.add.at(P[wear, 1], [max(wear - 3, 0), max(wear - 1, 0)], [0.6, 0.4])
        P[wear, 2, 0] = 1
        R[wear] = -2 * wear, -servicing - wear, -replacing
        behaviour[wear] = [0.93, 0.06, 0.01] if wear < 7 else [0.6, 0.25, 0.15]
    P[broken, :, 0], R[broken], behaviour[broken, 2] = 1, -300, 1
    start = np.isin(np.arange(13), [0, 2, 4, 6]) / 4
    return KnownWorld(P, R, 4, start, behaviour, cut_off=52)
