"""A Q-table in chunks, each of which fits in a stock gRPC client's 4 MiB."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np
from google.protobuf.message import Message

from tabq_engine.mdp import Floats, Ints
from tabq_engine.turns import give_way
from tabq_proto.arrays import to_matrix
from tabq_proto.v1.policies_pb2 import QTable
from tabq_server.worlds.world import Labels

Chunk = TypeVar("Chunk", bound=Message)
_VALUE_BYTES = 2**20  # of Q-values in a chunk
_LABEL_BYTES = 2**19  # of each kind of label in a chunk
_MOST_BYTES_PER_CHARACTER = 4  # in UTF-8
_BYTES_AROUND_A_LABEL = 4  # its tag and length on the wire


def q_table_chunks(
    world_id: str,
    labels: Labels,
    q: Floats,
    policy: Ints,
    omit_cells: bool,
    counts: Floats | None = None,
) -> list[QTable]:
    """The first chunk has the first of everything, so a small table is one message."""
    rows_per_chunk = max(1, _VALUE_BYTES // (q.itemsize * q.shape[1]))
    chunks = []
    for first in range(0, max(len(q), 1), rows_per_chunk):
        give_way()
        rows = slice(first, first + rows_per_chunk)
        chunks.append(QTable(values=to_matrix(q[rows]), policy=policy[rows].tolist()))
        if counts is not None:
            chunks[-1].counts.CopyFrom(to_matrix(counts[rows]))
    chunks[0].world = world_id

    states = [] if omit_cells and labels.grid else labels.states
    for field, texts in (("actions", labels.actions), ("states", states), ("grid", labels.grid)):
        first_texts, *later_texts = _split(texts)
        getattr(chunks[0], field).extend(first_texts)
        for more in later_texts:
            give_way()
            chunks.append(QTable())
            getattr(chunks[-1], field).extend(more)
    return chunks


def merged(chunks: Sequence[Chunk]) -> Chunk:
    """The whole message that was streamed as these chunks. The first is changed into it."""
    whole, *rest = chunks
    for chunk in rest:
        give_way()
        whole.MergeFrom(chunk)
    return whole


def _split(texts: list[str]) -> Iterator[list[str]]:
    """The texts in order, in one or more lists of about _LABEL_BYTES at most."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    sizes = lengths * _MOST_BYTES_PER_CHARACTER + _BYTES_AROUND_A_LABEL
    chunk_of_text = np.cumsum(sizes) // _LABEL_BYTES
    starts = np.flatnonzero(np.diff(chunk_of_text)) + 1
    for first, end in pairwise([0, *starts.tolist(), len(texts)]):
        yield texts[first:end]
