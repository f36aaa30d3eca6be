"""Experiments that a user's own workers train. A lease's token stands where an owner would."""

import time

import sqlalchemy as sa

from tabq_server.store.schema import CANCELLED, CANCELLING, QUEUEING, RUNNING, Row, experiments

LEASE_SECONDS = 10.0
INTERRUPTED = "interrupted"  # shown in place of RUNNING once a lease has run out
_SHOWN_AS = {QUEUEING: RUNNING, CANCELLING: CANCELLED}


def is_under_way(experiment: Row) -> bool:
    return experiment.status in (QUEUEING, RUNNING)


def status_of(experiment: Row) -> str:
    """As users see it."""
    has_run_out = experiment.lease_end is not None and experiment.lease_end < time.time()
    if experiment.status == RUNNING and has_run_out:
        return INTERRUPTED
    return _SHOWN_AS.get(experiment.status) or str(experiment.status)


def has_status(status: str) -> sa.ColumnElement[bool]:
    """The same rule, as a condition on experiments."""
    has_run_out = (experiments.c.status == RUNNING) & (experiments.c.lease_end < time.time())
    shown = sa.case(_SHOWN_AS, value=experiments.c.status, else_=experiments.c.status)
    return sa.case((has_run_out, INTERRUPTED), else_=shown) == status


def renew(
    connection: sa.Connection, experiment_id: int, sequence: int, release: bool = False
) -> None:
    """`sequence` is that of the latest report under the lease."""
    lease = {
        "lease_end": 0.0 if release else time.time() + LEASE_SECONDS,
        "lease_reports": sequence,
    }
    connection.execute(experiments.update().where(experiments.c.id == experiment_id), lease)
