"""The updates of one episode, as one would work them by hand."""

from dataclasses import dataclass
from typing import Any, Self

from tabq.display import text
from tabq.labels import from_labels
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import policies_pb2


@dataclass(frozen=True, kw_only=True)
class Update:
    """One change to one Q-value.

    Attributes:
        step: The episode's step, from 1.
        kind: "greedy" or "explored" for the step taken, "planned" for one replayed from memory,
            "traced" for an earlier step that shares its error, and "delayed" for an earlier step
            that has waited for the rewards since.
        state: The label of the state whose value changed.
        action: The label of the action whose value changed.
        reward: The reward of the step learned from; if delayed, the discounted sum over `span`.
        next_state: Where the step learned from led.
        done: Whether that step was an ending.
        old_q: The value before. For double_q, in the table that was updated.
        next_q: What the rule takes the next state to be worth.
        learning_rate: The learning rate used.
        new_q: The value after, in the same table.
        formula: The arithmetic, such as "4 + 0.2 × (-1 + 0.9 × 4 − 4) = 3.72".
        state_index: The state, as a row of a Q-table.
        next_state_index: The next state, likewise.
        from_state: Where the step learned from began: `state`, unless traced or delayed.
        from_action: The action of that step.
        from_state_index: That state, as a row of a Q-table.
        span: How many steps `reward` covers.
        table: For double_q, which of its tables was updated: "A" or "B". Otherwise empty.
        shown_q: The Q-table's value after: `new_q` or, for double_q, the mean of its two tables.
    """

    step: int
    kind: str
    state: Any
    action: Any
    reward: float
    next_state: Any
    done: bool
    old_q: float
    next_q: float
    learning_rate: float
    new_q: float
    formula: str
    state_index: int
    next_state_index: int
    from_state: Any
    from_action: Any
    from_state_index: int
    span: int
    table: str
    shown_q: float


@dataclass(frozen=True, repr=False, kw_only=True)
class Explanation:
    """The updates of one episode, replayed from the run's seed.

    Attributes:
        updates: Those that were asked for, in order.
        update_count: How many updates the episode made in all.
    """

    updates: list[Update]
    update_count: int

    @classmethod
    def from_message(cls, message: policies_pb2.Explanation) -> Self:
        """Convert the service's message."""
        rows = [to_dict(update) for update in message.updates]
        _type_labels(rows, ["state", "from_state", "next_state"], message.text_states)
        _type_labels(rows, ["action", "from_action"], message.text_actions)
        updates = [Update(**row) for row in rows]
        return cls(updates=updates, update_count=message.update_count)

    def __repr__(self) -> str:
        header = "step", "state", "action", "kind", "reward", "next state", "update"
        return text.columns(header, map(_row, self.updates), self.update_count)


def _type_labels(rows: list[dict[str, Any]], fields: list[str], as_text: bool) -> None:
    labels = list({row[field] for row in rows for field in fields})
    typed = dict(zip(labels, from_labels(labels, as_text), strict=True))
    for row in rows:
        row.update({field: typed[row[field]] for field in fields})


def _row(update: Update) -> list[object]:
    outcome = text.shown(update.next_state) + (" (end)" if update.done else "")
    changed = [update.step, update.state, update.action, update.kind]
    if update.kind == "traced":  # it made no move here, and only shares the step's error
        return [*changed, None, None, update.formula]
    if update.span > 1:
        outcome += f" after {update.span:,} steps"
    return [*changed, update.reward, outcome, update.formula]
