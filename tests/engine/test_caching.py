"""Where compiled code is kept, on machines that have no room for it or only short paths."""

import os
import subprocess
import sys
from pathlib import Path

import tabq_engine
from engine.driving import trained
from mdps import model_of, open_grid
from tabq_engine.environments import alias_table
from tabq_engine.learning.agent import Shape
from tabq_engine.learning.loop import Method, build_loop

READ_ONLY = """
import tempfile
import numpy as np
from tabq_engine.graph import Graph, breadth_first

def refuse(*_, **__):
    raise PermissionError("read-only")

tempfile.TemporaryFile = refuse  # which is how numba tries each folder that it might use
size = 100_000
edges = np.arange(size + 1, dtype=np.int32)
ring = Graph(edges, edges[1:] % size, np.ones(size, bool))
print(len(breadth_first(ring, np.arange(size) == 0)), breadth_first._dispatcher.stats.cache_path)
"""


def test_with_no_folder_to_write_to_it_compiles_in_memory(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", READ_ONLY], env=environment, text=True)
    assert printed.split() == ["100000", "None"]


def test_paths_leave_room_under_the_limit_of_windows():
    trained(model_of(open_grid(2, 2)), 10)
    method = Method(alias_table.DYNAMICS, "q_learning", "epsilon_greedy")
    loop = build_loop(method, Shape(4, 4, keeps_maxima=True, lists_states=False, logs=False))
    names = [path.name for path in Path(loop._dispatcher.stats.cache_path).glob("*.nbc")]
    package = Path(tabq_engine.__file__).parent
    longest_folder = max(len(str(path.relative_to(package.parent))) for path in package.glob("*/"))
    while_written = len(".tmp.0123456789abcdef")
    assert longest_folder + len("/__pycache__/") + max(map(len, names)) + while_written < 125
