"""A batch of agents with the same settings: how they start, advance, and are saved and restored."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.alias_table import AliasTable
from tabq_engine.environments.environment import Environment
from tabq_engine.learning import untagged
from tabq_engine.learning.agent import (
    DECAYS,
    RUN,
    SAVED_RUN,
    Parameters,
    Schedule,
    Shape,
    row_width,
)
from tabq_engine.learning.checkpoints import Checkpoint, copy_fields, pack, unpack
from tabq_engine.learning.curves import CURVE_POINTS, POINT, point_count
from tabq_engine.learning.exploration import EXPLORATIONS
from tabq_engine.learning.loop import AgentArrays, build_loop
from tabq_engine.learning.q_table import MAXIMUM
from tabq_engine.learning.updates import UPDATE
from tabq_engine.mdp import Flags, Floats, Longs
from tabq_engine.native.compiler import Records
from tabq_engine.native.hardware import aligned_zeros
from tabq_engine.native.random import INCREMENT, first_counters, scramble
from tabq_engine.settings import Settings

NO_LIMIT = 2**62
_NO_LOG = np.zeros(0, UPDATE)


class Agents:
    """Each array has a row for each run. Methods take runs by their indices in the batch."""

    def __init__(self, settings: Settings, arrays: AgentArrays, table_shape: tuple[int, int]):
        self.settings, self.arrays, self._table_shape = settings, arrays, table_shape

    @classmethod
    def start(
        cls,
        environment: Environment,
        settings: Settings,
        seeds: Longs,
        origin: Checkpoint | None = None,
    ) -> Self:
        """New agents, with `initial_q` or as copies of an origin."""
        earlier_points = len(origin.curve) // POINT.itemsize if origin else 0
        points = min(earlier_points + (settings.episodes or CURVE_POINTS), CURVE_POINTS)
        arrays = _blank_arrays(environment, settings, len(seeds), points)
        agents = cls(settings, arrays, (environment.n_states, environment.n_actions))
        counters = first_counters(seeds)
        if origin is None:
            agents.tables[:] = _initial_tables(environment, settings.initial_q or 0.0, counters)
        else:
            agents.restore(environment, slice(None), origin)
        # A run with its origin's own seed goes on with that generator.
        reseeded = seeds != (origin.seed if origin else None)
        agents.runs["random"][reseeded] = counters[reseeded]
        return agents

    @property
    def runs(self) -> Records:
        return self.arrays.runs

    @property
    def tables(self) -> Floats:
        """A view of the Q-tables, as [runs, states, actions]."""
        states, actions = self._table_shape
        return self.arrays.q.reshape(len(self.runs), states + 1, -1)[:, :states, :actions]

    @property
    def episodes_begun(self) -> Longs:
        is_under_way = self.runs["steps"] > self.runs["episode_start"]
        return np.asarray(self.runs["episodes"] + is_under_way)

    @property
    def paused(self) -> Flags:
        runs = self.runs
        return np.logical_or(
            runs["steps"] >= runs["pause_steps"], runs["episodes"] >= runs["pause_episodes"]
        )

    def pause_at(self, episodes: Longs | int, steps: Longs | int) -> None:
        """Have each run stop at a count of completed episodes or of steps, whichever is first."""
        self.runs["pause_episodes"], self.runs["pause_steps"] = episodes, steps
        self.runs["next_stop"] = 0

    def advance(
        self,
        environment: Environment,
        rounds: int = NO_LIMIT,
        specialised: bool = False,
        log: Records = _NO_LOG,
    ) -> None:
        """Train until every run has paused, or for some rounds of a step or two.

        A specialised build is quicker, but has to be compiled for each shape of world.
        """
        settings = self.settings
        shape = Shape(
            width=row_width(environment.n_actions),
            counts_visits=settings.counts_visits,
            logs=len(log) > 0,
            environment=environment.constants,
        )
        fixed_shape = shape if specialised else None
        loop = build_loop(
            environment.dynamics, settings.algorithm, settings.exploration, fixed_shape
        )
        # The loop takes replacements from the end, so this order trains the earliest runs first.
        waiting = np.flatnonzero(~self.paused).astype(np.uint32)
        active = np.concatenate([waiting[:2], waiting[2:][::-1]])
        parameters = _parameters(settings, environment.max_steps)
        loop(self.arrays, active, rounds, log, environment.arrays, parameters, shape)

    def only(self, kept: Flags) -> "Agents":
        """A batch of some of these agents."""
        count = int(kept.sum())
        q = aligned_zeros(count * self.arrays.q.shape[1], np.float64).reshape(count, -1)
        np.compress(kept, self.arrays.q, axis=0, out=q)
        others = {name: rows[kept] for name, rows in self.arrays._asdict().items() if name != "q"}
        return Agents(self.settings, AgentArrays(q=q, **others), self._table_shape)

    def save(self, indices: Longs) -> list[Checkpoint]:
        arrays, tables = self.arrays, self.tables
        runs = np.zeros(len(self.runs), SAVED_RUN)
        copy_fields(self.runs, runs)
        by_name = {"visits": arrays.visits, "memory": arrays.memory, "instance": arrays.instances}
        in_use = {name: rows for name, rows in by_name.items() if rows.size}
        checkpoints = []
        for index, episodes in zip(
            indices.tolist(), runs["episodes"][indices].tolist(), strict=True
        ):
            own = {name: rows[index] for name, rows in in_use.items()}
            checkpoints.append(
                Checkpoint(
                    q=tables[index].tobytes(),
                    curve=arrays.curves[index, : point_count(episodes)].tobytes(),
                    arrays=pack({"run": runs[index : index + 1], **own}),
                    algorithm=self.settings.algorithm,
                )
            )
        return checkpoints

    def restore(self, environment: Environment, rows: slice, checkpoint: Checkpoint) -> None:
        """Make some of the agents copies of a checkpoint. Another learner's memory is left out."""
        arrays, runs = self.arrays, self.runs[rows]
        self.tables[rows] = np.frombuffer(checkpoint.q).reshape(self._table_shape)
        if not (saved := unpack(checkpoint)):
            return
        copy_fields(saved["run"], runs)
        curve = np.frombuffer(checkpoint.curve, POINT)
        arrays.curves[rows, : len(curve)] = curve
        for name, target in ("visits", arrays.visits), ("instance", arrays.instances):
            if target.size and len(saved.get(name, ())):
                target[rows] = saved[name]
        if checkpoint.algorithm != self.settings.algorithm:
            runs["remembered"], runs["memory_started"] = 0, False
        elif (memory := saved.get("memory")) is not None:
            if isinstance(table := environment.arrays, AliasTable):
                memory = untagged.upgraded_memory(memory, runs["remembered"][0], table)
            copy_fields(memory, arrays.memory[rows])


