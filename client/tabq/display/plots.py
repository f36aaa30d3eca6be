"""Figures for papers and notebooks. Each draws on `ax`, or on a new figure, and returns its Axes.

matplotlib is loaded by the first plot, since it is an extra and slow to import.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from math import ceil
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabq.display import text
from tabq.results.policies import QTable
from tabq.results.runs import Curve
from tabq.results.summaries import Summary, SummaryRow
from tabq_engine.errors import InvalidInput, NotPossible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

Floats = NDArray[np.float64]

# Okabe and Ito's colours, which the colour-blind can tell apart. Past eight lines, dashes differ.
_COLORS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c"
_DASHES = "-", "--", "-.", ":"
_TERRAIN = {"#": "#8f99a8", "G": "#ffc247", "H": "#1b2430", "C": "#6b4636"}
_HEADINGS = {"UP": (0, -1), "DOWN": (0, 1), "RIGHT": (1, 0), "LEFT": (-1, 0)}
_POINTS_FOR_MARKS, _POINTS_FOR_NUMBERS = 5, 24  # the smallest cells in which they can be read
_MOST_TICKS, _LONGEST_LABEL = 20, 24


def plot_policy(
    q_table: QTable, path: Sequence[object] | None = None, ax: Axes | None = None
) -> Axes:
    """A grid's values and arrows, or any other world's Q-values with the policy's marked.

    `path` is the states to trace, as in `client.evaluate(run).path`.
    """
    if isinstance(path, str | PathLike):
        raise InvalidInput("path is a list of states; to save a plot, use ax.figure.savefig(FILE)")
    route = [] if path is None else [q_table.row_of(state) for state in path]
    return (_policy_on_grid if q_table.grid else _policy_as_table)(q_table, route, ax)


def plot_curves(
    summary_or_curve: Summary | Curve,
    ax: Axes | None = None,
    *,
    greedy: bool = False,
    smooth: int = 1,
) -> Axes:
    """A run's reward while training, or each setting's mean with its 95% interval.

    `greedy` shows the greedy policy's total reward at each snapshot instead. `smooth` averages
    that many neighbouring points into one, the ends of their intervals too.
    """
    if smooth < 1:
        raise InvalidInput(f"smooth must be at least 1, not {smooth}")
    if isinstance(summary_or_curve, Curve):
        if greedy:
            raise InvalidInput("a run's curve has no greedy scores; plot its experiment's summary")
        ax = _axes(ax)
        line = _smoothed(smooth, summary_or_curve.episodes, summary_or_curve.rewards)
        ax.plot(*line, color=_COLORS[0], lw=1)
    else:
        ax = _bands(summary_or_curve, ax, greedy, smooth)
    ax.set_xlabel("Episode")
    name = "Total reward of the greedy policy" if greedy else "Reward of an episode while training"
    ax.set_ylabel(_marked(name, summary_or_curve))
    ax.locator_params(axis="x", integer=True)
    ax.set_xlim(left=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.3)
    return ax


def plot_sweep(
    summary: Summary, ax: Axes | None = None, *, x: str | None = None, y: str | None = None
) -> Axes:
    """The mean total reward by two swept settings. A tile shows the best of any others."""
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
    ax = _axes(ax)
    _heat_map(ax, means, down, across, _marked("Mean total reward", summary))
    ax.set(xlabel=_title(x), ylabel=_title(y))
    return ax


def _policy_on_grid(table: QTable, route: list[int], ax: Axes | None) -> Axes:
    symbols = np.array(table.grid).view("U1").reshape(len(table.grid), -1)
    height, width = symbols.shape
    policy = np.asarray(table.policy).reshape(height, width)
    values = np.where(policy >= 0, table.values.max(axis=1).reshape(height, width), np.nan)
    ax = _axes(ax, height=np.clip(0.8 + 5 * height / width, 2, 5.2))
    terrain = np.full((height, width, 3), 255, np.uint8)
    for symbol, color in _TERRAIN.items():
        terrain[symbols == symbol] = list(bytes.fromhex(color[1:]))
    ax.imshow(terrain, interpolation="nearest")
    image = _shaded(ax, values, "Value", aspect="equal")
    ax.set(xlabel="Column", ylabel="Row")
    ax.locator_params(integer=True, min_n_ticks=1)

    points = min(_cell_points(ax, values))
    if route:
        rows, columns = np.divmod(route, width)
        ribbon = max(0.14 * points, 1.2)
        for color, thickness in (("black", ribbon + 0.8), ("white", ribbon)):
            ax.plot(columns, rows, color=color, lw=thickness, solid_capstyle="round")
        if policy.flat[route[-1]] >= 0:  # it stops short of an ending, so it loops here
            ring = max(0.7 * points, 8)
            ax.plot(columns[-1], rows[-1], "o", ms=ring, mfc="none", mec=_COLORS[1], mew=2)
    if points >= _POINTS_FOR_NUMBERS:
        _rule_cells(ax, values)
    if points >= _POINTS_FOR_MARKS:
        shades = np.where((policy >= 0)[..., None], image.to_rgba(values)[..., :3], terrain / 255)
        _letter_cells(ax, symbols, values, shades, points)
        shades.reshape(-1, 3)[route] = 1  # arrows on the path stand on white
        _draw_arrows(ax, table, policy, shades, 0.4 if points >= _POINTS_FOR_NUMBERS else 0.65)
    return ax


def _letter_cells(
    ax: Axes, symbols: NDArray[np.str_], values: Floats, shades: Floats, points: float
) -> None:
    for (row, column), symbol in np.ndenumerate(symbols):
        value, shade = values.item(row, column), shades[row, column]
        acts = not np.isnan(value)
        # The cell's own colour behind the text keeps the path from running through it.
        behind = {"facecolor": shade, "lw": 0, "boxstyle": "round,pad=0.08"}
        write = partial(ax.text, color=_ink_on(shade), va="center", bbox=behind, in_layout=False)
        if acts and points >= _POINTS_FOR_NUMBERS:
            write(column - 0.43, row - 0.33, _number(value, 3), size=min(0.2 * points, 14))
        if symbol not in ".#":
            offset, share = (0.32, 0.22) if acts else (0, 0.36)
            write(column - offset, row + offset, symbol, size=share * points, ha="center")


def _draw_arrows(
    ax: Axes, table: QTable, policy: NDArray[np.int32], shades: Floats, length: float
) -> None:
    acts = policy >= 0
    rows, columns = np.nonzero(acts)
    moves = length * np.array([_HEADINGS[action] for action in table.actions])[policy[acts]]
    in_cells: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy"}
    head: dict[str, Any] = {"headwidth": 3.6, "headlength": 3, "headaxislength": 3}
    ax.quiver(
        *(columns, rows, *moves.T),
        color=[_ink_on(shade) for shade in shades[acts]],
        edgecolor=shades[acts],
        linewidth=0.4,
        width=length / 5.5,
        pivot="middle",
        zorder=3,
        **in_cells | head,
    )


def _policy_as_table(table: QTable, route: list[int], ax: Axes | None) -> Axes:
    acting = np.flatnonzero(table.policy >= 0)
    values = np.where(np.isneginf(table.values), np.nan, table.values)[acting]
    ax = _axes(ax, height=np.clip(1.4 + 0.4 * len(acting), 2.4, 6))
    _heat_map(ax, values, [table.states[state] for state in acting], table.actions, "Q")
    key = "a dot marks the policy's" + ", orange along the path" * bool(route)
    ax.set(xlabel=f"Action ({key})", ylabel="State")
    across, down = _cell_points(ax, values)
    beside = 0.38 if _has_numbers(ax, values) else 0
    ax.scatter(
        np.asarray(table.policy)[acting] - beside,
        np.arange(len(acting)),
        s=np.clip(0.9 * min(across, down), 1.5, 6) ** 2,
        c=np.where(np.isin(acting, route), _COLORS[1], "white"),
        edgecolors="black",
        linewidths=0.5 if down > 2 else 0,
        rasterized=down < 1,
    )
    return ax


def _bands(summary: Summary, ax: Axes | None, greedy: bool, smooth: int) -> Axes:
    bands = [(row, row.score_curve if greedy else row.reward_curve) for row in summary.rows]
    drawn = [(row, band) for row, band in bands if band and len(band.episodes)]
    if not drawn:
        need = "train with snapshot_every" if greedy else "a run must end an episode and succeed"
        raise NotPossible(f"there are no curves to plot; {need}")
    ax, opacity = _axes(ax), 0.2 if len(drawn) < 4 else 0.08
    for place, ((row, band), color) in enumerate(zip(drawn, cycle(_COLORS))):
        name = _in_brief(row, summary.swept)
        dashes = _DASHES[place // len(_COLORS) % len(_DASHES)]
        episodes, mean, low, high = _smoothed(smooth, band.episodes, band.mean, band.low, band.high)
        ax.fill_between(episodes, low, high, color=color, alpha=opacity, lw=0)
        ax.plot(episodes, mean, dashes, color=color, lw=1.3, label=name)
    if summary.swept:
        some = f"The best {len(drawn)} of {len(bands):,}" if len(drawn) < len(bands) else None
        ax.legend(
            loc="best",
            title=some,
            fontsize="small",
            title_fontsize="small",
            edgecolor="none",
        )
    return ax


def _smoothed(size: int, *lines: NDArray[Any]) -> list[Floats]:
    starts = np.arange(0, len(lines[0]), size)
    return [np.add.reduceat(line, starts) / np.diff(starts, append=len(line)) for line in lines]


def _values_of(rows: Sequence[SummaryRow], name: str) -> list[Any]:
    """Numbers in order, then words, then None for the rows to which the setting doesn't apply."""
    values = {row.settings.get(name) for row in rows}
    return sorted(values, key=lambda value: (value is None, isinstance(value, str), value))


