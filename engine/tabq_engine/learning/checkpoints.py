"""A run's whole state, in the form that is stored."""

import io
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from tabq_engine.learning import untagged
from tabq_engine.mdp import Floats

NamedArrays = Mapping[str, NDArray[Any]]


class Checkpoint(NamedTuple):
    """What a run goes on from. With `q` alone, it is a bare Q-table to start from."""

    q: bytes  # float64, as [states, actions]
    curve: bytes = b""  # of curves.POINT
    arrays: bytes = b""  # all the rest, by name: see `pack`
    algorithm: str | None = None  # whose memory is among the arrays
    seed: int | None = None  # whose generator is among them


class Position(NamedTuple):
    """How far a run has come."""

    episodes: int = 0  # those completed
    steps: int = 0
    episodes_begun: int = 0


def pack(arrays: NamedArrays) -> bytes:
    """The arrays as a .npy file of one record, whose header says what layout it has.

    They are read back by the names of the arrays and of their fields, so a learner can gain state
    and still go on from a checkpoint that lacks it.
    """
    layout = tuple((name, array.dtype, array.shape) for name, array in arrays.items())
    return b"".join([_header(layout), *(array.tobytes() for array in arrays.values())])


@lru_cache(64)
def _header(layout: tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]) -> bytes:
    description = npy.dtype_to_descr(np.dtype(list(layout)))
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": description, "fortran_order": False, "shape": ()})
    return header.getvalue()


def has_layout(checkpoint: Checkpoint) -> bool:
    """Version 0.1.0 stored no layout."""
    return checkpoint.arrays.startswith(npy.MAGIC_PREFIX)


def unpack(checkpoint: Checkpoint) -> dict[str, NDArray[Any]]:
    """The arrays that were packed; a bare Q-table may have none."""
    if not checkpoint.arrays:
        return {}
    if not has_layout(checkpoint):
        return untagged.unpack(checkpoint.arrays, checkpoint.algorithm)
    record = npy.read_array(io.BytesIO(checkpoint.arrays), allow_pickle=False)
    return {name: record[name] for name in record.dtype.names or ()}


def copy_fields(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Copy the fields that both have. The target's other fields stay as they are."""
    for name in set(source.dtype.names or ()) & set(target.dtype.names or ()):
        target[name] = source[name]


def position_of(checkpoint: Checkpoint | None) -> Position:
    arrays = unpack(checkpoint) if checkpoint else {}
    if "run" not in arrays:
        return Position()
    run = arrays["run"][0]
    episodes, steps = int(run["episodes"]), int(run["steps"])
    is_under_way = steps > int(run["episode_start"])
    return Position(episodes, steps, episodes + is_under_way)


def read_q_table(data: bytes, n_actions: int) -> Floats:
    return np.frombuffer(data).reshape(-1, n_actions)
