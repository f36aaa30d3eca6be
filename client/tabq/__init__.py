"""Train Q-tables on a model, a simulator or a log, score them honestly, and find the best later.

with tabq.connect() as client:
    print(client.train("tutorial", runs=20).best)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tabq.client import Client, connect
    from tabq.display.plots import plot_curves, plot_history, plot_policy, plot_sweep
    from tabq.results.actions import Action
    from tabq.results.contents import State, Transition
    from tabq.results.differences import Difference, Differences, compare_policies
    from tabq.results.evaluations import Evaluation, Iteration, Solution
    from tabq.results.experiments import Experiment
    from tabq.results.explanations import Explanation, Update
    from tabq.results.plans import Plan
    from tabq.results.q_tables import Policy, QTable
    from tabq.results.runs import Curve, Run, Runs, Snapshot
    from tabq.results.settings import Condition, Setting
    from tabq.results.showing import Chart, Episode
    from tabq.results.summaries import Band, Summary, SummaryRow
    from tabq.results.worlds import World
    from tabq.settings import Settings
    from tabq.sources import Arrays, Grid, Model, Simulator, Transitions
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
    "Action",
    "Arrays",
    "Band",
    "Chart",
    "Client",
    "Condition",
    "Curve",
    "Difference",
    "Differences",
    "Episode",
    "Error",
    "Evaluation",
    "Experiment",
    "Explanation",
    "Grid",
    "InvalidInput",
    "Iteration",
    "LimitExceeded",
    "Model",
    "NotFound",
    "NotPossible",
    "Plan",
    "Policy",
    "QTable",
    "Run",
    "Runs",
    "Setting",
    "Settings",
    "Simulator",
    "Snapshot",
    "Solution",
    "State",
    "Summary",
    "SummaryRow",
    "Transition",
    "Transitions",
    "Unauthenticated",
    "Unavailable",
    "Update",
    "World",
    "compare_policies",
    "connect",
    "plot_curves",
    "plot_history",
    "plot_policy",
    "plot_sweep",
]

# Where the names above are looked for, the quickest to import first.
_MODULES = (
    "tabq_engine.errors",
    "tabq.sources",
    "tabq.settings",
    "tabq.results.settings",
    "tabq.results.worlds",
    "tabq.results.contents",
    "tabq.results.actions",
    "tabq.results.plans",
    "tabq.results.showing",
    "tabq.results.runs",
    "tabq.results.experiments",
    "tabq.results.summaries",
    "tabq.results.q_tables",
    "tabq.results.differences",
    "tabq.results.evaluations",
    "tabq.results.explanations",
    "tabq.client",
    "tabq.display.plots",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Names load on first use, so that `tabq --help` waits for neither NumPy nor gRPC."""
        if name in __all__:
            for module in _MODULES:
                if found := getattr(import_module(module), name, None):
                    globals()[name] = found
                    return found
        raise AttributeError(f"module 'tabq' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
