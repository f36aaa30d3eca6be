"""What the user is after, which a discount only stands in for.

That is the total reward within the step limit or, in a world that is open-ended, the long-run
average reward. The optimum at one discount can be far from the best at either.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tabq_engine.errors import Limit, LimitExceeded
from tabq_engine.scoring.optimum import Optimum
from tabq_engine.scoring.score import Score
from tabq_engine.solving.average import optimal_gain
from tabq_engine.solving.finite_horizon import narrowing_bounds
from tabq_engine.solving.work import Work

if TYPE_CHECKING:
    from tabq_engine.environments.finite_model import FiniteModel

SHORTFALL = 0.01  # the share by which another policy has to earn more for that to be mentioned
_WORTH_A_CHANGE = 0.001  # the share by which another discount has to do better than the usual one
_CLOSE = 0.005  # a bound this near to what is earned needs no tightening
_HIGHER_DISCOUNTS = 0.999, 0.9999, 0.99999
_LOWER_DISCOUNTS = 0.95, 0.9, 0.8, 0.5
_MOST_NINES = 6

# Budgets, in transitions. They depend on the model alone, so that a result never hangs on a clock.
_SEARCH_SIZE = 4_000_000  # of all the models solved while looking for a discount
_SMALL_WORK = 20_000_000  # within which a bound is made exact, close or not
_BOUND_WORK, _BOUND_SWEEPS = 60_000_000, 100  # the larger of the two holds
_USEFUL_PACE = 0.05  # the share of an interval that a sweep has to remove


class Ceiling(NamedTuple):
    """What no policy can beat at the aim."""

    most: float  # infinite if nothing is known
    is_tight: bool  # whether some policy comes near it


def earned(model: "FiniteModel", score: Score) -> float:
    """A policy's score at the model's aim."""
    if model.open_ended and score.average_reward is not None:
        return score.average_reward
    return score.total_reward


def best_discount(model: "FiniteModel") -> float:
    """The discount whose optimal policy does best at the aim.

    Others are tried only while there may be something to gain, and on a large model only a few.
    A discount that hides the goal is never chosen, though a step limit can make idling pay.
    """
    chosen = _usual_discount(model)
    best = model.optimum(chosen)
    if best is None or model.horizon:
        return chosen
    most = _ceiling(model, chosen, best, _WORTH_A_CHANGE).most
    for discount in _candidates(model, chosen):
        if not exceeds(model, most, earned(model, best.score), _WORTH_A_CHANGE):
            break
        rival = model.optimum(discount)
        if rival is None or rival.hides_goal:
            continue
        if model.open_ended:
            most = min(most, _average_bound(discount, rival))
        assured = earned(model, rival.score) - (rival.score.margin or 0) - (best.score.margin or 0)
        if exceeds(model, assured, earned(model, best.score), _WORTH_A_CHANGE):
            chosen, best = discount, rival
    return chosen


def ceiling(model: "FiniteModel", discount: float, optimum: Optimum) -> Ceiling:
    """The most that can be earned at the aim, as tightly as a verdict on `optimum` needs it."""
    first = _ceiling(model, discount, optimum, _CLOSE)
    if first.is_tight or not model.open_ended:
        return first
    # The nearer a discount is to 1, the better the bound that its values give.
    best = model.optimum(model.best_discount)
    if best is None:
        return first
    second = _ceiling(model, model.best_discount, best, _CLOSE)
    if not second.is_tight:
        with suppress(LimitExceeded):
            gains, _ = optimal_gain(model.mdp, best.policy, _bound_work(model))
            return Ceiling(float((gains * model.mdp.start).sum()), is_tight=True)
    return Ceiling(min(first.most, second.most), second.is_tight)


def with_shortfall(model: "FiniteModel", score: Score, limit: Ceiling) -> Score:
    """An optimal policy's score, with how much more can be earned and at which discount."""
    own = earned(model, score)
    if not exceeds(model, limit.most, own, SHORTFALL):
        return score._replace(shortfall=0.0)
    best = model.optimum(model.best_discount) if limit.most < math.inf else None
    better = earned(model, best.score) if best else own
    if exceeds(model, better, own, SHORTFALL / 2):
        score = score._replace(better_discount=model.best_discount, better_reward=better)
    if limit.is_tight:
        return score._replace(shortfall=limit.most - own)
    return score._replace(
        shortfall=better - own if exceeds(model, better, own, SHORTFALL) else None
    )