def _blank_arrays(
    environment: Environment, settings: Settings, count: int, points: int
) -> AgentArrays:
    terminal, width = environment.n_states, row_width(environment.n_actions)
    size, memory = (terminal + 1) * width, settings.learner.memory
    arrays = AgentArrays(
        runs=np.zeros(count, RUN),
        q=aligned_zeros(count * size, np.float64).reshape(count, size),
        maxima=np.zeros((count, terminal + 1), MAXIMUM),
        visits=np.zeros((count, size if settings.counts_visits else 0), np.uint32),
        memory=np.zeros((count, size if memory else 0), memory or np.uint8),
        instances=np.zeros((count, environment.instance_size)),
        curves=np.zeros((count, points), POINT),
    )
    arrays.runs["state"] = terminal
    padding = arrays.q.reshape(count, -1, width)[:, :terminal, environment.n_actions :]
    padding[:] = -np.inf
    return arrays


def _initial_tables(
    environment: Environment, initial_q: float | str, counters: NDArray[np.uint64]
) -> Floats:
    n_states, n_actions = environment.n_states, environment.n_actions
    if not isinstance(initial_q, str):
        return environment.masked(np.broadcast_to(initial_q, (1, n_states, n_actions)))
    # Training takes the numbers after each counter, so taking those before it repeats none.
    steps_back = np.arange(1, n_states * (n_actions + 1) + 1, dtype=np.uint64)
    random_keys = scramble(counters[:, None] - steps_back * INCREMENT)
    shuffled = np.argsort(random_keys.reshape(len(counters), n_states, n_actions + 1))
    return environment.masked(shuffled[..., :n_actions].astype(np.float64))


def _parameters(settings: Settings, max_steps: int) -> Parameters:
    def schedule(name: str) -> Schedule:
        decay, start, final = settings.decay_of(name)
        return Schedule(DECAYS.index(decay), float(start), float(final))

    decay_steps = settings.steps if settings.decay_episodes is None else None
    return Parameters(
        discount=float(settings.discount),
        learning_rate=schedule("learning_rate"),
        exploration=schedule(EXPLORATIONS[settings.exploration].level),
        decay_per_episode=1 / (settings.decay_episodes or math.inf),
        decay_per_step=1 / (decay_steps or math.inf),
        decay_visits=float(settings.decay_visits),
        trace_decay=float(settings.trace_decay),
        planning_steps=settings.planning_steps,
        exploring_starts=settings.exploring_starts,
        max_steps=max_steps,
    )
