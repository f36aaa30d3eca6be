"""A policy's scores, and a world's optimum."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tabq.display import text
from tabq.labels import from_labels
from tabq.results.q_tables import Policy, QTable
from tabq_engine.wording import counted
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import policies_pb2


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation:
    """A policy's scores: computed from a model, played in a simulator, or estimated from a log.

    Attributes:
        total_reward: The expected undiscounted reward from the start, within the step limit.
        success_rate: The chance of reaching a goal within the step limit. None without goals.
        mean_steps: The expected length of an episode.
        average_reward: The long-run reward a step. None where the world has endings.
        value: The expected discounted reward with no step limit. None where not finite.
        gap: How far the value is below the optimum. None where either is not finite.
        optimal: Whether the gap is negligible and the policy doesn't loop short of a goal.
        shortfall: For an optimal policy, how much more another could earn in total or, where
            nothing ends and no step limit was set, on average. 0 unless it is over 1%.
        loops: Whether the policy can get caught where it never reaches an ending.
        margin: Half the 95% interval of total_reward if it isn't exact, and otherwise None.
        gain_margin: On a log, the margin of total_reward less the world's logged_reward.
        estimated: Whether the world is estimated, and so the scores.
        verdict: The result in words.
        discount: The discount behind value and gap.
        path: The states from the likeliest start to an ending, or into the loop. Where moves are
            random, it keeps to each step's likeliest outcome if that gets there.
        loop: The states that the path then repeats for ever.
        path_indices: The states of path, as rows of a Q-table.
        loop_indices: The states of loop, likewise.
        mistakes: With `find_mistakes`, the rows in which another action beats the policy's.
        better_actions: For each of those rows, the index of the optimal action.
        mistake_count: In how many reachable states another action is better.
        notes: What you should know, such as that a Q-table was matched by position.
    """

    total_reward: float
    success_rate: float | None = None
    mean_steps: float
    average_reward: float | None = None
    value: float | None = None
    gap: float | None = None
    optimal: bool | None = None
    shortfall: float | None = None
    loops: bool
    margin: float | None = None
    gain_margin: float | None = None
    estimated: bool
    verdict: str
    discount: float
    path: list[Any]
    loop: list[Any]
    path_indices: list[int]
    loop_indices: list[int]
    mistakes: list[int]
    better_actions: list[int]
    mistake_count: int | None = None
    notes: list[str] = field(compare=False)

    @classmethod
    def from_message(cls, message: policies_pb2.Evaluation) -> Self:
        """Convert the service's message."""
        fields = to_dict(message)
        path = fields["path"] = from_labels(fields["path"], fields.pop("text_states"))
        # The loop is the path's end. Taking it from there gives both the same type of label.
        fields["loop"] = path[len(path) - len(message.loop) :]
        return cls(**fields)

    def describe_path(self) -> str:
        """The path as text, and the loop if there is one."""
        if not self.path:  # as in a simulator
            return ""
        description = f"Path: {text.path(self.path)}"
        if self.loop:
            description += f"\nIt loops for ever at: {text.path([*self.loop, self.loop[0]])}"
        return description

    def __repr__(self) -> str:
        lines = f"Policy: {text.scores(self)}", self.verdict, self.describe_path()
        return "\n".join([*filter(None, lines), *text.notes(self.notes)])


class Iteration(NamedTuple):
    """One step of value iteration or policy iteration.

    Attributes:
        residual: The most that a backup over all the actions changed any value.
        changed_actions: In how many states the greedy action changed.
        start_value: The value at the start.
    """

    residual: float
    changed_actions: int
    start_value: float


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Solution(Evaluation):
    """An optimal policy, with all the scores of an Evaluation. `value` is the optimum at the start.

    On a log it is the cautious policy. Only `total_reward` is from episodes that took no part in
    choosing it, so the other scores may flatter it.

    Attributes:
        q_table: The optimal action values. Its policy breaks ties toward an ending.
        tolerance: The most by which a value may be off.
        method: The method that was asked for, or empty.
        history: That method's iterations. `plot_history` draws them.
    """

    q_table: QTable
    tolerance: float
    method: str
    history: list[Iteration]

    @classmethod
    def from_chunks(cls, chunks: Sequence[policies_pb2.Solution]) -> Self:
        """Join the messages in which the service streams a solution: its scores, then its table."""
        first, *rest = chunks
        scores = vars(Evaluation.from_message(first.evaluation))
        scores |= {"value": first.value, "notes": list(first.notes)}
        table = QTable.from_chunks([chunk.q_table for chunk in rest if not chunk.history])
        return cls(
            **scores,
            q_table=replace(table, total_reward=scores["total_reward"], margin=scores["margin"]),
            tolerance=first.tolerance,
            method=first.method,
            history=[Iteration(**to_dict(one)) for chunk in rest for one in chunk.history],
        )

    @property
    def policy(self) -> Policy:
        """Each state's optimal action index. Call it with a state for the action's label."""
        return self.q_table.policy

    @property
    def state_values(self) -> NDArray[np.float64]:
        """V*: each state's optimal value, in the order of `q_table.states`."""
        return np.asarray(self.q_table.values.max(axis=1))

    def __repr__(self) -> str:
        kind = "Estimated" if self.estimated else "Optimal"
        title = f"{kind} value {text.shown(self.value)} at discount {self.discount:g}"
        title += f", within {self.tolerance:.0e}"
        if self.history:
            title += f", after {counted(len(self.history), 'step')} of {self.method}"
        return f"{title}\n{super().__repr__()}"
