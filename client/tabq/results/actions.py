"""What a run does in one state."""

from dataclasses import dataclass
from typing import Any, Self

from tabq.display import text
from tabq.labels import from_labels
from tabq.simulators.observations import OPAQUE, action_from_json
from tabq_proto.v1 import policies_pb2


@dataclass(frozen=True, repr=False, kw_only=True)
class Action:
    """A run's choice in one state, with the values that it chose from.

    Attributes:
        action: The action's label or, in a simulator, the action as its `step` takes it, unless
            that is an object of your own. None where the state has none, as in a wall.
        actions: All the world's actions.
        values: Q for each of those, with minus infinity for an illegal one. Empty for a state
            that training never met, which gets the first legal action.
        state: The label of the Q-table's row, such as an observation's bins; or None if unmet.
        run: The id of the run that answered.
    """

    action: Any
    actions: list[Any]
    values: list[float]
    state: Any
    run: int

    @classmethod
    def from_message(cls, message: policies_pb2.Action) -> Self:
        """Convert the service's message."""
        actions, action = from_labels(message.actions[:]), None
        if message.action_value and OPAQUE not in message.action_value:
            action = action_from_json(message.action_value, message.action_dtype)
        elif message.action_index >= 0:
            action = actions[message.action_index]
        [state] = from_labels([message.state], message.text_states) if message.values else [None]
        return cls(
            action=action, actions=actions, values=message.values[:], state=state, run=message.run
        )

    def __repr__(self) -> str:
        does = "has no action" if self.action is None else f"takes {text.shown(self.action)}"
        if not self.values:
            return f"Run {self.run} never met this state, and {does}"
        rows = zip(self.actions, self.values, strict=True)
        values = text.columns(["action", "value"], rows)
        return f"Run {self.run} {does} in {text.shown(self.state)}\n{values}"
