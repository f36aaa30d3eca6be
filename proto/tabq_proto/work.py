"""What a server and a user's workers tell each other, to and from the engine's own records."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from google.protobuf.message import Message

from tabq_engine.learning import replay
from tabq_engine.learning.checkpoints import Checkpoint
from tabq_engine.scoring.score import Score
from tabq_engine.settings import Settings, checked
from tabq_engine.training.race import Contender
from tabq_engine.training.reports import CHECKPOINT_FIELDS, SNAPSHOT_FIELDS, Report, RunReport
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import settings_pb2, work_pb2
from tabq_proto.v1.policies_pb2 import Explanation

_SCORE_FIELDS = tuple(work_pb2.Score.DESCRIPTOR.fields_by_name)


def settings_of(message: settings_pb2.Settings) -> Settings:
    given = to_dict(message)
    return Settings.from_choices({name: checked(name, value) for name, value in given.items()})


def checkpoint_message(checkpoint: Checkpoint | None, steps: int = 0) -> work_pb2.Checkpoint | None:
    return work_pb2.Checkpoint(**checkpoint._asdict(), steps=steps) if checkpoint else None


def checkpoint_of(message: work_pb2.Checkpoint) -> Checkpoint | None:
    """None for a field that is absent."""
    return Checkpoint(*_values(message, Checkpoint._fields)) if message.ByteSize() else None


def score_message(score: Score | None) -> work_pb2.Score | None:
    if score is None:
        return None
    return work_pb2.Score(**{name: getattr(score, name) for name in _SCORE_FIELDS})


def score_of(message: work_pb2.Score) -> Score:
    return Score(success_rate=None, **to_dict(message))


def contender_of(message: work_pb2.Assignment) -> Contender:
    saved, settings = message.checkpoint, settings_of(message.settings)
    score, answer = score_of(message.score), Checkpoint(saved.q, arrays=saved.arrays)
    return Contender(message.run_id, message.seed, saved.steps, settings, score, answer)


def report_message(report: Report) -> work_pb2.ReportWorkRequest:
    def named(fields: Sequence[str], rows: Iterable[Sequence[object]]) -> list[Any]:
        return [dict(zip(fields, row, strict=True)) for row in rows]

    return work_pb2.ReportWorkRequest(
        snapshots=named(SNAPSHOT_FIELDS, report.snapshots),
        answers=named(SNAPSHOT_FIELDS, report.answers),
        checkpoints=named(CHECKPOINT_FIELDS, report.checkpoints),
        runs=named(
            RunReport._fields, [(*run[:-1], score_message(run.score)) for run in report.runs]
        ),
        raced=named(
            ("run_id", "score"),
            [(run, score_message(score)) for run, score in report.raced.items()],
        ),
    )


def report_of(message: work_pb2.ReportWorkRequest) -> Report:
    def run_of(run: work_pb2.RunReport) -> RunReport:
        score = score_of(run.score) if run.HasField("score") else None
        return RunReport(*_values(run, RunReport._fields[:-1]))._replace(score=score)

    return Report(
        snapshots=[_values(snapshot, SNAPSHOT_FIELDS) for snapshot in message.snapshots],
        answers=[_values(snapshot, SNAPSHOT_FIELDS) for snapshot in message.answers],
        checkpoints=[_values(saved, CHECKPOINT_FIELDS) for saved in message.checkpoints],
        runs=[run_of(run) for run in message.runs],
        raced={run.run_id: score_of(run.score) for run in message.raced},
    )


def _values(message: Message, names: Sequence[str]) -> Any:
    """Some fields as a tuple, with None for an optional one that is absent."""
    fields = message.DESCRIPTOR.fields_by_name
    return tuple(
        None if fields[name].has_presence and not message.HasField(name) else getattr(message, name)
        for name in names
    )


def explanation_message(
    updates: Iterable[replay.Update],
    count: int,
    state: Callable[[int], str],
    actions: Sequence[str],
) -> Explanation:
    """`state` gives the label of a row. An ending in a user's simulator has no row, so no label."""
    explanation = Explanation(update_count=count)
    for update in updates:
        fields = update._asdict()
        explanation.updates.add(
            state=state(update.state_index),
            action=actions[fields.pop("action_index")],
            from_state=state(update.from_state_index),
            from_action=actions[fields.pop("from_action_index")],
            next_state=state(update.next_state_index) if update.next_state_index >= 0 else "",
            **fields,
        )
    return explanation
