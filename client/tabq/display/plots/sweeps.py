"""A sweep's results as a heat map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tabq.display.plots.axes import given_or_new, setting_title, with_caveats
from tabq.display.plots.heat_maps import draw_heat_map
from tabq.results.summaries import Summary, SummaryRow
from tabq_engine.errors import InvalidInput, NotPossible
from tabq_proto.dicts import Scalar

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_sweep(
    summary: Summary, ax: Axes | None = None, *, x: str | None = None, y: str | None = None
) -> Axes:
    """Draw the rows' means by two swept settings. A tile shows the best of any others.

    Args:
        summary: From `client.get_summary`.
        ax: The matplotlib Axes to draw on and return; by default, a new figure's.
        x: The setting that runs across; by default, the second that was swept.
        y: The setting that runs down; by default, the first.
    """
    swept = summary.swept
    if len(swept) < 2:
        raise NotPossible(
            f"a heat map needs two swept settings, and this experiment has {len(swept)}; "
            "plot its curves instead"
        )
    y = y or next(name for name in swept if name != x)
    x = x or next(name for name in swept if name != y)
    if x == y or not {x, y} <= set(swept):
        raise InvalidInput(f"x and y must be two of the swept settings: {', '.join(swept)}")
    if summary.rows[0].mean is None:
        raise NotPossible("no run has succeeded, so there is nothing to plot")

    down, across = _values_of(summary.rows, y), _values_of(summary.rows, x)
    means = np.full((len(down), len(across)), np.nan)
    for row in reversed(summary.rows):  # they are ranked, so a tile's best is written last
        means[down.index(row.settings.get(y)), across.index(row.settings.get(x))] = row.mean
    ax = given_or_new(ax)
    name = f"Mean {setting_title(summary.rank_by).lower()}"
    draw_heat_map(ax, means, down, across, with_caveats(name, summary))
    ax.set(xlabel=setting_title(x), ylabel=setting_title(y))
    return ax


def _values_of(rows: Sequence[SummaryRow], name: str) -> list[Scalar | None]:
    """Numbers in order, then tuples, then words, then None where the setting doesn't apply."""

    def place(value: Scalar | None) -> tuple[object, ...]:
        return value is None, isinstance(value, str), isinstance(value, tuple), value

    return sorted({row.settings.get(name) for row in rows}, key=place)
