"""Stored rows as messages."""

from collections import namedtuple
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, cast

from google.protobuf.timestamp_pb2 import Timestamp

from tabq_engine.settings import Choices
from tabq_proto.v1.runs_pb2 import Experiment, Run
from tabq_proto.v1.settings_pb2 import Settings
from tabq_proto.v1.worlds_pb2 import World
from tabq_server.experiments.log_verdicts import log_run_verdict
from tabq_server.experiments.simulator_verdicts import played_verdict
from tabq_server.experiments.verdicts import run_verdict
from tabq_server.store import experiments, leases, runs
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


def run_messages(connection: Connection, rows: Iterable[Row]) -> list[Run]:
    messages: list[Run] = []
    shared_by_setting: dict[int, _Shared] = {}
    for row in rows:
        run = cast(Row, _RunRow._make(row))
        if run.setting_id not in shared_by_setting:
            shared_by_setting[run.setting_id] = _shared_by_runs(connection, run)
        shared = shared_by_setting[run.setting_id]
        message = Run(**{name: run[place] for name, place in _OWN_FIELDS})
        message.MergeFrom(shared.message)
        message.verdict = _verdict(run, shared.settings, shared.world)
        messages.append(message)
    return messages


def _verdict(run: Row, settings: Choices, world: Description) -> str:
    if world["kind"] == "log" and run.status == SUCCEEDED:
        return log_run_verdict(run, settings, world)
    if world["kind"] == "simulator" and run.status == SUCCEEDED:
        return played_verdict(run)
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
        status=leases.status_of(row),
        labels=experiments.labels_of(connection, row.id),
        world=row.world_id,
        progress=min(1, (row.succeeded_count + row.failed_count + row.live_runs) / row.run_count),
        steps=row.steps + row.live_steps,
        create_time=timestamp(row.created),
        end_time=timestamp(row.ended),
    )
