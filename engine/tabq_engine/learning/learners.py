"""A batch of runs with one setting: how they start, advance, and are saved and restored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.alias_table import Simulator, lines_to_prefetch, row_width
from tabq_engine.learning.agent import DECAYS, RUN, Parameters, Schedule, Shape
from tabq_engine.learning.loop import Agents, build_loop
from tabq_engine.learning.rules import RULES, TWO_TABLES
from tabq_engine.learning.table import TOP
from tabq_engine.learning.updates import LOG
from tabq_engine.mdp import Flags, Floats, Longs, Mdp, legal_actions, masked
from tabq_engine.native.hardware import aligned_zeros
from tabq_engine.native.random import INCREMENT, scramble
from tabq_engine.records import CURVE_POINTS, POINT, Origin, Saved, Settings

NO_LIMIT = 2**62
_NO_LOG = np.zeros(0, LOG)


@dataclass
class Learners:
    settings: Settings
    agents: Agents
    table_shape: tuple[int, int]

    @classmethod
    def start(cls, mdp: Mdp, settings: Settings, seeds: Longs, origin: Origin | None) -> "Learners":
        self = cls._blank(mdp, settings, len(seeds), origin)
        keys = scramble(seeds.astype(np.uint64) + INCREMENT)
        same_rule = origin is not None and origin.algorithm == settings["algorithm"]
        if origin is None:
            self.tables[:] = _initial_tables(mdp, settings["initial_q"], keys)
        else:
            for index in range(len(seeds)):
                self.restore(index, origin.saved, same_rule)
        # A run with its origin's own seed goes on with that generator.
        fresh = seeds != (-1 if origin is None or origin.seed is None else origin.seed)
        self.runs["random"][fresh] = keys[fresh]
        if not same_rule and self.agents.memory.dtype == TWO_TABLES:
            self.agents.memory["values"] = self.agents.q[..., None]
        return self

    @classmethod
    def _blank(cls, mdp: Mdp, settings: Settings, count: int, origin: Origin | None) -> "Learners":
        rows, width = mdp.n_states + 1, row_width(mdp.n_actions)
        memory = RULES[settings["algorithm"]].memory
        earlier_points = len(origin.saved.curve) // POINT.itemsize if origin else 0
        points = min(CURVE_POINTS, earlier_points + settings.get("episodes", CURVE_POINTS))
        agents = Agents(
            runs=np.zeros(count, RUN),
            q=aligned_zeros(count * rows * width, np.float64).reshape(count, -1),
            tops=np.zeros((count, rows), TOP),
            visits=np.zeros((count, rows * width * _counts_visits(settings)), np.uint32),
            memory=np.zeros((count, rows * width if memory else 0), memory or np.uint8),
            curves=np.zeros((count, points), POINT),
        )
        agents.runs["state"] = mdp.n_states
        agents.q.reshape(count, rows, width)[:, :-1, mdp.n_actions :] = -np.inf
        return cls(settings, agents, (mdp.n_states, mdp.n_actions))

    @property
    def runs(self) -> NDArray[Any]:
        return self.agents.runs

    @property
    def tables(self) -> Floats:
        """A view of the Q-tables, as [runs, states, actions]."""
        states, actions = self.table_shape
        return self.agents.q.reshape(len(self.runs), states + 1, -1)[:, :states, :actions]

    @property
    def episodes_begun(self) -> Longs:
        return np.asarray(self.runs["episodes"] + (self.runs["steps"] > self.runs["episode_start"]))

    @property
    def paused(self) -> Flags:
        runs = self.runs
        return np.logical_or(
            runs["steps"] >= runs["pause_steps"], runs["episodes"] >= runs["pause_episodes"]
        )

    def pause_at(self, episodes: Longs | int, steps: Longs | int) -> None:
        self.runs["pause_episodes"], self.runs["pause_steps"] = episodes, steps
        self.runs["next_stop"] = 0

    def advance(
        self, world: Simulator, fuel: int, specialised: bool = False, log: NDArray[Any] = _NO_LOG
    ) -> None:
        """Train until every run has paused, or for `fuel` turns of a step or two."""
        settings = self.settings
        sizes = int(world.width), world.layout, lines_to_prefetch(world)
        shape = Shape(*sizes, _counts_visits(settings), len(log) > 0)
        loop = build_loop(
            settings["algorithm"], settings["exploration"], shape if specialised else None
        )
        # The loop refills its places from the end, so this order trains the earliest runs first.
        waiting = np.flatnonzero(~self.paused).astype(np.uint32)
        active = np.concatenate([waiting[:2], waiting[:1:-1]])
        loop(self.agents, active, fuel, log, world, _parameters(settings), shape)

    def only(self, kept: Flags) -> "Learners":
        count = int(kept.sum())
        q = aligned_zeros(count * self.agents.q.shape[1], np.float64).reshape(count, -1)
        np.compress(kept, self.agents.q, axis=0, out=q)
        arrays: Any = (q if array is self.agents.q else array[kept] for array in self.agents)
        return Learners(self.settings, Agents(*arrays), self.table_shape)

    def save(self, indices: Sequence[int] | Longs) -> list[Saved]:
        runs, _, _, visits, memory, curves = self.agents
        points = (-(-runs["episodes"] >> runs["bin_shift"])).tolist()
        tables, header = self.tables, np.uint64(visits[0].nbytes).tobytes()
        records = runs.view(np.uint8).reshape(len(runs), -1)
        return [
            Saved(
                tables[index].tobytes(),
                curves[index, : points[index]].tobytes(),
                b"".join([records[index].data, header, visits[index].data, memory[index].data]),
            )
            for index in indices
        ]

    def restore(self, index: int, saved: Saved, same_rule: bool = True) -> None:
        runs, _, _, visits, memory, curves = self.agents
        self.tables[index] = np.frombuffer(saved.q).reshape(self.table_shape)
        if not saved.learner:
            return
        record, header, rest = np.split(
            np.frombuffer(saved.learner, np.uint8), [RUN.itemsize, RUN.itemsize + 8]
        )
        saved_visits, saved_memory = np.split(rest, [int(header.view(np.uint64)[0])])
        runs[index] = record.view(RUN)[0]
        runs["tops_ready"][index] = False
        curve = np.frombuffer(saved.curve, POINT)
        curves[index, : len(curve)] = curve
        if saved_visits.size and visits.size:
            visits[index] = saved_visits.view(np.uint32)
        if same_rule:
            memory[index] = saved_memory.view(memory.dtype)
        else:
            runs["remembered"][index] = 0


def _initial_tables(mdp: Mdp, initial_q: float | str, keys: NDArray[np.uint64]) -> Floats:
    if not isinstance(initial_q, str):
        return masked(mdp, initial_q)
    # Sorting random keys shuffles 0, 1, ... n_actions. These count down where training counts up.
    places = np.arange(1, mdp.n_states * (mdp.n_actions + 1) + 1, dtype=np.uint64)
    random = scramble(keys[:, None] - places * INCREMENT).reshape(len(keys), mdp.n_states, -1)
    return masked(mdp, np.argsort(random)[..., :-1].astype(np.float64))


def _counts_visits(settings: Settings) -> bool:
    return settings["exploration"] == "ucb" or "decay_visits" in settings


def _parameters(settings: Settings) -> Parameters:
    def schedule(name: str) -> Schedule:
        decay = DECAYS.index(settings.get(f"{name}_decay", "constant"))
        return Schedule(decay, float(settings[name]), float(settings.get(f"final_{name}", 0)))

    level = next(name for name in ("epsilon", "temperature", "ucb_weight") if name in settings)
    by_steps = "decay_episodes" not in settings
    return Parameters(
        discount=float(settings["discount"]),
        learning_rate=schedule("learning_rate"),
        exploration=schedule(level),
        decay_an_episode=1 / settings.get("decay_episodes", math.inf),
        decay_a_step=1 / settings.get("steps", math.inf) if by_steps else 0.0,
        decay_visits=float(settings.get("decay_visits", 1)),
        trace_decay=float(settings.get("trace_decay", 0)),
        planning_steps=settings.get("planning_steps", 0),
        exploring_starts=settings["exploring_starts"],
    )


def diverged(mdp: Mdp, tables: Floats) -> Flags:
    """Which of some tables have overflowed."""
    return np.asarray((legal_actions(mdp) & ~np.isfinite(tables)).any(axis=(1, 2)))


def position_of(origin: Origin | None) -> tuple[int, int, int]:
    """The episodes completed, the steps taken and the episodes begun, where runs start."""
    if origin is None or not origin.saved.learner:
        return 0, 0, 0
    run = np.frombuffer(origin.saved.learner, RUN, count=1)[0]
    episodes, steps = int(run["episodes"]), int(run["steps"])
    return episodes, steps, episodes + (steps > int(run["episode_start"]))
