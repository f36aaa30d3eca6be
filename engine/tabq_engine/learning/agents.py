"""A batch of agents with the same settings: how they start, advance, and are saved and restored."""

import math
from itertools import compress
from typing import Self

import numpy as np

from tabq_engine.environments.environment import Environment
from tabq_engine.learning import untagged
from tabq_engine.learning.agent import AT_ONCE, SAVED_RUN, VECTOR_WIDTHS, Shape, row_width
from tabq_engine.learning.checkpoints import (
    Checkpoint,
    NamedArrays,
    copy_fields,
    pack,
    read_q_table,
    unpack,
)
from tabq_engine.learning.curves import CURVE_POINTS, POINT, point_count
from tabq_engine.learning.loop import AgentArrays, Method, build_loop
from tabq_engine.learning.starting import first_arrays, parameters_of
from tabq_engine.learning.updates import UPDATE
from tabq_engine.mdp import Flags, Floats, Longs
from tabq_engine.native.compiler import Records, quickest
from tabq_engine.native.hardware import aligned_zeros
from tabq_engine.native.interpreting import UPDATE_SECONDS
from tabq_engine.native.random import first_counters
from tabq_engine.settings import Settings

NO_LIMIT = 2**62
NOTE = "note_"  # how the names of a judge's arrays begin
_SPARE_VALUES = 2**17  # the least room for new states, in a table that lists them
NO_LOG = np.zeros(0, UPDATE)


