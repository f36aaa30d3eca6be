"""Whether a checkpoint from someone else's worker is safe to read, and to hand to compiled code."""

from collections.abc import Iterator, Sequence

import numpy as np

from tabq_engine.learning.agent import UNDECIDED, row_width
from tabq_engine.learning.checkpoints import Checkpoint, NamedArrays, has_layout, unpack
from tabq_engine.learning.curves import POINT, episodes_per_point, point_count
from tabq_engine.learning.learners import LEARNERS
from tabq_engine.simulators.simulation import Simulation


def faults_in(
    simulation: Simulation, checkpoint: Checkpoint, snapshots: Sequence[bytes]
) -> Iterator[str]:
    """What is wrong with a run's checkpoint, and with the Q-tables of its new snapshots."""
    row_bytes = 8 * simulation.n_actions
    rows = len(checkpoint.q) // row_bytes
    try:
        if not has_layout(checkpoint):
            raise ValueError("it has no layout")
        saved = unpack(checkpoint)
        simulation.restore(saved)
        states = simulation.states
        fewest = 0 if simulation.lists_states else rows
        if len(states) != rows or len(states.names or states) != rows:
            yield "its Q-table hasn't one row for each state"
        if any(
            len(q) % row_bytes or not fewest <= len(q) // row_bytes <= rows
            for q in (checkpoint.q, *snapshots)
        ):
            yield "a Q-table has the wrong size"
        if len(checkpoint.curve) != POINT.itemsize * point_count(int(saved["run"]["episodes"][0])):
            yield "its curve doesn't fit its checkpoint"
        if not _stays_in_bounds(saved, rows, simulation, checkpoint.algorithm):
            yield "its checkpoint refers to a state or an action that doesn't exist"
    except (ValueError, LookupError, TypeError, MemoryError, SyntaxError, RecursionError):
        yield "its checkpoint can't be read"


def _stays_in_bounds(
    saved: NamedArrays, rows: int, simulation: Simulation, algorithm: str | None
) -> bool:
    run, size = saved["run"][0], rows * row_width(simulation.n_actions)
    memory = saved.get("memory", np.zeros(0))
    highest = {
        "state": rows - 1,
        "entered": rows - 1,
        "action": simulation.n_actions - 1,
        "place": size,
        "next_link": size,
        "first_link": size,
        "queued": size - 1,
    }
    indices_fit = all(
        memory[name].max(initial=0) <= max(most, 0)
        for name, most in highest.items()
        if name in (memory.dtype.names or ())
    )
    action_fits = run["action"] < row_width(simulation.n_actions) or run["action"] == UNDECIDED
    episode_fits = 0 <= run["steps"] - run["episode_start"] <= simulation.max_steps
    curve_fits = 1 << int(run["merges"]) == episodes_per_point(int(run["episodes"]))
    memory_fits = len(memory) <= size or LEARNERS[str(algorithm)].memory_length is not None
    sizes_fit = run["remembered"] <= len(memory) and len(saved.get("visits", ())) <= size
    return bool(
        indices_fit and action_fits and episode_fits and curve_fits and memory_fits and sizes_fit
    )
