"""GetAction: what a run does in one state. The tables in use stay in memory, ready to answer."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tabq_engine.errors import InvalidInput, NotFound
from tabq_engine.learning.checkpoints import read_q_table
from tabq_engine.mdp import Flags, Floats
from tabq_engine.memo import cached_property
from tabq_engine.wording import at_step, did_you_mean, quoted
from tabq_proto.labels import UNKNOWN, essence, label_type, legal_mask
from tabq_proto.observing import Lookup
from tabq_proto.v1.policies_pb2 import Action
from tabq_proto.v1.service_pb2 import GetActionRequest
from tabq_server import limits
from tabq_server.handlers import simulators
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.lookups import find_run, find_snapshot
from tabq_server.handlers.runs import find_best_run
from tabq_server.store import worlds
from tabq_server.store.database import Connection
from tabq_server.store.schema import Row
from tabq_server.worlds.q_tables.matching import Matcher
from tabq_server.worlds.simulator_world import SimulatorWorld

_CELL = re.compile(r"(\d{1,9})(?:,(\d{1,9}))?")  # a row and a column, or the cell's number
_BETWEEN_NUMBERS = re.compile(r"[\s(),]+")
_BYTES_PER_LABEL = 200  # with its place in the dictionaries that find it


def get_action(backend: Backend, request: GetActionRequest) -> Action:
    """GetAction. The run is looked up each time, since it may have been deleted or beaten."""
    if bool(request.world) == request.HasField("run"):
        raise InvalidInput("give a run, or else a world for its best run")
    if not (request.HasField("state") or request.observation):
        raise InvalidInput("state is missing; give its label, or an observation's numbers")
    limits.OBSERVATION_SIZE.check(len(request.observation))
    with backend.database.read() as connection:
        if request.world:
            run = find_best_run(connection, request.world)
        else:
            run = find_run(connection, request.run)
        actor = backend.actors.get(run.id, lambda: _load(backend, connection, run))
    answer = actor.act(request)
    answer.run = run.id
    return answer


@dataclass(frozen=True, eq=False)
class _ModelActor:
    """For a model or a log, whose states are known by their labels."""

    q: Floats
    has_actions: Flags
    matcher: Matcher

    @property
    def size(self) -> int:
        return self.q.nbytes + _BYTES_PER_LABEL * len(self.matcher.labels.names)

    def act(self, request: GetActionRequest) -> Action:
        labels, row = self.matcher.labels, self._row(request)
        values = self.q[row]
        legal = (values > -np.inf) & self.has_actions[row]
        if request.legal:
            legal &= legal_mask(request.legal, labels.actions)
        action = int(np.where(legal, values, -np.inf).argmax()) if legal.any() else -1
        return _answer(action, values, labels.actions, labels.state(row), labels.are_text)

    def _row(self, request: GetActionRequest) -> int:
        labels, name = self.matcher.labels, request.state
        if not request.HasField("state"):
            name = f"({','.join(map(repr, request.observation))})"
        if request.HasField("step"):
            name = at_step(name, request.step)
        row = self._cell(name) if labels.grid else int(self.matcher.find_states([name])[0])
        if row != UNKNOWN:
            return row
        hint = did_you_mean(name, labels.names[:1000])
        hint = hint or f"; its first is {quoted(labels.state(0))}"
        if not labels.grid and self.matcher.find_states([at_step(name, 0)])[0] != UNKNOWN:
            hint = "; it has a horizon, so give the step too"
        raise NotFound(f"the world has no state {quoted(name)}{hint}")

    def _cell(self, name: str) -> int:
        """By arithmetic, since naming a million cells is slow."""
        height, width = self.matcher.state_shape
        if not (match := _CELL.fullmatch(essence(name))):
            return UNKNOWN
        row, column = map(int, match.groups()) if match[2] else divmod(int(match[1]), width)
        return row * width + column if row < height and column < width else UNKNOWN


@dataclass(frozen=True, eq=False)
class _SimulatorActor:
    q: Floats
    lookup: Lookup

    @property
    def size(self) -> int:
        return self.q.nbytes + _BYTES_PER_LABEL * len(self.lookup.labels)

    def act(self, request: GetActionRequest) -> Action:
        lookup, spec = self.lookup, self.lookup.spec
        if request.HasField("step"):
            raise InvalidInput("step is only for a world with a horizon; leave it out")
        if lookup.axes:
            rows = lookup.rows_at(request.observation or _numbers_in(request.state))
        else:
            rows = lookup.rows_named(request.state) or lookup.rows_named(f"({request.state})")
        legal = legal_mask(request.legal, spec.actions) if request.legal else None
        action, values = lookup.choose(self.q, rows, legal)
        state = lookup.states.label(rows[0]) if rows else ""
        answer = _answer(action, values, spec.actions, state, self._has_text_states)
        if action >= 0:
            answer.action_value, answer.action_dtype = spec.action_values[action], spec.action_dtype
        return answer

    @cached_property
    def _has_text_states(self) -> bool:
        return label_type(self.lookup.labels) is str


def _load(backend: Backend, connection: Connection, run: Row) -> _ModelActor | _SimulatorActor:
    snapshot = find_snapshot(connection, run, None)
    if worlds.describe(connection, run.world_id).description["kind"] != "simulator":
        labels = worlds.load_labels(connection, run.world_id)
        q = read_q_table(snapshot.q, len(labels.actions))
        return _ModelActor(q, worlds.load_acting(connection, run.world_id), Matcher(labels))
    world = backend.worlds.load(run.world_id)
    assert isinstance(world, SimulatorWorld)
    table = simulators.stored_table(connection, world, run, snapshot)
    listed_states = table.states.labels() if world.spec.lists_states else []
    return _SimulatorActor(table.q, Lookup(simulators.spec_with_bins(world, table), listed_states))


def _answer(
    action: int, values: Floats, actions: Sequence[str], state: str, text_states: bool
) -> Action:
    return Action(
        action=actions[action] if action >= 0 else None,
        action_index=action,
        actions=actions,
        values=values.tolist(),
        state=state,
        text_states=text_states,
    )


def _numbers_in(state: str) -> list[float]:
    limits.OBSERVATION_SIZE.check(max(state.count(","), state.count(" ")))
    with suppress(ValueError):
        return [float(number) for number in _BETWEEN_NUMBERS.split(essence(state)) if number]
    raise InvalidInput(f"an observation is numbers between commas, not {quoted(state)}")
