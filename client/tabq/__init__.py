"""Train Q-tables on any finite world, score them exactly, and find the best later.

with tabq.connect() as client:
    print(client.train("tutorial", runs=20).best)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tabq.client import Client, connect
    from tabq.display.plots import plot_curves, plot_policy, plot_sweep
    from tabq.results.policies import Evaluation, Explanation, Policy, QTable, Solution, Update
    from tabq.results.runs import Curve, Experiment, Run, Runs, Snapshot, World
    from tabq.results.summaries import Band, Summary, SummaryRow
    from tabq.settings import Settings
    from tabq.sources import Arrays, Grid, Transitions
    from tabq_engine.errors import (
        Error,
        InvalidInput,
        LimitExceeded,
        NotFound,
        NotPossible,
        Unauthenticated,
        Unavailable,
    )

__all__ = [
    "Arrays",
    "Band",
    "Client",
    "Curve",
    "Error",
    "Evaluation",
    "Experiment",
    "Explanation",
    "Grid",
    "InvalidInput",
    "LimitExceeded",
    "NotFound",
    "NotPossible",
    "Policy",
    "QTable",
    "Run",
    "Runs",
    "Settings",
    "Snapshot",
    "Solution",
    "Summary",
    "SummaryRow",
    "Transitions",
    "Unauthenticated",
    "Unavailable",
    "Update",
    "World",
    "connect",
    "plot_curves",
    "plot_policy",
    "plot_sweep",
]

_MODULES = (
    "tabq_engine.errors",
    "tabq.sources",
    "tabq.settings",
    "tabq.results.runs",
    "tabq.results.summaries",
    "tabq.results.policies",
    "tabq.client",
    "tabq.display.plots",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Names load on first use, so that `tabq --help` waits for neither NumPy nor gRPC."""
        for module in _MODULES if name in __all__ else ():
            if found := getattr(import_module(module), name, None):
                return globals().setdefault(name, found)
        raise AttributeError(f"module 'tabq' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
