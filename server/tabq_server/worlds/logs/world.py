"""A world known only from steps that were observed in it."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tabq_engine.logs.counts import Counts
from tabq_engine.logs.evidence import Evidence
from tabq_engine.logs.model import LogModel
from tabq_engine.mdp import Floats
from tabq_engine.memo import cached_property
from tabq_server import limits
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.world import Description, Labels, digest

_QUESTIONS_NAMED = 3


@dataclass(frozen=True, eq=False)
class LogWorld(ModelWorld):
    """Its `mdp` is the cautious model. Version 0.1.0 stored the counted one, and no evidence."""

    kind = "log"

    evidence: Evidence | None = None
    caution: float = 0.0

    @cached_property
    def environment(self) -> LogModel:
        return LogModel(self.mdp, self.evidence, limits.SOLVER_WORK)

    @cached_property
    def id(self) -> str:
        """It leaves out what comes from solving equations, whose last digits depend on the CPU."""
        if self.evidence is None:
            return super().id
        counts, held_out, _, starts_seen, _ = self.evidence
        options = [self.mdp.has_goals, self.mdp.max_steps, starts_seen, self.caution]
        arrays = [*map(np.asarray, counts), held_out.count, self.mdp.start]
        return digest(arrays, [self.kind, *self.labels.to_lists(), *options])

    @property
    def size(self) -> int:
        return 3 * super().size  # the model, the counts and the held-out counts

    def counts(self) -> Floats | None:
        return self.evidence.counts.tries() if self.evidence else None

    def describe(self) -> Description:
        if self.evidence is None:
            return super().describe()
        estimator = self.environment.estimator
        questions = estimator.open_questions(_QUESTIONS_NAMED)
        return super().describe() | {
            "logged_reward": estimator.logged_reward,
            "logged_steps": int(self.evidence.counts.count.sum()),
            "caution": self.caution,
            "open_questions": [
                (self.labels.state(state), self.labels.actions[action])
                for state, action in questions
            ],
        }

    def to_arrays(self) -> dict[str, memoryview]:
        assert self.evidence  # a world without any is stored already
        return super().to_arrays() | {"evidence": _packed(self.evidence)}

    @classmethod
    def from_stored(
        cls, description: Description, labels: Labels, arrays: Mapping[str, bytes]
    ) -> Self:
        world = super().from_stored(description, labels, arrays)
        if "evidence" not in arrays:
            return world
        return replace(
            world, evidence=_unpacked(arrays["evidence"]), caution=description["caution"]
        )


def _packed(evidence: Evidence) -> memoryview:
    """One .npy after another: the fields of both counts, and then the rest."""
    counts, held_out, *rest = evidence
    file = io.BytesIO()
    for part in (*counts, *held_out, *rest):
        np.save(file, np.asarray(part), allow_pickle=False)
    return file.getbuffer()


def _unpacked(data: bytes) -> Evidence:
    file = io.BytesIO(data)
    parts = []
    while file.tell() < len(data):
        array = np.load(file, allow_pickle=False)
        parts.append(array if array.ndim else array.item())
    n_fields = len(Counts._fields)
    counts, held_out = Counts(*parts[:n_fields]), Counts(*parts[n_fields : 2 * n_fields])
    return Evidence(counts, held_out, *parts[2 * n_fields :])