class Agents:
    """Each array has a row for each run. Methods take runs by their indices in the batch.

    `notes` has some arrays for each run's judge, which checkpoints keep with the rest.
    """

    def __init__(self, settings: Settings, seeds: Longs, n_actions: int, arrays: AgentArrays):
        self.settings, self.seeds, self.arrays = settings, seeds, arrays
        self.notes: list[NamedArrays] = [{}] * len(seeds)
        self._n_actions = n_actions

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
        arrays = first_arrays(environment, settings, seeds, points)
        agents = cls(settings, seeds, environment.n_actions, arrays)
        if origin:
            agents.restore(environment, slice(None), origin)
        # A run with its origin's own seed goes on with that generator.
        reseeded = seeds != (origin.seed if origin else None)
        agents.runs["random"][reseeded] = first_counters(seeds[reseeded])
        agents.notes = [
            {} if is_new else own for own, is_new in zip(agents.notes, reseeded, strict=True)
        ]
        return agents

    @property
    def runs(self) -> Records:
        return self.arrays.runs

    @property
    def tables(self) -> Floats:
        """A view of the Q-tables, as [runs, states, actions]."""
        rows = self.arrays.q.reshape(len(self.runs), -1, row_width(self._n_actions))
        return rows[:, : self.runs["rows"][0], : self._n_actions]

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
        self.runs["next_stop"] = AT_ONCE

    def advance(
        self,
        environment: Environment,
        steps: int = NO_LIMIT,
        log: Records = NO_LOG,
        steps_to_come: float = math.inf,
    ) -> None:
        """Train until every run has paused, or for at most a step more than `steps` in all.

        `steps_to_come` is a guess at the steps of this call and of all later ones. If they are few,
        the loop runs as plain Python, which is done before machine code would be ready.
        """
        if not environment.lists_states:
            self._call_loop(environment, steps, log, steps_to_come)
            return
        while steps > 0 and not self.paused.all():
            room = environment.n_states - self.runs["rows"][0]
            if room < _spare_rows(environment) // 2:
                self._grow(environment)
                continue
            safe_steps = min(steps, int(room) // 2 - 2)  # a step and a reset may each add a row
            self._call_loop(environment, safe_steps, log, steps_to_come)
            steps -= safe_steps

    def _call_loop(
        self, environment: Environment, steps: int, log: Records, steps_to_come: float
    ) -> None:
        settings, width = self.settings, row_width(environment.n_actions)
        vector_width = width if width in VECTOR_WIDTHS else 0
        shape = Shape(
            width=vector_width,  # a build for long rows takes their width as it is called
            vector_width=vector_width,
            keeps_maxima=settings.learner.keeps_maxima,
            lists_states=environment.lists_states,
            logs=len(log) > 0,
        )
        method = Method(environment.dynamics, settings.algorithm, settings.exploration)
        loop = build_loop(method, shape)
        if environment.may_be_interpreted:
            updates = steps_to_come * settings.updates_per_step + self.arrays.maxima.size
            loop = quickest(loop, updates * UPDATE_SECONDS * max(width / 8, 1))
        # The loop takes replacements from the end, so this order trains the earliest runs first.
        waiting = np.flatnonzero(~self.paused).astype(np.uint32)
        active = np.concatenate([waiting[:2], waiting[2:][::-1]])
        parameters = parameters_of(settings, environment.max_steps, environment.is_known_to_end)
        weights = aligned_zeros(width, np.float64)
        with environment.stepping(self.runs, self.arrays.instances):
            loop(self.arrays, active, steps, weights, log, environment.arrays, parameters)

    def _grow(self, environment: Environment) -> None:
        """Move the one run of an environment that lists states into larger arrays."""
        before = self.runs.copy()
        self.restore(environment, slice(None), *self.save(environment, np.array([0])))
        for name in ("pause_steps", "pause_episodes", "log_place"):
            self.runs[name] = before[name]

    def only(self, kept: Flags) -> "Agents":
        """A batch of some of these agents."""
        count = int(kept.sum())
        q = aligned_zeros(count * self.arrays.q.shape[1], np.float64).reshape(count, -1)
        np.compress(kept, self.arrays.q, axis=0, out=q)
        others = {name: rows[kept] for name, rows in self.arrays._asdict().items() if name != "q"}
        rest = Agents(self.settings, self.seeds[kept], self._n_actions, AgentArrays(q=q, **others))
        rest.notes = list(compress(self.notes, kept))
        return rest

    def save(self, environment: Environment, indices: Longs) -> list[Checkpoint]:
        arrays, tables, shared = self.arrays, self.tables, environment.save()
        runs = np.zeros(len(self.runs), SAVED_RUN)
        copy_fields(self.runs, runs)
        size = tables.shape[1] * row_width(self._n_actions)
        has_own_length = self.settings.learner.memory_length is not None
        by_name = {
            "visits": arrays.visits[:, :size],
            "memory": arrays.memory if has_own_length else arrays.memory[:, :size],
            "instance": arrays.instances,
        }
        in_use = {name: rows for name, rows in by_name.items() if rows.size}
        points = map(point_count, runs["episodes"][indices].tolist())
        checkpoints = []
        for index, curve_length in zip(indices.tolist(), points, strict=True):
            own = {name: rows[index] for name, rows in in_use.items()}
            checkpoints.append(
                Checkpoint(
                    q=tables[index].tobytes(),
                    curve=arrays.curves[index, :curve_length].tobytes(),
                    arrays=pack(
                        {"run": runs[index : index + 1], **own, **shared, **self.notes[index]}
                    ),
                    algorithm=self.settings.algorithm,
                )
            )
        return checkpoints

    def restore(self, environment: Environment, which: slice, checkpoint: Checkpoint) -> None:
        """Make some of the agents copies of a checkpoint. Another learner's memory is left out."""
        q, saved = read_q_table(checkpoint.q, self._n_actions), unpack(checkpoint)
        environment.restore(saved)
        if environment.lists_states:
            self._make_room(environment, len(q))
        self.tables[which] = q
        if "run" not in saved:  # it is a table alone
            return

        arrays, runs = self.arrays, self.runs[which]
        copy_fields(saved["run"], runs)
        runs["state"][runs["state"] >= len(q)] = environment.n_states  # the terminal state
        curve = np.frombuffer(checkpoint.curve, POINT)
        arrays.curves[which] = 0  # an origin's curve may be longer, if points have merged since
        arrays.curves[which, : len(curve)] = curve
        for name, target in ("visits", arrays.visits), ("instance", arrays.instances):
            if target.size and name in saved:
                target[which, : len(saved[name])] = saved[name]
        notes = {name: array for name, array in saved.items() if name.startswith(NOTE)}
        self.notes[which] = [notes] * len(runs)
        self._restore_memory(environment, which, checkpoint.algorithm, saved.get("memory"))

    def _make_room(self, environment: Environment, rows: int) -> None:
        """Start afresh, with arrays for so many listed states and for those still to be met."""
        environment.make_room(2 * rows + _spare_rows(environment))
        points = self.arrays.curves.shape[1]
        self.arrays = first_arrays(environment, self.settings, self.seeds, points)
        self.runs["rows"] = rows

    def _restore_memory(
        self, environment: Environment, which: slice, algorithm: str | None, memory: Records | None
    ) -> None:
        runs, length = self.runs[which], 0 if memory is None else len(memory)
        is_resized = self.settings.learner.memory_length and length != self.arrays.memory.shape[1]
        if algorithm != self.settings.algorithm or is_resized:
            runs["remembered"] = runs["started_rows"] = 0
        elif memory is not None:
            memory = untagged.upgraded_memory(memory, runs["remembered"][0], environment)
            copy_fields(memory, self.arrays.memory[which, :length])


def without_notes(checkpoint: Checkpoint) -> Checkpoint:
    """For a run that is to be judged on its own, and not beside what its origin had found."""
    arrays = unpack(checkpoint)
    kept = {name: array for name, array in arrays.items() if not name.startswith(NOTE)}
    return checkpoint._replace(arrays=pack(kept)) if len(kept) < len(arrays) else checkpoint


def _spare_rows(environment: Environment) -> int:
    return max(_SPARE_VALUES // row_width(environment.n_actions), 64)
