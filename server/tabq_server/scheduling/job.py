"""One experiment that this process is training: its queued runs, cut into batches."""

import math
import threading
from collections import Counter, deque

import numpy as np

from tabq_engine.environments.environment import Environment
from tabq_engine.learning.agent import row_width
from tabq_engine.learning.curves import CURVE_POINTS, POINT
from tabq_engine.scoring.score import Score
from tabq_engine.settings import Settings
from tabq_engine.simulators.simulation import Simulation
from tabq_engine.training.batches import Batch
from tabq_engine.training.judge import Judge
from tabq_engine.training.judges import judge_for
from tabq_engine.training.race import race
from tabq_engine.training.reports import Progress
from tabq_engine.turns import give_way, holding
from tabq_server.scheduling.contenders import contenders_in
from tabq_server.store import experiments, queue
from tabq_server.store.database import Database
from tabq_server.store.schema import RUNNING
from tabq_server.store.world_cache import WorldCache

_BATCH_RUNS, _BATCH_BYTES, _BATCH_STEPS = 1_000, 16 * 2**20, 10_000_000  # the most in a batch
_BYTES_PER_VALUE = 24  # of an agent: Q, its visits and some memory
_WORTH_SHARING = 500_000  # steps of work, past which the runs are spread over the cores


class Job:
    def __init__(self, database: Database, worlds: WorldCache, experiment_id: int) -> None:
        self._database, self._experiment_id, self._raced = database, experiment_id, False
        with database.read() as connection:
            experiment = experiments.get(connection, experiment_id)
            self._settings = deque(experiments.settings_of(connection, experiment_id).items())
            self._origin = experiments.origin_of(connection, experiment_id)
        if experiment is None:
            raise LookupError(f"experiment {experiment_id} was deleted")
        self.world_id, self._run_count = experiment.world_id, experiment.run_count
        self.environment = worlds.load(self.world_id).environment
        self._taking = threading.Lock()
        self._noting = threading.Lock()  # apart, since a writer waits for it
        self._last_run_taken: Counter[int] = Counter()  # by setting
        self._between_slices: deque[Batch] = deque()
        self._progress: dict[int, Progress] = {}  # by the batches' keys

    def take(self, slots: int) -> Batch | None:
        """A batch that is between slices, or else a new one.

        The settings take turns, so that they can be compared before all their runs have ended.
        """
        with holding(self._taking):
            if self._between_slices:
                return self._between_slices.popleft()
            while self._settings:
                if batch := self._new_batch(slots):
                    return batch
                give_way()  # a resumed sweep may have thousands of settings that have ended
        return None

    def put_back(self, batch: Batch) -> None:
        self._between_slices.append(batch)

    def note_progress(self, key: int, rest: Batch | None) -> None:
        with self._noting:
            if rest:
                self._progress[key] = rest.progress
            else:
                self._progress.pop(key, None)

    def progress(self) -> Progress:
        with self._noting:
            return Progress.total(self._progress.values())

    @property
    def awaits_race(self) -> bool:
        return isinstance(self.environment, Simulation)

    def race_if_due(self) -> dict[int, Score]:
        """In a simulator, once every run has ended: the new scores of those that were raced."""
        if not isinstance(self.environment, Simulation):
            return {}
        with holding(self._taking), self._database.read() as connection:
            experiment = experiments.get(connection, self._experiment_id)
            if experiment is None or self._raced:
                return {}
            contenders = contenders_in(connection, experiment)
            self._raced = bool(contenders)
        return race(self.environment, contenders) if contenders else {}

    def _new_batch(self, slots: int) -> Batch | None:
        """Of the first setting, which then goes to the back if it has more runs."""
        setting_id, resolved = self._settings[0]
        settings = Settings.from_choices(resolved)
        environment = self.environment.with_settings(settings)
        judge = judge_for(environment, settings)
        size = self._batch_size(environment, settings, judge, slots)
        with self._database.read() as connection:
            found = queue.unfinished(
                connection, setting_id, self._last_run_taken[setting_id], size + 1
            )
            runs = found[:size]
            interrupted = [run.id for run in runs if run.status == RUNNING]
            checkpoints = queue.checkpoints_of(connection, interrupted, settings.algorithm)
        if len(found) > size:
            self._settings.rotate(-1)
        else:
            self._settings.popleft()
        if not runs:
            return None
        self._last_run_taken[setting_id] = runs[-1].id
        return Batch(
            settings,
            self._origin,
            run_ids=np.array([run.id for run in runs], np.int64),
            seeds=np.array([run.seed for run in runs], np.int64),
            checkpoints=checkpoints,
        )

    def _batch_size(
        self, environment: Environment, settings: Settings, judge: Judge, slots: int
    ) -> int:
        cost = judge.expected_steps() * settings.updates_per_step + judge.cost()
        values = environment.n_states * row_width(environment.n_actions)
        if settings.learner.memory_length:
            values += settings.learner.memory_length(settings)
        points = min(settings.episodes or CURVE_POINTS, CURVE_POINTS)
        run_bytes = _BYTES_PER_VALUE * values + POINT.itemsize * points
        most = min(_BATCH_RUNS, _BATCH_BYTES / run_bytes, _BATCH_STEPS / cost)
        # Runs train fastest in pairs, but sooner still on cores of their own.
        size = 2 * max(1, int(most / 2))
        if cost * self._run_count > _WORTH_SHARING:
            size = min(size, math.ceil(self._run_count / slots))
        return size
