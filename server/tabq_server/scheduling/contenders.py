"""The runs of an experiment in a simulator that are close enough to the best to be raced."""

from tabq_engine.learning.checkpoints import Checkpoint
from tabq_engine.scoring.score import Score
from tabq_engine.settings import Settings
from tabq_engine.simulators.hosted import only_states
from tabq_engine.training.race import MOST_CONTENDERS, Contender, could_be_best
from tabq_server.store import runs
from tabq_server.store.database import Connection
from tabq_server.store.schema import SUCCEEDED, Row


def contenders_in(connection: Connection, experiment: Row) -> list[Contender]:
    """It has none until all its runs have ended."""
    if experiment.succeeded_count + experiment.failed_count < experiment.run_count:
        return []
    succeeded = runs.Filter(experiment_id=experiment.id, status=SUCCEEDED)
    leaders = runs.page(connection, succeeded, "best", None, MOST_CONTENDERS)
    scores = [runs.score_of(run) for run in leaders]
    return [
        _contender(connection, leaders[place], scores[place]) for place in could_be_best(scores)
    ]


def _contender(connection: Connection, run: Row, score: Score) -> Contender:
    settings = Settings.from_choices(runs.context(connection, run.setting_id).resolved)
    snapshot, saved = runs.answer(connection, run), runs.checkpoint(connection, run.id)
    assert snapshot and saved  # as it has succeeded
    answer = Checkpoint(snapshot.q, arrays=only_states(saved.arrays))
    return Contender(run.id, run.seed, run.steps, settings, score, answer)
