"""tabq beside its peers, taking turns: python benchmarks/run.py [SECTION...]

tabq is measured through the client, with scoring and storing included. It needs Linux and cc.
"""

import sys

import learning
import storing
import waits
from harness import report
from planning import planning

from simulators import built_in_simulator, python_simulator

SECTIONS = (
    learning.q_learning,
    learning.long_runs,
    learning.large_worlds,
    learning.other_methods,
    learning.other_libraries,
    learning.two_cores,
    learning.learners,
    planning,
    python_simulator,
    built_in_simulator,
    storing.store,
    storing.best_run,
    storing.transfer,
    waits.first_commands,
    waits.later_commands,
    waits.growing_sweep,
    waits.default_settings,
    waits.reading,
    waits.logs,
)

if __name__ == "__main__":
    report("Work", "tabq", "Beside", "Theirs", "Ratio")
    report(*["---"] * 5)
    for section in SECTIONS:
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()
