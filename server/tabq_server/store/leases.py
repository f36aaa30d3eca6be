"""Experiments that a user's own workers train. A lease's token stands where an owner would."""

import time

import sqlalchemy as sa

from tabq_server.store.schema import experiments

LEASE_SECONDS = 10.0


def renew(
    connection: sa.Connection, experiment_id: int, sequence: int, release: bool = False
) -> None:
    """`sequence` is that of the latest report under the lease."""
    lease = {
        "lease_end": 0.0 if release else time.time() + LEASE_SECONDS,
        "lease_reports": sequence,
    }
    connection.execute(experiments.update().where(experiments.c.id == experiment_id), lease)
