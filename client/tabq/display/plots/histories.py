"""How a textbook method came to its solution."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tabq.display.plots.axes import given_or_new
from tabq.results.evaluations import Solution
from tabq_engine.errors import InvalidInput
from tabq_engine.wording import quoted
from tabq_proto.palette import SERIES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TITLES = {
    "residual": "Largest change of a value",
    "changed_actions": "States whose action changed",
    "start_value": "Value of the start",
}
_MOST_MARKERS = 50


def plot_history(solution: Solution, ax: Axes | None = None, *, show: str = "residual") -> Axes:
    """Draw one measure of each iteration. To compare methods, draw them on the same Axes.

    Args:
        solution: From `client.solve` with a `method`.
        ax: The matplotlib Axes to draw on and return; by default, a new figure's.
        show: "residual", "changed_actions" or "start_value".
    """
    if not solution.history:
        raise InvalidInput('there is no history; solve with method="value_iteration", for example')
    if show not in _TITLES:
        raise InvalidInput(f"show must be one of {', '.join(_TITLES)}, not {quoted(show)}")
    ax = given_or_new(ax)
    heights = np.array([getattr(iteration, show) for iteration in solution.history])
    ax.plot(
        np.arange(1, len(heights) + 1),
        heights,
        color=SERIES[len(ax.lines) % len(SERIES)],
        marker="o" if len(heights) <= _MOST_MARKERS else "",
        markersize=3,
        lw=1.3,
        label=f"{solution.method.replace('_', ' ')}, discount {solution.discount:g}",
    )
    if show == "residual" and heights.any():
        ax.set_yscale("log", nonpositive="clip")
    ax.set(xlabel="Iteration", ylabel=_TITLES[show])
    ax.locator_params(axis="x", integer=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.3)
    ax.legend(fontsize="small", edgecolor="none")
    return ax
