"""Finding out what a simulator is, by playing it at random from fixed seeds."""

import hashlib
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabq.simulators.adapters import Adapter
from tabq.simulators.observations import flattened, name_of
from tabq_engine.errors import InvalidInput

PROBE_STEPS = 10_000
_KEEPS_ACTION = 0.9  # in every other episode, since holding an action carries play farther

Observation = tuple[float, ...] | str  # its numbers, or else its name


@dataclass
class Trace:
    """What was seen."""

    observations: list[Observation] = field(default_factory=list)  # in which play went on
    endings: list[Observation] = field(default_factory=list)
    total_rewards: list[float] = field(default_factory=list)  # of the episodes that were finished
    first_state: object = None  # as the simulator gave it
    longest_episode: int = 0
    has_masks: bool = False
    is_deterministic: bool = True
    digests: list[str] = field(default_factory=list)  # of all that was seen, after each episode


def probe(
    adapter: Adapter,
    max_steps: int | None,
    steps: int = PROBE_STEPS,
    after_episode: Callable[[], object] = lambda: None,
) -> Trace:
    """Whole episodes, until they have taken some steps. One is given up after that many too."""
    prober = _Prober(adapter)
    while steps > 0:
        steps -= prober.play_episode(min(max_steps or PROBE_STEPS, PROBE_STEPS), max_steps)
        after_episode()
    return prober.trace


class _Prober:
    def __init__(self, adapter: Adapter) -> None:
        self.trace, self._adapter = Trace(), adapter
        self._chooser, self._digest = random.Random(0), hashlib.sha256()
        self._outcomes: dict[object, object] = {}  # the first that each state and action had

    def play_episode(self, most_steps: int, max_steps: int | None) -> int:
        trace, adapter = self.trace, self._adapter
        number = len(trace.digests)
        trace.first_state = adapter.reset(None if number else 0)
        state = _seen(trace.first_state)
        self._note("reset", state)
        action, total_reward, steps, is_over = -1, 0.0, 0, False
        while not is_over and steps < most_steps:
            if not (legal := self._legal_actions()):
                if not steps:
                    raise InvalidInput(f"no action is legal in the first state, {state!r:.80}")
                is_over = True
                break
            trace.observations.append(state)
            if not (number % 2 and action in legal and self._chooser.random() < _KEEPS_ACTION):
                action = self._chooser.choice(legal)
            observation, reward, terminated, truncated = adapter.step(action)
            reward, is_over = as_reward(reward), terminated or truncated
            next_state = _seen(observation, is_ending=terminated)
            self._note((state, action), (next_state, reward, bool(terminated), legal))
            if terminated:
                trace.endings.append(next_state)
            state, total_reward, steps = next_state, total_reward + reward, steps + 1

        if is_over or max_steps:
            trace.total_rewards.append(total_reward)
        trace.longest_episode = max(trace.longest_episode, steps)
        trace.digests.append(self._digest.hexdigest())
        return steps

    def _legal_actions(self) -> list[int]:
        mask = self._adapter.legal()
        if mask is None:
            return list(range(len(self._adapter.actions)))
        self.trace.has_masks = True
        check_mask(mask, len(self._adapter.actions))
        return [action for action, is_legal in enumerate(mask) if is_legal]

    def _note(self, cause: object, outcome: object) -> None:
        self._digest.update(repr(outcome).encode(errors="replace"))
        self.trace.is_deterministic &= self._outcomes.setdefault(cause, outcome) == outcome


def _seen(observation: object, is_ending: bool = False) -> Observation:
    try:
        numbers = tuple(flattened(observation))
    except TypeError:
        return "" if is_ending else name_of(observation)
    if not (is_ending or all(map(math.isfinite, numbers))):
        raise not_finite("an observation", observation)
    return numbers


def as_reward(reward: Any) -> float:
    """An array of one number is taken as that number."""
    try:
        number = float(np.asarray(reward).item())
    except (TypeError, ValueError):
        raise InvalidInput(f"a reward must be one number, not {reward!r:.80}") from None
    if not math.isfinite(number):
        raise not_finite("a reward", reward)
    return number


def not_finite(what: str, value: object) -> InvalidInput:
    return InvalidInput(f"the simulator gave {what} that is NaN or infinite: {value!r:.80}")


def check_mask(mask: Any, n_actions: int) -> None:
    if np.shape(mask) != (n_actions,):
        raise InvalidInput(
            f"an action mask must have one value for each of the {n_actions:,} actions, "
            f"but its shape is {np.shape(mask)}"
        )
