"""A policy: as arrows on a map, as a chart, or as dots on a heat map of its Q-values."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tabq.display.plots import heat_maps
from tabq.display.plots.axes import given_or_new
from tabq.display.plots.charts import draw_chart, space_to_draw
from tabq.display.plots.heat_maps import POINTS_FOR_NUMBERS
from tabq.results.q_tables import QTable
from tabq_engine.errors import InvalidInput
from tabq_engine.mdp import Floats
from tabq_proto import palette
from tabq_proto.palette import ink_on

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HEADINGS = {"UP": (0, -1), "DOWN": (0, 1), "RIGHT": (1, 0), "LEFT": (-1, 0)}
_POINTS_FOR_MARKS = 5  # the side of the smallest cell in which an arrow can be made out


def plot_policy(
    q_table: QTable,
    path: Sequence[object] | None = None,
    ax: Axes | None = None,
    *,
    names: Sequence[str] | None = None,
) -> Axes:
    """Draw a policy in the way that suits its world.

    A grid or a lake gets its values and arrows on the map. States of two or three dimensions get
    a chart with a colour for each action. Any others get their Q-values, with the policy's marked.

    Args:
        q_table: From `client.get_q_table`, or a Solution's.
        path: States to trace, as in `client.evaluate(run).path`.
        ax: The matplotlib Axes to draw on and return; by default, a new figure's.
        names: For a chart, what each dimension is, as in ["Stock", "Days left"].
    """
    if isinstance(path, str | PathLike):
        raise InvalidInput("path is a list of states; to save a plot, use ax.figure.savefig(FILE)")
    path_indices = [] if path is None else [q_table.row_of(state) for state in path]
    if rows := q_table.grid or q_table.picture.lake[:]:
        return _on_grid(q_table, rows, path_indices, ax)
    if space := space_to_draw(q_table, names):
        return draw_chart(q_table, space, path_indices, ax)
    return _on_heat_map(q_table, path_indices, ax)


def _on_grid(table: QTable, rows: list[str], path: list[int], ax: Axes | None) -> Axes:
    symbols = np.array(rows).view("U1").reshape(len(rows), -1)  # a letter to a cell
    height, width = symbols.shape
    policy = np.asarray(table.policy).reshape(height, width)
    if not table.grid:  # a lake's endings have actions, which lead nowhere
        policy = np.where(np.isin(symbols, ["G", "H"]), -1, policy)
    has_action = policy >= 0
    values = np.where(has_action, table.values.max(axis=1).reshape(height, width), np.nan)

    ax = given_or_new(ax, height_inches=np.clip(0.8 + 5 * height / width, 2, 5.2))
    terrain = _terrain_colors(symbols)
    ax.imshow(terrain, interpolation="nearest")
    image = heat_maps.shade_tiles(ax, values, "Value", aspect="equal")
    ax.set(xlabel="Column", ylabel="Row")
    ax.locator_params(integer=True, min_n_ticks=1)

    points = min(heat_maps.tile_points(ax, values))
    if path:
        _draw_path(ax, path, width, points, loops=has_action.item(path[-1]))
    if points >= POINTS_FOR_NUMBERS:
        heat_maps.rule_tiles(ax, values)
    if walls := table.picture.thin_walls:
        _draw_thin_walls(ax, walls[:], points)
    if points >= _POINTS_FOR_MARKS:
        shades = np.where(has_action[..., None], image.to_rgba(values)[..., :3], terrain / 255)
        _write_in_cells(ax, symbols, values, shades, points)
        shades.reshape(-1, 3)[path] = 1  # arrows on the path stand on white
        length = 0.4 if points >= POINTS_FOR_NUMBERS else 0.65  # shorter, beside a number
        _draw_arrows(ax, table, policy, shades, length)
    return ax


def _terrain_colors(symbols: NDArray[np.str_]) -> NDArray[np.uint8]:
    """Each cell's colour as RGB bytes."""
    colors = np.full((*symbols.shape, 3), 255, np.uint8)
    for symbol, terrain in palette.TERRAIN.items():
        colors[symbols == symbol] = palette.rgb_of(terrain["color"])
    return colors


