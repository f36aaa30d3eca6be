"""Steps whose updates wait for the rewards that follow them, as in Monte Carlo and n-step SARSA."""

from typing import NamedTuple

import numpy as np

from tabq_engine.learning.agent import Agent, index_of
from tabq_engine.learning.q_table import set_value, value_of
from tabq_engine.learning.schedules import learning_rate
from tabq_engine.learning.updates import (
    DELAYED,
    Credit,
    Step,
    latest_entry,
    moved,
    td_error,
    was_logged,
)
from tabq_engine.native.compiler import Record, kernel, signed, unsigned

# n-step SARSA's memory is a ring of these, in which a step's place follows from the run's count.
WAITING_STEP = np.dtype(
    [("state", "u4"), ("action", "u4"), ("reward", "f8"), ("learning_rate", "f8")]
)
# Monte Carlo's is a list of an episode's first visits, so no episode is too long for it. Each has
# the discounted reward up to the next in the list, and the discount over those steps. `visited` is
# a second array in the same records: by state and action, the run's steps after its first visit.
FIRST_VISIT = np.dtype([*WAITING_STEP.descr, ("discount", "f8"), ("visited", "i8")])


class Return(NamedTuple):
    """What followed a step, up to the present."""

    reward: float  # discounted and summed
    discount: float  # what is left of it for whatever comes next
    span: int  # in steps


@kernel
def _keep(agent: Agent, entry: Record, step: Step) -> None:
    entry.state, entry.action, entry.reward = step.state, step.action, step.reward
    entry.learning_rate = learning_rate(agent, step.state, step.action)


@kernel
def _update(agent: Agent, earlier: Record, since: Return, latest: Step, next_value: float) -> None:
    """Q(s, a) += α·(r₁ + γ·r₂ + ... + γⁿ·V(s′) − Q(s, a)), with α as it was at that step."""
    kind = DELAYED if since.span > 1 else signed(latest.kind)
    credit = Credit(earlier.state, earlier.action, kind, earlier.learning_rate, 1.0)
    value = value_of(agent, earlier.state, earlier.action)
    error = td_error(value, since.reward, since.discount, next_value)
    value = moved(agent, latest, credit, value, next_value, error)
    set_value(agent, earlier.state, earlier.action, value)
    if was_logged(agent):
        entry = latest_entry(agent)
        entry.reward, entry.discount, entry.span = since.reward, since.discount, since.span


def ring_length(n_steps: int) -> int:
    """A power of two, so that finding a place takes no division."""
    return 1 << (n_steps - 1).bit_length()


@kernel
def _steps_ago(agent: Agent, count: int) -> Record:
    return agent.memory[unsigned((agent.run.steps - count) & (len(agent.memory) - 1))]


@kernel
def keep_waiting(agent: Agent, step: Step) -> None:
    _keep(agent, _steps_ago(agent, 0), step)
    agent.run.remembered += 1


@kernel
def update_longest_waiting(agent: Agent, latest: Step, next_value: float) -> None:
    span, reward, discount = signed(agent.run.remembered), 0.0, 1.0
    for count in range(span - 1, -1, -1):
        reward += discount * _steps_ago(agent, count).reward
        discount *= agent.parameters.discount
    _update(agent, _steps_ago(agent, span - 1), Return(reward, discount, span), latest, next_value)
    agent.run.remembered -= 1


@kernel
def note_visit(agent: Agent, step: Step) -> None:
    run, pair = agent.run, agent.memory[index_of(agent, step.state, step.action)]
    if pair.visited <= run.episode_start or not run.remembered:
        pair.visited = run.steps + 1
        _keep(agent, agent.memory[run.remembered], step)
        agent.memory[run.remembered].discount = agent.parameters.discount
        run.remembered += 1
    else:
        latest = agent.memory[unsigned(run.remembered - 1)]
        latest.reward += latest.discount * step.reward
        latest.discount *= agent.parameters.discount


@kernel
def update_first_visits(agent: Agent, last: Step, next_value: float) -> None:
    """From the episode's end backward, so that each return follows from the one after it."""
    reward, discount = 0.0, 1.0
    for place in range(signed(agent.run.remembered) - 1, -1, -1):
        visit = agent.memory[unsigned(place)]
        reward, discount = visit.reward + visit.discount * reward, visit.discount * discount
        steps_before = agent.memory[index_of(agent, visit.state, visit.action)].visited - 1
        span = agent.run.steps + 1 - steps_before
        _update(agent, visit, Return(reward, discount, span), last, next_value)
