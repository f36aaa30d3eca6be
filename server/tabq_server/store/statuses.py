"""An experiment's status as users see it, with no word of chores or leases."""

import time

import sqlalchemy as sa

from tabq_server.store.schema import CANCELLED, CANCELLING, QUEUEING, RUNNING, Row, experiments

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
