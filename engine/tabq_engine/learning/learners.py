"""The learners. Each is what it does with one step, and its entry in LEARNERS."""

import math

import numpy as np

from tabq_engine.learning import planning, returns
from tabq_engine.learning.agent import Agent, index_of
from tabq_engine.learning.exploration import Behaviour
from tabq_engine.learning.learner import Learner
from tabq_engine.learning.q_table import best_value, set_value, value_of
from tabq_engine.learning.updates import (
    TRACE,
    Step,
    forget_traces,
    latest_entry,
    moved,
    own_credit,
    td_error,
    update,
    update_along_traces,
    updated,
    was_logged,
)
from tabq_engine.native.compiler import kernel, signed
from tabq_engine.native.random import next_draw, next_two_draws, random_index

LEARNERS: dict[str, Learner] = {}


@kernel
def q_learning(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """V(s′) = max Q(s′, ·), whatever the agent does next (Watkins, 1989)."""
    update(agent, step, best_value(agent, step.next_state))


LEARNERS["q_learning"] = Learner(q_learning)


@kernel
def sarsa(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """V(s′) = Q(s′, a′), for the action taken next (Rummery and Niranjan, 1994)."""
    update(agent, step, _commit_to_action(agent, step.next_state, behaviour))


@kernel
def _commit_to_action(agent: Agent, state: int, behaviour: Behaviour) -> float:
    """Choose the next action now, and give its value."""
    agent.run.action = action = behaviour.choose(agent, state, next_draw(agent.run))
    return value_of(agent, state, action)


LEARNERS["sarsa"] = Learner(sarsa, on_policy=True, noisy_targets=True)


@kernel
def expected_sarsa(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """V(s′) = Σ π(a′ | s′)·Q(s′, a′) (van Seijen and others, 2009)."""
    update(agent, step, behaviour.expected_value(agent, step.next_state))


LEARNERS["expected_sarsa"] = Learner(expected_sarsa, on_policy=True, noisy_targets=True)


@kernel
def double_q(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """One of two tables picks a′ and the other values it (van Hasselt, 2010). Q is their mean."""
    picker_draw, tie_draw = next_two_draws(agent.run)
    picker = random_index(2, picker_draw)
    next_value = _valued_by_the_other(agent, step.next_state, picker, tie_draw)
    values = agent.memory[index_of(agent, step.state, step.action)].values
    values[picker] = updated(agent, step, values[picker], next_value)
    set_value(agent, step.state, step.action, (values[0] + values[1]) / 2)
    if was_logged(agent):
        latest_entry(agent).table, latest_entry(agent).other_q = picker + 1, values[1 - picker]


@kernel
def _valued_by_the_other(agent: Agent, state: int, picker: int, tie_draw: int) -> float:
    """What one of the picker's best actions is worth in the other table."""
    highest, value, tie_matters = -math.inf, 0.0, False
    for action in range(agent.shape.width):
        values = agent.memory[index_of(agent, state, action)].values
        own, other = values[picker], values[1 - picker]
        tie_matters |= (own == highest) & (other != value)
        value = other if own > highest else value
        highest = max(highest, own)
    if not (tie_matters and agent.parameters.random_ties):
        return value

    ties = 0
    for action in range(agent.shape.width):
        ties += agent.memory[index_of(agent, state, action)].values[picker] == highest
    left_to_pass = signed(random_index(ties, tie_draw))
    for action in range(agent.shape.width):
        values = agent.memory[index_of(agent, state, action)].values
        if values[picker] == highest:
            value = values[1 - picker] if left_to_pass == 0 else value
            left_to_pass -= 1
    return value


@kernel
def _copy_to_both_tables(agent: Agent, state: int) -> None:
    for action in range(agent.shape.width):
        values = agent.memory[index_of(agent, state, action)].values
        values[0] = values[1] = value_of(agent, state, action)


LEARNERS["double_q"] = Learner(
    double_q,
    memory=np.dtype([("values", "f8", 2)]),
    start_memory=_copy_to_both_tables,
    settings=("random_ties",),
)


_TYPICAL_TRACES = 20


@kernel
def q_lambda(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """Q-learning along traces, which an action that isn't greedy cuts (Watkins, 1989)."""
    if value_of(agent, step.state, step.action) < best_value(agent, step.state):
        forget_traces(agent)
    update_along_traces(agent, step, best_value(agent, step.next_state))


LEARNERS["q_lambda"] = Learner(
    q_lambda,
    end_episode=forget_traces,
    memory=TRACE,
    settings=("trace_decay",),
    updates_per_step=lambda _: 1 + _TYPICAL_TRACES,
    keeps_maxima=False,
    noisy_targets=True,
)


@kernel
def sarsa_lambda(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """SARSA along traces (Rummery and Niranjan, 1994)."""
    update_along_traces(agent, step, _commit_to_action(agent, step.next_state, behaviour))


LEARNERS["sarsa_lambda"] = Learner(
    sarsa_lambda,
    end_episode=forget_traces,
    memory=TRACE,
    settings=("trace_decay",),
    updates_per_step=lambda _: 1 + _TYPICAL_TRACES,
    keeps_maxima=False,
    on_policy=True,
    noisy_targets=True,
)


@kernel
def n_step_sarsa(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """SARSA toward the rewards of n steps, and then Q(s′, a′) (Sutton and Barto, section 7.2)."""
    returns.keep_waiting(agent, step)
    next_value = _commit_to_action(agent, step.next_state, behaviour)
    may_wait = 0 if step.terminated or step.truncated else agent.parameters.n_steps - 1
    while agent.run.remembered > may_wait:
        returns.update_longest_waiting(agent, step, next_value)


LEARNERS["n_step_sarsa"] = Learner(
    n_step_sarsa,
    end_episode=forget_traces,
    memory=returns.WAITING_STEP,
    memory_length=lambda settings: returns.ring_length(settings.n_steps),
    settings=("n_steps",),
    updates_per_step=lambda settings: 1 + settings.n_steps // 8,
    on_policy=True,
    noisy_targets=True,
    long_returns=True,
)


@kernel
def monte_carlo(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """Each first visit moves toward the return that followed it (Sutton and Barto, section 5.4).

    An episode that is cut off has no whole return, so the value of where it stopped completes it.
    """
    returns.note_visit(agent, step)
    if step.terminated or step.truncated:
        rest = 0.0 if step.terminated else behaviour.expected_value(agent, step.next_state)
        returns.update_first_visits(agent, step, rest)


LEARNERS["monte_carlo"] = Learner(
    monte_carlo,
    end_episode=forget_traces,
    memory=returns.FIRST_VISIT,
    on_policy=True,
    noisy_targets=True,
    long_returns=True,
)


@kernel
def dyna_q(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """Q-learning on the step, then on random steps from memory (Sutton, 1990)."""
    q_learning(agent, step, behaviour)
    planning.remember_latest(agent, step)
    upcoming = planning.upcoming_recall(agent)
    for _ in range(agent.parameters.planning_steps):
        next_draw(agent.run)
        # Each is fetched a round early, so that it has arrived by the time it is needed.
        recalled, upcoming = upcoming, planning.upcoming_recall(agent)
        q_learning(agent, recalled, behaviour)


LEARNERS["dyna_q"] = Learner(
    dyna_q,
    memory=planning.REMEMBERED_STEP,
    settings=("planning_steps",),
    updates_per_step=lambda settings: 1 + settings.planning_steps,
    keeps_maxima=False,
)


@kernel
def prioritized_sweeping(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """Q-learning on the step, then on the remembered steps most in error (Peng and Williams, 1993).

    A step whose outcome varies isn't replayed: choosing by error would favour its rare outcomes.
    """
    q_learning(agent, step, behaviour)
    planning.remember_linked(agent, step)
    planning.queue_predecessors(agent, step.state)
    for _ in range(agent.parameters.planning_steps):
        if not agent.run.remembered:
            break
        remembered = planning.pop_most_urgent(agent)
        if not remembered.varies:
            q_learning(agent, planning.recalled(agent, remembered), behaviour)
            planning.queue_predecessors(agent, remembered.state)


LEARNERS["prioritized_sweeping"] = Learner(
    prioritized_sweeping,
    memory=planning.LINKED_STEP,
    settings=("planning_steps",),
    updates_per_step=lambda settings: 1 + settings.planning_steps,
)


@kernel
def differential_q(agent: Agent, step: Step, behaviour: Behaviour) -> None:
    """Q-learning with no discount, on rewards less their average (Wan, Naik and Sutton, 2021).

    Nothing is earned after an ending. So an ending moves the average toward zero, and where there
    is one the average stays at zero or above: below that, a costly loop would seem to be free.
    """
    learned, credit = agent.memory[0], own_credit(agent, step)
    value, next_value = value_of(agent, step.state, step.action), best_value(agent, step.next_state)
    error = td_error(value, step.reward - learned.average_reward, 1.0, next_value)
    set_value(agent, step.state, step.action, moved(agent, step, credit, value, next_value, error))
    if was_logged(agent):
        entry = latest_entry(agent)
        entry.discount, entry.average_reward = 1.0, learned.average_reward
    learned.average_reward += agent.parameters.average_rate * credit.learning_rate * error
    if step.terminated:
        learned.average_reward *= 1 - credit.learning_rate
    if agent.parameters.is_known_to_end or agent.run.saw_ending:
        learned.average_reward = max(learned.average_reward, 0.0)


LEARNERS["differential_q"] = Learner(
    differential_q,
    memory=np.dtype([("average_reward", "f8")]),
    memory_length=lambda _: 1,
    settings=("average_rate",),
    noisy_targets=True,
    discounts=False,
)
