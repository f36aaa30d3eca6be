"""A user's simulator as an environment. It runs wherever the user hosts it, never on a server.

Its inner state can't be saved. So it is seeded afresh every so many steps, the actions since then
are kept in a journal, and taking them again brings it back to the middle of any episode.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.environment import Dynamics, Outcome
from tabq_engine.errors import Limit, NotPossible
from tabq_engine.learning.agent import AT_ONCE, Agent, index_of
from tabq_engine.learning.agents import NO_LIMIT
from tabq_engine.learning.checkpoints import Checkpoint, NamedArrays, pack, unpack
from tabq_engine.mdp import CONTINUES, ENDS, Floats, Longs
from tabq_engine.native.compiler import Record, Records, compiled, kernel, unsigned
from tabq_engine.settings import Settings
from tabq_engine.simulators.bins import grid_state, to_records
from tabq_engine.simulators.callbacks import (
    PHYSICS,
    RESET,
    CallbackLink,
    Stepper,
    link_to,
    send,
    send_seed,
)
from tabq_engine.simulators.listing import NOT_FOUND, Keys, Listing, add_row, find_row, new_listing
from tabq_engine.simulators.physics import CUT_OFF, FAILED, Physics, Traits
from tabq_engine.simulators.playing import Policy
from tabq_engine.simulators.simulation import Simulation
from tabq_engine.simulators.states import States

# Seeding costs about as much as three steps in Python, or a thousand compiled ones.
_PYTHON_RESEED_STEPS, COMPILED_RESEED_STEPS = 1_000, 30_000
# A checkpoint has to fit in one request to a server.
MOST_VALUES = Limit(2_000_000, "states times actions in a user's simulator")
_LENGTH, _SEED, _FIRST_ENTRY = range(3)  # places in a journal


class _Arrays(NamedTuple):
    link: CallbackLink
    axes: Records
    listing: Listing
    lists_states: bool
    journal: Longs
    reseed_steps: int


@kernel
def _reset(agent: Agent, draw: int) -> int:
    arrays = agent.environment
    if not 0 < arrays.journal[_LENGTH] < arrays.reseed_steps:
        arrays.journal[_LENGTH], arrays.journal[_SEED] = 0, draw
        send_seed(arrays.link, draw)
    return _step(agent, 0, RESET, draw).next_state


@kernel
def _step(agent: Agent, state: int, action: int, draw: int) -> Outcome:
    arrays = agent.environment
    arrays.journal[_FIRST_ENTRY + arrays.journal[_LENGTH]] = action
    arrays.journal[_LENGTH] += 1
    reward, status = send(arrays.link, agent.instance, action)
    if status == FAILED:
        agent.run.pause_steps, agent.run.next_stop = 0, AT_ONCE
    if status in (FAILED, ENDS):
        return Outcome(reward, agent.terminal, NOT_FOUND, False)
    entered = _row_of_instance(agent)
    return Outcome(reward, unsigned(entered), entered, status == CUT_OFF)


@kernel
def _row_of_instance(agent: Agent) -> int:
    arrays, legal = agent.environment, agent.environment.link.legal
    if not arrays.lists_states:
        return grid_state(arrays.axes, agent.instance)
    row, is_known = find_row(
        arrays.listing, arrays.axes, agent.instance, legal, agent.q, agent.shape.width
    )
    if not is_known:
        row = agent.run.rows
        agent.run.rows += 1
        add_row(arrays.listing, row)
        for action in range(len(legal)):
            if not legal[action]:
                agent.q[index_of(agent, row, action)] = -np.inf
    return row


class Hosted(Simulation):
    """It holds one run's journal and listing.

    A server has one with no stepper, which can say what a table's rows are but can't be stepped.
    """

    holds_a_run = True

    def __init__(self, traits: Traits, stepper: Stepper | None = None) -> None:
        super().__init__(traits)
        self.lists_states, self.instance_size = traits.lists_states, traits.observation_size
        self._stepper, self._link = stepper, link_to(stepper) if stepper else None
        self._reseed_steps = COMPILED_RESEED_STEPS if traits.compiled else _PYTHON_RESEED_STEPS
        self._start_run()

    def with_settings(self, settings: Settings) -> Self:
        binned = super().with_settings(settings)
        binned._start_run()
        return binned

    def _start_run(self) -> None:
        self._journal = np.zeros(_FIRST_ENTRY + self._reseed_steps + self.max_steps + 1, np.int64)
        self._keys: Keys = np.zeros((0, len(self.axes)), np.int64)
        self._listing = new_listing(self._keys, 0)
        self._names: list[str] = []
        self._follows_journal = False  # whether the stepper is where the journal leads
        self._has_strayed = False  # whether retracing it has ever failed

    @property
    def physics(self) -> Physics:
        return PHYSICS

    @property
    def dynamics(self) -> Dynamics:
        return Dynamics(_reset, _step)

    @property
    def link(self) -> CallbackLink:
        if self._link is None:
            raise NotPossible("this simulator runs beside its user; give it to the Python client")
        return self._link

    @property
    def arrays(self) -> _Arrays:
        axes = to_records(self.axes)
        return _Arrays(
            self.link, axes, self._listing, self.lists_states, self._journal, self._reseed_steps
        )

    @property
    def states(self) -> States:
        if not self.lists_states:
            return States(self.axes)
        if self.traits.axes:
            return States(self.axes, self._keys)
        if self._stepper:
            unnamed = map(tuple, self._keys[len(self._names) :].tolist())
            self._names += map(self._stepper.names.__getitem__, unnamed)
        return States(self.axes, self._keys, self._names)

    def make_room(self, rows: int) -> None:
        MOST_VALUES.check(len(self._keys) * self.n_actions, "give fewer bins, or a coarser state")
        self.n_states, self._listing = rows, new_listing(self._keys, rows)

    def diverged(self, tables: Floats) -> NDArray[np.bool_]:
        """-inf is no sign of it here, since it marks an illegal action."""
        return np.asarray(~(tables < np.inf).all(axis=(1, 2)))

    def play(
        self, policy: Policy, first_seed: int, count: int, steps_allowed: int = NO_LIMIT
    ) -> Records:
        self._follows_journal = False
        episodes = super().play(policy, first_seed, count, steps_allowed)
        self._raise_any_failure()
        return episodes

    @contextmanager
    def stepping(self, runs: Records, instances: Floats) -> Iterator[None]:
        needs_retracing = not self._follows_journal and self.way_to_rest(runs[0]) is not None
        if needs_retracing and not self._retrace(instances[0]):
            # Not all of its chance follows the seed, so the episode can't go on. A new one begins.
            self._journal[_LENGTH], self._has_strayed = 0, True
            runs["truncated"] = runs["steps"] > runs["episode_start"]
            runs["state"][~runs["truncated"]] = self.n_states  # one with no step yet is dropped
            runs["next_stop"] = AT_ONCE
        self._follows_journal = True
        yield
        self._raise_any_failure()
        if self.lists_states:
            self._keys = self._listing.keys[: runs["rows"][0]]

    def way_to_rest(self, run: Record) -> tuple[int, int] | None:
        """Just before it is seeded afresh, there is nothing to retrace.

        For a simulator that can't be retraced, the end of any episode is as good.
        """
        entries_left = self._reseed_steps - int(self._journal[_LENGTH])
        if entries_left > 0 and not self._has_strayed:
            # A step makes two entries if it begins an episode.
            return NO_LIMIT, int(run["steps"]) + max(entries_left // 2, 1)
        is_under_way = run["steps"] > run["episode_start"] or run["state"] != self.n_states
        return (int(run["episodes"]) + 1, NO_LIMIT) if is_under_way else None

    def _retrace(self, instance: Floats) -> bool:
        """Take the journal's actions again. True if they lead to the same observation."""
        if length := self._journal[_LENGTH]:
            actions = self._journal[_FIRST_ENTRY : _FIRST_ENTRY + length]
            arrived = np.zeros_like(instance)
            is_whole = _replay(self.link, int(self._journal[_SEED]), actions, arrived)
            self.link.failed[0] = False
            return is_whole and np.array_equal(arrived, instance)
        return True

    def _raise_any_failure(self) -> None:
        if self._stepper and self.link.failed[0]:
            self._stepper.raise_failure()

    def save(self) -> NamedArrays:
        saved: dict[str, NDArray[Any]] = {
            "journal": self._journal[: _FIRST_ENTRY + self._journal[_LENGTH]]
        }
        return saved | states_to_arrays(self.states)

    def restore(self, saved: NamedArrays) -> None:
        if len(journal := saved.get("journal", np.zeros(0))):
            actions = journal[_FIRST_ENTRY:]
            if (
                len(actions) != journal[_LENGTH]
                or not (actions >= RESET).all()
                or (actions >= self.n_actions).any()
            ):
                raise ValueError("the journal is unsound")
            self._journal[: len(journal)] = journal
        self._follows_journal = False
        if "keys" in saved:
            self._keys = saved["keys"].astype(np.int64).reshape(-1, len(self.axes))
            self._names = json.loads(saved["names"].tobytes()) if "names" in saved else []


def states_to_arrays(states: States) -> dict[str, NDArray[Any]]:
    """What a checkpoint has to keep, for the rows of its table to be known again."""
    arrays: dict[str, NDArray[Any]] = {} if states.keys is None else {"keys": states.keys}
    if states.names is not None:
        arrays["names"] = np.frombuffer(json.dumps(list(states.names)).encode(), np.uint8)
    return arrays


def only_states(arrays: bytes) -> bytes:
    """Of a checkpoint's arrays, those that say what the rows of its table stand for."""
    saved = unpack(Checkpoint(b"", arrays=arrays))
    kept: NamedArrays = {name: saved[name] for name in ("keys", "names") if name in saved}
    return pack(kept) if kept else b""


@compiled
def _replay(link: CallbackLink, seed: int, actions: Longs, instance: Floats) -> bool:
    """False if it strays: if the journal goes on after an ending, or takes an illegal action."""
    send_seed(link, seed)
    status = CONTINUES
    for action in actions:
        if action != RESET and not (status == CONTINUES and link.legal[action]):
            return False
        status = send(link, instance, action)[1]
    return status != FAILED
