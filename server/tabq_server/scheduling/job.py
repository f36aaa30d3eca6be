"""One experiment that this process is training: its queued runs, cut into batches."""

import math
import threading
from collections import deque

import numpy as np

from tabq_engine.environments.alias_table import row_width
from tabq_engine.records import CURVE_POINTS, POINT, Settings
from tabq_server.scheduling.batches import Batch
from tabq_server.store import experiments, queue
from tabq_server.store.database import Database
from tabq_server.store.schema import RUNNING
from tabq_server.store.world_cache import Catalog

_BATCH_RUNS, _BATCH_BYTES, _BATCH_STEPS = 1_000, 16 * 2**20, 10_000_000
_WORTH_SHARING = 500_000  # steps


class Job:
    def __init__(self, database: Database, catalog: Catalog, experiment_id: int) -> None:
        self._database = database
        with database.read() as connection:
            experiment = experiments.get(connection, experiment_id)
            self._settings = deque(experiments.settings_of(connection, experiment_id).items())
            self._origin = experiments.origin_of(connection, experiment_id)
        if experiment is None:
            raise LookupError(f"experiment {experiment_id} was deleted")
        self.world_id, self._run_count = experiment.world_id, experiment.run_count
        self.problem = catalog.load(self.world_id).problem
        self._lock = threading.Lock()
        self._claimed = 0  # the id of the last run put in a batch
        self._waiting: deque[Batch] = deque()
        self._live: dict[int, tuple[int, float]] = {}

    def take(self, slots: int) -> Batch | None:
        """A batch that is between slices, or else a new one."""
        with self._lock:
            if self._waiting:
                return self._waiting.popleft()
            while self._settings:
                if batch := self._claim(*self._settings[0], slots):
                    return batch
                self._settings.popleft()
        return None

    def put_back(self, batch: Batch) -> None:
        self._waiting.append(batch)

    def progress(self, key: int, rest: Batch | None) -> None:
        with self._lock:
            if rest:
                self._live[key] = rest.live
            else:
                self._live.pop(key, None)

    def live(self) -> tuple[int, float]:
        """The steps of the runs under way, and their shares done, summed."""
        with self._lock:
            batches = list(self._live.values())
        return sum(steps for steps, _ in batches), sum(shares for _, shares in batches)

    def _claim(self, setting_id: int, settings: Settings, slots: int) -> Batch | None:
        steps = self._expected_steps(settings)
        with self._database.read() as connection:
            runs = queue.unfinished(
                connection, setting_id, self._claimed, self._size(settings, steps, slots)
            )
            interrupted = [run.id for run in runs if run.status == RUNNING]
            checkpoints = queue.checkpoints(connection, interrupted) if interrupted else {}
        if not runs:
            return None
        self._claimed = runs[-1].id
        ids, seeds = (np.array([run[column] for run in runs], np.int64) for column in (0, 1))
        return Batch(settings, self._origin, ids, seeds, checkpoints, steps * self._run_count)

    def _expected_steps(self, settings: Settings) -> float:
        """A guess, which decides only how the work is shared out."""
        mdp, route = self.problem.mdp, self.problem.route_length
        episode = min(max(4 * route, mdp.n_states // 10), mdp.max_steps) if route else mdp.max_steps
        until_optimal = (
            500 * mdp.n_states * mdp.n_actions if settings["until_optimal"] else math.inf
        )
        by_episodes = settings.get("episodes", math.inf) * episode
        return float(min(settings.get("steps", math.inf), by_episodes, until_optimal))

    def _size(self, settings: Settings, steps: float, slots: int) -> int:
        mdp = self.problem.mdp
        scoring = (
            0 if self.problem.deterministic else len(mdp.reward) * min(mdp.max_steps, 1000) / 100
        )
        cost = steps * (1 + settings.get("planning_steps", 0)) + scoring
        points = min(settings.get("episodes", CURVE_POINTS), CURVE_POINTS)
        run_bytes = 24 * mdp.n_states * row_width(mdp.n_actions) + POINT.itemsize * points
        # Runs train fastest in pairs, but sooner still on cores of their own.
        size = max(2, 2 * int(min(_BATCH_RUNS, _BATCH_BYTES / run_bytes, _BATCH_STEPS / cost) / 2))
        if cost * self._run_count > _WORTH_SHARING:
            size = min(size, math.ceil(self._run_count / slots))
        return size
