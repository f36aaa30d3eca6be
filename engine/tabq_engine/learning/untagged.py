"""The checkpoints of version 0.1.0, which don't say what layout they have.

One is a run's record, the size of its visits in bytes, those visits, and the learner's memory.
"""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tabq_engine.environments.alias_table import AliasTable
from tabq_engine.environments.environment import Environment
from tabq_engine.learning.agent import SAVED_RUN
from tabq_engine.learning.planning import REMEMBERED_STEP

_RUN = np.dtype(
    [
        ("random", "u8"),
        ("steps", "i8"),
        ("episodes", "i8"),
        ("episode_start", "i8"),
        ("episode_reward", "f8"),
        ("derived", "V40"),
        ("state", "u4"),
        ("action", "u4"),
        ("remembered", "u4"),
        ("merges", "u2"),
        ("explored", "?"),
        ("derived_too", "V1"),
        ("saw_reward", "?"),
        ("padding", "V7"),
    ]
)
_TRACE = np.dtype([("state", "u4"), ("action", "u4"), ("trace", "f8")])
_DYNA = np.dtype([("state", "u4"), ("action", "u4"), ("outcome", "u4"), ("known", "u4")])
_MEMORIES: dict[str | None, np.dtype[Any]] = {
    "double_q": np.dtype([("values", "f8", 2)]),
    "q_lambda": _TRACE,
    "sarsa_lambda": _TRACE,
    "dyna_q": _DYNA,
}


def unpack(data: bytes, algorithm: str | None) -> dict[str, NDArray[Any]]:
    run = np.zeros(1, SAVED_RUN)
    for name in set(_RUN.names or ()) & set(SAVED_RUN.names or ()):
        run[name] = np.frombuffer(data, _RUN, count=1)[name]
    run["started_rows"] = np.iinfo(np.int32).max  # memory was filled in at the start
    visits_start = _RUN.itemsize + 8
    memory_start = visits_start + int.from_bytes(data[_RUN.itemsize : visits_start], "little")
    arrays = {"run": run, "visits": np.frombuffer(data[visits_start:memory_start], np.uint32)}
    if (memory := _MEMORIES.get(algorithm)) is not None:
        arrays["memory"] = np.frombuffer(data[memory_start:], memory)
        if memory == _TRACE and run["steps"] == run["episode_start"]:
            run["remembered"] = 0  # traces were dropped only at the next episode's first step
    return arrays


def upgraded_memory(memory: NDArray[Any], count: int, model: Environment) -> NDArray[Any]:
    """Dyna's memory held places in the model's alias table, where it now holds the steps."""
    if memory.dtype != _DYNA:
        return memory
    aliases = cast(AliasTable, model.arrays)  # that version had no other environment
    upgraded = np.zeros(len(memory), REMEMBERED_STEP)
    steps, tried = upgraded[:count], memory[:count]
    states, actions, terminal = tried["state"], tried["action"], len(aliases.row_start) - 1
    width = len(memory) // (terminal + 1)
    indices = states * width + actions

    # That table had slots for every state, where states now share them.
    shared = (aliases.row_start[:, None] + np.arange(width)).ravel()
    slots = np.diff(aliases.first_slot)[shared].astype(np.int64)
    slots_moved = aliases.first_slot[shared] - (np.cumsum(slots) - slots)
    places = memory["outcome"][indices] + 2 * slots_moved[indices]

    steps["state"], steps["action"] = states, actions
    steps["reward"] = aliases.outcomes["reward"][places]
    steps["entered"] = states + aliases.entered[places]
    steps["terminated"] = states + aliases.outcomes["offset"][places] == terminal
    upgraded["place"][indices] = np.arange(1, count + 1)
    return upgraded