def _heat_map(ax: Axes, values: Floats, down: list[Any], across: list[Any], name: str) -> None:
    image = _shaded(ax, values, name, aspect="auto")
    for axis, labels in ((ax.yaxis, down), (ax.xaxis, across)):
        places = range(0, len(labels), ceil(len(labels) / _MOST_TICKS))
        names = [_shortened(labels[place]) for place in places]
        is_crowded = axis is ax.xaxis and len(names) * max(map(len, names)) > 50
        axis.set_ticks(places, names, parse_math=False, usetex=False)
        if is_crowded:
            for label in axis.get_ticklabels():
                label.set(rotation=45, ha="right", rotation_mode="anchor")
    if _has_numbers(ax, values):
        _rule_cells(ax, values)
        shades = image.to_rgba(values)
        for row, column in np.argwhere(~np.isnan(values)):
            value, ink = _number(values[row, column], 4), _ink_on(shades[row, column])
            ax.text(column, row, value, color=ink, ha="center", va="center", in_layout=False)


def _shaded(ax: Axes, values: Floats, name: str, aspect: Any) -> AxesImage:
    image = ax.imshow(values, cmap="viridis", interpolation="nearest", aspect=aspect)
    # An inset keeps the bar as tall as the map, whatever the map's shape.
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.035, 1)), label=name)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return image


