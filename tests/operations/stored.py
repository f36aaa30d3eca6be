"""What a database holds, read behind the server's back."""

from collections import defaultdict
from contextlib import closing, contextmanager
from hashlib import sha256

import sqlalchemy as sa

import tabq
from tabq_server.store.opening import locate
from tabq_server.store.schema import checkpoints, experiments, runs, settings, snapshots

ENDLESS = {"steps": 10**14, "wait": False}
CHECKPOINTS = sa.select(checkpoints.c.run_id, checkpoints.c.steps).where(
    checkpoints.c.q.is_not(None)
)


@contextmanager
def writing(location):
    with closing(locate(str(location))) as database, database.write() as connection:
        yield connection


def select(location, query):
    with closing(locate(str(location))) as database, database.read() as connection:
        return connection.execute(query).all()


def fingerprints(location):
    """By experiment's name, setting and seed: a digest for each run that is stored under them."""
    results = [column for column in runs.c if not column.name.endswith("id")]
    parts = (
        sa.select(runs.c.id, *results),
        sa.select(snapshots).order_by(snapshots.c.run_id, snapshots.c.steps),
        sa.select(checkpoints.c.run_id, checkpoints.c.episodes, checkpoints.c.curve),
    )
    keys = sa.select(runs.c.id, experiments.c.name, settings.c.resolved, runs.c.seed)
    of_setting = runs.c.setting_id == settings.c.id
    digests, found = defaultdict(sha256), defaultdict(list)
    for part in parts:
        for run_id, *values in select(location, part):
            digests[run_id].update(repr(values).encode())
    for run_id, name, resolved, seed in select(
        location, keys.select_from(experiments.join(settings).join(runs, of_setting))
    ):
        found[name, str(resolved), seed].append(digests[run_id].hexdigest())
    return dict(found)


def undisturbed(requests, folder):
    """The fingerprints of some requests, trained on local threads with nothing going wrong."""
    with tabq.connect(database=folder / "undisturbed.db") as client:
        for queued in [client.train(**request, wait=False) for request in requests]:
            assert client.wait(queued, progress=False, fetch_runs=False).status == "succeeded"
    return fingerprints(folder / "undisturbed.db")
