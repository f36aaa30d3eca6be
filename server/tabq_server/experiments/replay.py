"""Replaying a run in the training kernel itself, with its log switched on for one episode."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.finite_model import Problem
from tabq_engine.errors import NotPossible
from tabq_engine.learning.learners import NO_LIMIT, Learners
from tabq_engine.learning.updates import LOG
from tabq_engine.records import Origin, Settings
from tabq_server.experiments.defaults import updates_a_step
from tabq_server.limits import REPLAY_STEPS
from tabq_server.store.schema import Row


def replay(
    problem: Problem,
    settings: Settings,
    seed: int,
    origin: Origin | None,
    episode: int,
    shown: range,
    stored: Row,
) -> tuple[NDArray[Any], int]:
    """Some of an episode's updates, and how many it made. `stored` is a snapshot from after it."""
    REPLAY_STEPS.check(
        stored.steps * updates_a_step(settings), "train a shorter run with the same seed"
    )
    learners = Learners.start(problem.mdp, settings, np.array([seed]), origin)
    log = np.zeros(len(shown) + 1, LOG)
    log["kind"][0] = shown.start
    for episodes, kept in ((episode - 1, log[:0]), (episode, log), (NO_LIMIT, log[:0])):
        learners.pause_at(episodes, stored.steps)
        learners.advance(problem.simulator, NO_LIMIT, log=kept)
    if learners.tables[0].tobytes() != stored.q:
        raise NotPossible(
            f"replaying run {stored.run_id} doesn't arrive at its stored table, so this isn't "
            "what it did; explain it with the version of tabq that trained it"
        )
    count = int(log["step"][0])
    return log[1 : 1 + max(count - shown.start, 0)], count