def _rule_cells(ax: Axes, values: Floats) -> None:
    height, width = values.shape
    ax.hlines(np.arange(1, height) - 0.5, -0.5, width - 0.5, "white", lw=0.8, zorder=1)
    ax.vlines(np.arange(1, width) - 0.5, -0.5, height - 0.5, "white", lw=0.8, zorder=1)


def _ink_on(shade: Any) -> str:
    return "black" if np.dot(shade[:3], (0.3, 0.59, 0.11)) > 0.49 else "white"


def _cell_points(ax: Axes, values: Floats) -> tuple[float, float]:
    """About how wide and how tall a cell will be."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    scale = 72 / ax.figure.dpi
    return scale * box.width / values.shape[1], scale * box.height / values.shape[0]


def _has_numbers(ax: Axes, values: Floats) -> bool:
    across, down = _cell_points(ax, values)
    return across >= 2 * _POINTS_FOR_NUMBERS and down >= _POINTS_FOR_NUMBERS / 2


def _axes(ax: Axes | None, height: float = 4) -> Axes:
    try:
        from matplotlib import pyplot
    except ImportError:
        raise NotPossible("Plots need an extra: pip install '.[plot]' in the clone") from None
    return ax or pyplot.figure(figsize=(6.4, height), layout="constrained").add_subplot()


def _marked(name: str, source: Summary | Curve) -> str:
    marks = [mark for mark in ("estimated", "sampled") if getattr(source, mark, False)]
    return f"{name} ({', '.join(marks)})" if marks else name


def _in_brief(row: SummaryRow, swept: list[str]) -> str:
    """Such as "sarsa, learning rate 0.1"."""
    return ", ".join(
        value if name == "algorithm" else f"{_title(name).lower()} {text.shown(value)}"
        for name, value in row.settings.items()
        if name in swept
    )


def _title(setting: str) -> str:
    return setting.replace("_", " ").capitalize()


def _number(value: float, digits: int) -> str:
    shown = f"{value:.0f}" if 10**digits <= abs(value) < 1e6 else f"{value + 0.0:.{digits}g}"
    return shown.replace("-", "−")


def _shortened(label: object) -> str:
    shown = text.shown(label)
    return shown if len(shown) <= _LONGEST_LABEL else f"{shown[: _LONGEST_LABEL - 1]}…"
