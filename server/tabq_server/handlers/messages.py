"""Stored rows as messages."""

from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

from google.protobuf.json_format import ParseDict
from google.protobuf.timestamp_pb2 import Timestamp

from tabq_engine.settings import Choices
from tabq_engine.turns import in_pieces
from tabq_proto.arrays import put_doubles
from tabq_proto.v1.runs_pb2 import Experiment, Run
from tabq_proto.v1.settings_pb2 import Settings
from tabq_proto.v1.worlds_pb2 import Frame, FrameColumn, World, WorldSpec
from tabq_server.experiments.log_verdicts import log_run_verdict
from tabq_server.experiments.simulator_verdicts import played_verdict
from tabq_server.experiments.verdicts import run_verdict
from tabq_server.store import experiments, runs, statuses
from tabq_server.store.database import Connection
from tabq_server.store.schema import SUCCEEDED, Row
from tabq_server.store.schema import runs as runs_table
from tabq_server.worlds.world import Description

_RunRow = namedtuple("_RunRow", runs_table.c.keys())  # type: ignore[misc]  # quicker than a Row
_OWN_FIELDS: list[tuple[str, int]] = [
    (name, place)
    for place, name in enumerate(runs_table.c.keys())
    if name in Run.DESCRIPTOR.fields_by_name
]


def timestamp(seconds: float | None) -> Timestamp | None:
    if seconds is None:
        return None
    milliseconds = int(seconds % 1 * 1000)
    return Timestamp(seconds=int(seconds), nanos=milliseconds * 10**6)


def settings_message(values: Choices) -> Settings:
    fields: dict[str, Any] = dict(values)
    for name in fields.keys() & {"initial_q", "bins"}:  # which are numbers or text
        kind = "string_value" if isinstance(fields[name], str) else "number_value"
        fields[name] = {kind: fields[name]}
    return Settings(**fields)


def world_message(description: Mapping[str, Any], **known: Any) -> World:
    shown = description.keys() & World.DESCRIPTOR.fields_by_name.keys()
    fields = {name: description[name] for name in shown}
    fields["suggested"] = settings_message(fields["suggested"])
    fields["options"] = ParseDict(fields.get("options", {}), WorldSpec())
    return World(**fields | known)


def stored_world_message(row: Row, **known: Any) -> World:
    return world_message(
        row.description, id=row.id, name=row.name, create_time=timestamp(row.created), **known
    )


class _Shared(NamedTuple):
    """What the runs of one setting have in common."""

    settings: Choices
    world: Description
    message: Run


def run_message(connection: Connection, row: Row) -> Run:
    return _run_message(row, _shared_by_runs(connection, row))


def run_messages(connection: Connection, rows: Iterable[Row]) -> list[Run]:
    messages: list[Run] = []
    shared_by_setting: dict[int, _Shared] = {}
    for row in in_pieces(rows, 200):
        run = cast(Row, _RunRow._make(row))
        if run.setting_id not in shared_by_setting:
            shared_by_setting[run.setting_id] = _shared_by_runs(connection, run)
        messages.append(_run_message(run, shared_by_setting[run.setting_id]))
    return messages


def _run_message(run: Row, shared: _Shared) -> Run:
    message = Run(**{name: run[place] for name, place in _OWN_FIELDS})
    message.MergeFrom(shared.message)
    message.verdict = _verdict(run, shared.settings, shared.world)
    return message


def run_columns(connection: Connection, rows: Sequence[Row]) -> tuple[Frame, list[Run]]:
    """The same runs without a message for each: their own fields, and those that they share."""
    found: list[Any] = list(map(_RunRow._make, rows))
    examples = {run.setting_id: run for run in found}
    contexts = {setting: _shared_by_runs(connection, run) for setting, run in examples.items()}
    verdicts = []
    for run in found:
        settings, world, _ = contexts[run.setting_id]
        verdicts.append(_verdict(run, settings, world))
    place_of = {setting: place for place, setting in enumerate(contexts)}

    stored = list(zip(*found, strict=True)) or [()] * len(_RunRow._fields)
    columns = [
        _column(name, stored[place])
        for name, place in _OWN_FIELDS
        if stored[place].count(None) < len(found)
    ]
    columns.append(_column("verdict", verdicts))
    columns.append(FrameColumn(title="shared", codes=[place_of[run.setting_id] for run in found]))
    return Frame(columns=columns), [shared.message for shared in contexts.values()]


def _column(name: str, values: Sequence[Any]) -> FrameColumn:
    field = Run.DESCRIPTOR.fields_by_name[name]
    if field.type == field.TYPE_STRING:
        code_of = {text: code for code, text in enumerate(dict.fromkeys(values))}
        texts = [text or "" for text in code_of]
        return FrameColumn(title=name, texts=texts, codes=[code_of[text] for text in values])
    column = FrameColumn(title=name)
    put_doubles(column, "numbers", values)
    return column


def _verdict(run: Row, settings: Choices, world: Description) -> str:
    if world["kind"] == "log" and run.status == SUCCEEDED:
        return log_run_verdict(run, settings, world)
    if world["kind"] == "simulator" and run.status == SUCCEEDED:
        return played_verdict(run, world["simulator"]["built_in"])
    return run_verdict(run, settings, world)


def _shared_by_runs(connection: Connection, run: Row) -> _Shared:
    context = runs.context(connection, run.setting_id)
    message = Run(
        experiment=run.experiment_id,
        world=run.world_id,
        settings=settings_message(context.resolved),
        estimated=context.description["estimated"],
        from_run=context.from_run,
        create_time=timestamp(context.created),
    )
    return _Shared(context.resolved, context.description, message)


def experiment_message(connection: Connection, row: Row) -> Experiment:
    same = "id", "name", "seed", "run_count", "succeeded_count", "failed_count", "swept"
    return Experiment(
        **{name: getattr(row, name) for name in same},
        status=statuses.status_of(row),
        labels=experiments.labels_of(connection, row.id),
        world=row.world_id,
        progress=min(1, (row.succeeded_count + row.failed_count + row.live_runs) / row.run_count),
        steps=row.steps + row.live_steps,
        create_time=timestamp(row.created),
        end_time=timestamp(row.ended),
    )
