"""A Q-table in parts that fit in a stock gRPC client's 4 MiB."""

from collections.abc import Iterator

import numpy as np

from tabq_engine.mdp import Floats, Ints
from tabq_proto.arrays import put_doubles
from tabq_proto.v1.policies_pb2 import Matrix, QTable
from tabq_server.worlds.world import Labels

_PART_BYTES = 2**20


def q_table_chunks(
    world_id: str, labels: Labels, q: Floats, policy: Ints, omit_cells: bool
) -> list[QTable]:
    parts, rows = [], max(1, _PART_BYTES // q[0].nbytes)
    for first in range(0, len(q), rows):
        part = QTable(
            values=Matrix(columns=q.shape[1]), policy=policy[first : first + rows].tolist()
        )
        put_doubles(part.values, "values", q[first : first + rows])
        parts.append(part)
    parts[0].world = world_id
    states = [] if omit_cells and labels.grid else labels.states
    for field, texts in (("actions", labels.actions), ("states", states), ("grid", labels.grid)):
        for place, chunk in enumerate(_chunks(texts)):
            if place:
                parts.append(QTable())
            getattr(parts[-1 if place else 0], field).extend(chunk)
    return parts


def _chunks(texts: list[str]) -> Iterator[list[str]]:
    sizes = np.cumsum(
        np.fromiter(map(len, texts), np.int64, len(texts)) * 4 + 4
    )  # at most, in UTF-8
    first = 0
    for last in [*(np.flatnonzero(np.diff(sizes // (_PART_BYTES // 2))) + 1).tolist(), len(texts)]:
        yield texts[first:last]
        first = last
