"""Families of models to solve, each as columns: state, action, next state, chance and reward."""

import numpy as np


def _columns(*parts):
    return tuple(column.ravel() for column in np.broadcast_arrays(*parts))


def _joined(*tables):
    return tuple(map(np.concatenate, zip(*tables, strict=True)))


def _where(keep, table):
    return tuple(column[keep] for column in table)


def random_model(states, actions=5, outcomes=5):
    """Every outcome leads anywhere, with a normal reward."""
    random, shape = np.random.default_rng(0), (states, actions, outcomes)
    state, action, _ = np.indices(shape)
    chance = random.dirichlet(np.ones(outcomes), shape[:2])
    reward = random.normal(size=shape).round(2)
    return _columns(state, action, random.integers(states, size=shape), chance, reward)


def queue(places):
    """Each waiting customer costs 1 a step, and quicker service costs more."""
    length, speed = np.indices((places, 3))
    arrives, served = 0.3, np.array([0.2, 0.35, 0.6])[speed]
    reward = -(length + np.array([0.0, 10.0, 60.0])[speed])
    return _joined(
        _columns(length, speed, np.maximum(length - 1, 0), served, reward),
        _columns(length, speed, length, 1 - arrives - served, reward),
        _columns(length, speed, np.minimum(length + 1, places - 1), arrives, reward),
    )


def inventory(levels, orders=100, demands=40):
    """Orders have a fixed cost, stock costs to hold, and demand that isn't met is lost."""
    stock, order, demand = np.indices((levels, orders, demands))
    weights = np.exp(-(((np.arange(demands) - demands / 2) / (demands / 5)) ** 2) / 2)
    sold = np.minimum(stock + order, demand)
    reward = 8.0 * sold - 2 * order - 40 * (order > 0) - 0.2 * (stock + order)
    table = _columns(stock, order, stock + order - sold, (weights / weights.sum())[demand], reward)
    return _where(table[0] + table[1] < levels, table)


def forest(ages):
    """The MDP toolbox's forest: wait and risk a fire, or cut."""
    age = np.arange(ages)
    wildlife = 4.0 * (age == ages - 1)
    timber = np.select([age == 0, age == ages - 1], [0.0, 2.0], 1.0)
    return _joined(
        _columns(age, 0, np.minimum(age + 1, ages - 1), 0.9, wildlife),
        _columns(age, 0, 0, 0.1, wildlife),
        _columns(age, 1, 0, 1.0, timber),
    )


def savings(levels):
    """A household with a high or a low income chooses how much to keep, with log utility."""
    assets, income, kept, next_income = np.indices((levels, 2, levels, 2))
    money = np.linspace(0, 20, levels)
    spent = np.array([0.1, 1.0])[income] + 1.03 * money[assets] - money[kept]
    chance = np.where(income == next_income, 0.9, 0.1)
    utility = np.log(np.maximum(spent, 1e-9))
    table = _columns(2 * assets + income, kept, 2 * kept + next_income, chance, utility)
    return _where(spent.ravel() > 0, table)


def two_queues(places):
    """One server chooses which of two queues to serve, and long queues cost ever more."""
    first, second, served = np.indices((places, places, 2))
    reward = -(first**1.5 + 2.0 * second)

    def move(to_first, to_second, chance):
        arrived = np.clip(to_first, 0, places - 1) * places + np.clip(to_second, 0, places - 1)
        return _columns(first * places + second, served, arrived, chance, reward)

    return _joined(
        move(first + 1, second, 0.2),
        move(first, second + 1, 0.25),
        move(first - (served == 0), second - (served == 1), 0.55),
    )