def _draw_thin_walls(ax: Axes, walls: list[str], points: float) -> None:
    """`walls` has a digit for each cell: 1 for a wall on its right, plus 2 for one below it."""
    digits, thickness = np.array([list(map(int, row)) for row in walls]), max(0.1 * points, 0.8)
    rows, columns = np.nonzero(digits & 1)
    ax.vlines(columns + 0.5, rows - 0.5, rows + 0.5, palette.INK, lw=thickness, label="walls")
    rows, columns = np.nonzero(digits & 2)
    ax.hlines(rows + 0.5, columns - 0.5, columns + 0.5, palette.INK, lw=thickness, label="walls")


def _draw_path(ax: Axes, path: list[int], grid_width: int, points: float, loops: bool) -> None:
    """A white ribbon with a dark edge, which shows on any colour, and a ring where it loops."""
    rows, columns = np.divmod(path, grid_width)
    ribbon = max(0.14 * points, 1.2)
    for color, thickness in (("black", ribbon + 0.8), ("white", ribbon)):
        ax.plot(columns, rows, color=color, lw=thickness, solid_capstyle="round")
    if loops:
        ring = max(0.7 * points, 8)
        ax.plot(columns[-1], rows[-1], "o", ms=ring, mfc="none", mec=palette.HIGHLIGHT, mew=2)


def _write_in_cells(
    ax: Axes, symbols: NDArray[np.str_], values: Floats, shades: Floats, points: float
) -> None:
    """A cell's value goes at its top left. Its letter goes below that, or alone in the middle."""
    for (row, column), symbol in np.ndenumerate(symbols):
        value, shade = values.item(row, column), shades[row, column]
        has_action = not np.isnan(value)
        # The cell's own colour behind the text keeps the path from running through it.
        behind = {"facecolor": shade, "lw": 0, "boxstyle": "round,pad=0.08"}
        write = partial(ax.text, color=ink_on(shade), va="center", bbox=behind, in_layout=False)
        if has_action and points >= POINTS_FOR_NUMBERS:
            number = heat_maps.short_number(value, 3)
            write(column - 0.43, row - 0.33, number, size=min(0.2 * points, 14))
        if symbol not in ".#":
            offset, share = (0.32, 0.22) if has_action else (0, 0.36)
            write(column - offset, row + offset, symbol, size=share * points, ha="center")


def _draw_arrows(
    ax: Axes, table: QTable, policy: NDArray[np.int32], shades: Floats, length: float
) -> None:
    """`length` is an arrow's, as a share of a cell's side."""
    has_action = policy >= 0
    rows, columns = np.nonzero(has_action)
    headings = np.array([_HEADINGS[action] for action in table.picture.actions or table.actions])
    across, down = length * headings[policy[has_action]].T
    ax.quiver(
        columns,
        rows,
        across,
        down,
        color=[ink_on(shade) for shade in shades[has_action]],
        edgecolor=shades[has_action],
        linewidth=0.4,
        pivot="middle",
        zorder=3,
        # These four make every size below a number of cells.
        angles="xy",
        units="xy",
        scale_units="xy",
        scale=1,
        width=length / 5.5,
        headwidth=3.6,
        headlength=3,
        headaxislength=3,
    )


def _on_heat_map(table: QTable, path: list[int], ax: Axes | None) -> Axes:
    states = np.flatnonzero(table.policy >= 0)  # those that have an action
    values = np.where(np.isneginf(table.values), np.nan, table.values)[states]
    ax = given_or_new(ax, height_inches=np.clip(1.4 + 0.4 * len(states), 2.4, 6))
    labels = [table.states[state] for state in states]
    heat_maps.draw_heat_map(ax, values, labels, table.actions, "Q")
    key = "a dot marks the policy's"
    if path:
        key += ", orange along the path"
    ax.set(xlabel=f"Action ({key})", ylabel="State")

    across, down = heat_maps.tile_points(ax, values)
    clear_of_number = 0.38 if heat_maps.has_room_for_numbers(ax, values) else 0
    diameter = np.clip(0.9 * min(across, down), 1.5, 6)
    ax.scatter(
        np.asarray(table.policy)[states] - clear_of_number,
        np.arange(len(states)),
        s=diameter**2,
        c=np.where(np.isin(states, path), palette.HIGHLIGHT, "white"),
        edgecolors="black",
        linewidths=0.5 if down > 2 else 0,
        rasterized=down < 1,
    )
    return ax
