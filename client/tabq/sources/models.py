"""A model written as functions, explored from its start."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabq.display.progress import counter
from tabq.labels import label, numbering
from tabq_engine.errors import InvalidInput, Limit
from tabq_engine.wording import quoted
from tabq_proto.arrays import put_doubles
from tabq_proto.v1 import worlds_pb2

_OUTCOME = "(next_state, probability, reward[, done])"
_OUTCOMES = Limit(8_000_000, "outcomes in a Model")  # about what one request holds


class Model:
    """A world given by functions. Every state that can be reached from the start is explored.

    A state or an action is anything hashable: a number, a name or a tuple. The functions run here,
    once for each state and action, and only the table of their results goes to the server.

    >>> def outcomes(wear, action):
    ...     if action == "replace":
    ...         yield 0, 1.0, -2000
    ...     else:
    ...         yield wear, 0.98, -2 * wear
    ...         yield min(wear + 1, 10), 0.02, -2 * wear
    >>> client.solve(Model(0, ["run", "replace"], outcomes)).average_reward
    -11.62790698

    Args:
        start: A state, a list of equally likely ones, or a dictionary of states and their weights.
        actions: A list, or a function from a state to its legal actions. Entering a state that has
            none ends the episode.
        outcomes: `outcomes(state, action)` yields (next_state, probability, reward), with a fourth
            item, True, if that ends the episode.
        max_states: Where to give up, since a model with an unbounded count would never be done.
    """

    def __init__(
        self,
        start: Hashable | list[Any] | Mapping[Any, float],
        actions: Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
        outcomes: Callable[[Any, Any], Iterable[Sequence[Any]]],
        *,
        max_states: int = 1_000_000,
    ) -> None:
        if isinstance(actions, str) or not (callable(actions) or isinstance(actions, Iterable)):
            raise InvalidInput(f"actions must be a list or a function, not {actions!r:.80}")
        if not callable(outcomes):
            raise InvalidInput(f"outcomes must be a function that yields {_OUTCOME}")
        self.start, self.outcomes, self.max_states = start, outcomes, max_states
        self.actions = actions if callable(actions) else list(actions)

    def to_message(self) -> worlds_pb2.Transitions:
        """Explore the model, and return its outcomes as columns."""
        search = _Search(self)
        search.run()
        return search.to_message()


class _Search:
    """A breadth-first search that numbers states and actions as it meets them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.states: dict[Hashable, int] = {}
        self.actions: dict[Hashable, int] = {}
        self.queue: list[Hashable] = []
        self.queued: set[int] = set()  # a state that is only ended in is numbered but not explored
        self.state, self.action, self.next_state = array("i"), array("i"), array("i")
        self.probability, self.reward, self.done = array("d"), array("d"), array("b")
        self.start_weights = self._start_weights()

    def run(self) -> None:
        actions, most_states = self.model.actions, Limit(self.model.max_states, "states in a Model")
        with counter("Exploring", "states") as count_one:
            for state in self.queue:  # which grows on the way
                legal = actions(state) if callable(actions) else actions
                if not isinstance(legal, Iterable):
                    raise InvalidInput(
                        f"actions({state!r:.80}) must give a list, not {legal!r:.80}"
                    )
                for action in legal:
                    self._add_outcomes(state, action)
                if len(self.states) > most_states.most:
                    raise most_states.exceeded(
                        f"one of the last was {self.queue[-1]!r:.80}: cap whatever keeps growing, "
                        "round what is continuous, or raise max_states"
                    )
                count_one()

    def _start_weights(self) -> dict[int, float]:
        start = self.model.start
        if isinstance(start, Mapping):
            weighted = list(start.items())
        else:
            weighted = [(state, 1.0) for state in (start if isinstance(start, list) else [start])]
        try:
            weights = {self._visit(state): float(weight) for state, weight in weighted}
        except (TypeError, ValueError):
            raise InvalidInput(
                "start must be a hashable state, a list of them, or a dictionary of their weights"
            ) from None
        if not (0 < sum(weights.values()) < np.inf and min(weights.values()) >= 0):
            raise InvalidInput("the starts' weights must be finite and at least 0, and one above 0")
        return weights

    def _visit(self, state: Hashable, explore: bool = True) -> int:
        number = self.states.setdefault(state, len(self.states))
        if explore and number not in self.queued:
            self.queued.add(number)
            self.queue.append(state)
        return number

    def _add_outcomes(self, state: Hashable, action: Hashable) -> None:
        outcomes, count = self.model.outcomes(state, action), len(self.state)
        for outcome in outcomes if isinstance(outcomes, Iterable) else ():
            try:
                self._add(state, action, *outcome)
            except (TypeError, ValueError, OverflowError):
                raise InvalidInput(
                    f"outcomes({state!r:.80}, {action!r:.80}) must yield {_OUTCOME}, with a state "
                    f"that is hashable, such as a tuple; it gave {outcome!r:.80}"
                ) from None
            if len(self.state) > _OUTCOMES.most:
                raise _OUTCOMES.exceeded("use fewer states, or merge outcomes that are alike")
        if len(self.state) == count:
            raise InvalidInput(
                f"outcomes({state!r:.80}, {action!r:.80}) yields nothing that can happen; "
                "if the action is illegal there, leave it out of actions(state)"
            )

    def _add(
        self,
        state: Hashable,
        action: Hashable,
        next_state: Hashable,
        probability: float,
        reward: float,
        done: bool = False,
    ) -> None:
        if done not in (True, False):
            raise ValueError(done)
        if probability == 0:  # it may name a state that can't exist, such as a stock of -1
            return
        self.probability.append(probability)
        self.reward.append(reward)
        self.done.append(bool(done))
        self.next_state.append(self._visit(next_state, explore=not done))
        self.action.append(self.actions.setdefault(action, len(self.actions)))
        self.state.append(self.states[state])

    def to_message(self) -> worlds_pb2.Transitions:
        if not self.state:
            raise InvalidInput("the start has no actions")
        state_names, state_place = _labelled(self.states, "states")
        action_names, action_place = _labelled(self.actions, "actions")
        has_actions = np.bincount(self.state, minlength=len(self.states)) > 0
        start = np.zeros(len(self.states))
        start[state_place[list(self.start_weights)]] = list(self.start_weights.values())
        message = worlds_pb2.Transitions(
            states=state_names,
            actions=action_names,
            state=state_place[self.state].tolist(),
            action=action_place[self.action].tolist(),
            next_state=state_place[self.next_state].tolist(),
            done=(np.array(self.done, np.bool_) | ~has_actions[self.next_state]).tolist(),
        )
        put_doubles(message, "probability", np.asarray(self.probability))
        put_doubles(message, "reward", np.asarray(self.reward))
        put_doubles(message, "start_probability", start / start.sum())
        return message


def _labelled(values: Mapping[Hashable, int], noun: str) -> tuple[list[str], NDArray[np.intp]]:
    """The labels in the order of a Q-table, and each value's place among them."""
    names, place_of = numbering(values)
    places = np.array([place_of[value] for value in values])
    if len(names) < len(values):
        shared = names[np.bincount(places).argmax()]
        alike = [f"{value!r:.40}" for value in values if label(value) == shared]
        raise InvalidInput(
            f"the {noun} {alike[0]} and {alike[1]} would both be named {quoted(shared)}; "
            "write them in one way"
        )
    return names, places
