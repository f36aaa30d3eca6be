"""What learners that plan remember: the steps that were tried, and which to replay next."""

import numpy as np

from tabq_engine.learning.agent import Agent, index_of
from tabq_engine.learning.q_table import best_value, value_of
from tabq_engine.learning.updates import PLANNED, Step, td_error
from tabq_engine.native.compiler import Record, kernel, signed, unsigned
from tabq_engine.native.random import random_index, upcoming_draws

_STEP = [("state", "u4"), ("action", "u4"), ("reward", "f8"), ("entered", "i4")]
_ENDING = [("terminated", "?"), ("truncated", "?")]

# Dyna's memory is a list with the latest step of each state and action, in the order first tried.
# `place` is a second array in the same records: by state and action, that step's place from 1.
REMEMBERED_STEP = np.dtype([*_STEP, ("place", "u4"), *_ENDING], align=True)

# Prioritized sweeping's has each state and action's step, linked into a list of those that lead to
# the same state. Links and places count from 1, so that 0 is none.
LINKED_STEP = np.dtype(
    [
        *_STEP,
        *_ENDING,
        ("tried", "?"),
        ("varies", "?"),  # whether it has had more than one outcome
        ("next_link", "u4"),
        ("first_link", "u4"),  # in a state's first record: the start of the list that leads to it
        ("place", "u4"),  # in the queue
        # The queue is a second array in the same records: a heap, with the highest priority first.
        ("queued", "u4"),
        ("priority", "f8"),
    ],
    align=True,
)


@kernel
def _keep(entry: Record, step: Step) -> None:
    entry.state, entry.action, entry.reward = step.state, step.action, step.reward
    entry.entered = step.entered
    entry.terminated, entry.truncated = step.terminated, step.truncated


@kernel
def recalled(agent: Agent, entry: Record) -> Step:
    # The terminal state is the highest. A maximum finds it with no branch, which would be slow.
    next_state = max(signed(entry.entered), signed(agent.terminal * entry.terminated))
    return Step(
        entry.state,
        entry.action,
        entry.reward,
        unsigned(next_state),
        entry.terminated,
        entry.truncated,
        entry.entered,
        PLANNED,
    )


@kernel
def remember_latest(agent: Agent, step: Step) -> None:
    tried = agent.memory[index_of(agent, step.state, step.action)]
    if not tried.place:
        agent.run.remembered += 1
        tried.place = agent.run.remembered
    _keep(agent.memory[tried.place - 1], step)


@kernel
def upcoming_recall(agent: Agent) -> Step:
    """The one of Dyna's steps that the run's next draw will pick."""
    draw, _ = upcoming_draws(agent.run)
    return recalled(agent, agent.memory[random_index(agent.run.remembered, draw)])


@kernel
def remember_linked(agent: Agent, step: Step) -> None:
    index = index_of(agent, step.state, step.action)
    entry = agent.memory[index]
    if entry.tried:
        known = recalled(agent, entry)
        entry.varies |= known.next_state != step.next_state or known.reward != step.reward
        return
    _keep(entry, step)
    entry.tried = True
    if not step.terminated:
        head = agent.memory[index_of(agent, step.next_state, 0)]
        entry.next_link, head.first_link = head.first_link, index + 1


@kernel
def queue_predecessors(agent: Agent, state: int) -> None:
    """Queue the steps that lead to a state, each by how far it is from its target."""
    link, next_value = agent.memory[index_of(agent, state, 0)].first_link, best_value(agent, state)
    while link:
        index = unsigned(link - 1)
        entry = agent.memory[index]
        value = value_of(agent, entry.state, entry.action)
        priority = abs(td_error(value, entry.reward, agent.parameters.discount, next_value))
        if priority > 0 and not entry.varies:
            _raise_priority(agent, index, priority)
        link = entry.next_link


@kernel
def _raise_priority(agent: Agent, index: int, priority: float) -> None:
    heap, place = agent.memory, signed(agent.memory[index].place)
    if not place:
        agent.run.remembered += 1
        place = signed(agent.run.remembered)
    elif priority <= heap[place - 1].priority:
        return
    while place > 1 and heap[place // 2 - 1].priority < priority:
        parent = heap[place // 2 - 1]
        _put(agent, place, parent.queued, parent.priority)
        place //= 2
    _put(agent, place, index, priority)


@kernel
def pop_most_urgent(agent: Agent) -> Record:
    """Take the first step out of the queue, which must have one."""
    heap = agent.memory
    most_urgent = heap[heap[0].queued]
    agent.run.remembered -= 1
    size, place = signed(agent.run.remembered), 1
    index, priority = heap[size].queued, heap[size].priority  # the last, which needs a new place
    while 2 * place <= size:
        child = 2 * place
        child += child < size and heap[child].priority > heap[child - 1].priority
        if heap[child - 1].priority <= priority:
            break
        _put(agent, place, heap[child - 1].queued, heap[child - 1].priority)
        place = child
    _put(agent, place, index, priority)
    most_urgent.place = 0
    return most_urgent


@kernel
def _put(agent: Agent, place: int, index: int, priority: float) -> None:
    slot = agent.memory[unsigned(place - 1)]
    slot.queued, slot.priority = index, priority
    agent.memory[index].place = place