def exceeds(model: "FiniteModel", amount: float, other: float, share: float) -> bool:
    """Whether one amount is above another by more than a share of it, and more than rounding."""
    return amount - other > share * abs(other) + model.least_difference


def _usual_discount(model: "FiniteModel") -> float:
    """1 for a deadline or a shortest path, and otherwise enough that the farthest goal counts.

    Where moves are random, 1 would let the rarest of loops make a policy's value infinite.
    """
    if model.horizon:
        return 1.0
    if model.open_ended:
        return 0.99
    rewards = model.reward_range
    every_step_costs = rewards.best_step < 0
    if every_step_costs and model.deterministic and model.surely_ends:
        return 1.0
    nines = max(2, len(str(model.route_length)))
    # Where some steps cost more than others, idling on a cheap one may beat the walk to the goal.
    while every_step_costs and nines < _MOST_NINES and rewards.worst_step < rewards.best_step:
        optimum = model.optimum(1 - 10.0**-nines)
        if not (optimum and optimum.hides_goal):
            break
        nines += 1
    return 1 - 10.0**-nines


def _candidates(model: "FiniteModel", usual: float) -> list[float]:
    """The discounts to try, the nearest to the usual one first in each direction."""
    higher = [discount for discount in _HIGHER_DISCOUNTS if discount > usual + 1e-9]
    lower = [discount for discount in (0.999, 0.99, *_LOWER_DISCOUNTS) if discount < usual - 1e-9]
    affordable = max(1, _SEARCH_SIZE // model.solver.undiscounted.size)
    if affordable < len(higher) + len(lower):
        higher = higher[1:] or higher  # with few tries, a long stride tells more
    return [*higher, *lower][:affordable]


def _ceiling(model: "FiniteModel", discount: float, optimum: Optimum, close: float) -> Ceiling:
    """Narrow the bounds until the upper is `close` to the lower, or to what `optimum` earns."""
    own, most = earned(model, optimum.score), math.inf
    if model.horizon:
        best = model.optimum(1.0)
        return Ceiling(best.value if best else math.inf, is_tight=bool(best))
    work = _bound_work(model)
    with suppress(LimitExceeded):
        if model.open_ended:
            bounds = _average_bounds(model, discount, optimum, work)
        else:
            work.check(min(model.route_length, model.max_steps) * model.solver.undiscounted.size)
            bounds = narrowing_bounds(model.mdp, model.solver.undiscounted, work)
        is_tight = False
        for least, most in bounds:
            is_tight = not exceeds(model, most, max(least, own), close)
            if is_tight and (model.open_ended or work.done > _SMALL_WORK):
                break
        return Ceiling(most, is_tight)
    return Ceiling(most, is_tight=False)


def _average_bounds(
    model: "FiniteModel", discount: float, optimum: Optimum, work: Work
) -> Iterator[tuple[float, float]]:
    """Intervals that hold the best average, for as long as they narrow at a useful pace.

    It lies between the least and the most that an undiscounted backup adds to any value.
    """
    own, equations = earned(model, optimum.score), model.solver.undiscounted
    most, values = _average_bound(discount, optimum), optimum.values
    yield -math.inf, most
    for sweeps in itertools.count(1):
        work.add(equations.size)
        earlier, values = values, equations.look_ahead(values)[1]
        changes = (values - earlier)[optimum.states]
        least, earlier_most, most = float(changes.min()), most, float(changes.max())
        yield least, most
        if sweeps > 2 and earlier_most - most < _USEFUL_PACE * (most - max(least, own)):
            return


def _average_bound(discount: float, optimum: Optimum) -> float:
    """(1 − γ)·max V, since an undiscounted backup adds no more than that to an optimal value."""
    if discount == 1:
        return 0.0
    return (1 - discount) * float(np.max(optimum.values[optimum.states]))


def _bound_work(model: "FiniteModel") -> Work:
    most = max(_BOUND_WORK, _BOUND_SWEEPS * model.solver.undiscounted.size)
    return Work(Limit(most, "transitions visited for a bound"))
