"""A world's states and transitions, as the server understood them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tabq.labels import from_labels
from tabq_proto.v1 import worlds_pb2


class State(NamedTuple):
    """One state of a world.

    Attributes:
        label: Its name or number; in a grid, (row, column).
        start_probability: Its chance of being the start.
        ending: "goal" or "ending" if an episode can end in it, and otherwise empty.
        actions: Its legal actions.
    """

    label: Any
    start_probability: float
    ending: str
    actions: list[Any]


class Transition(NamedTuple):
    """One outcome of an action.

    Attributes:
        state: The state left.
        action: The action taken.
        next_state: The state entered.
        probability: The outcome's chance.
        reward: What it pays.
        done: Whether it ends the episode.
        goal: Whether that ending is a success.
    """

    state: Any
    action: Any
    next_state: Any
    probability: float
    reward: float
    done: bool
    goal: bool


def states_of(world: worlds_pb2.World, messages: Sequence[worlds_pb2.State]) -> list[State]:
    action = _actions_by_label(world)
    labels = from_labels([state.label for state in messages], world.text_states)
    return [
        State(label, one.start_probability, one.ending, [action[name] for name in one.actions])
        for label, one in zip(labels, messages, strict=True)
    ]


def transitions_of(
    world: worlds_pb2.World, messages: Sequence[worlds_pb2.Transition]
) -> list[Transition]:
    action = _actions_by_label(world)
    left = from_labels([one.state for one in messages], world.text_states)
    entered = from_labels([one.next_state for one in messages], world.text_states)
    return [
        Transition(
            state, action[one.action], after, one.probability, one.reward, one.done, one.goal
        )
        for state, after, one in zip(left, entered, messages, strict=True)
    ]


def _actions_by_label(world: worlds_pb2.World) -> dict[str, Any]:
    return dict(zip(world.actions, from_labels(world.actions[:]), strict=True))
