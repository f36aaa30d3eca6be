"""A policy over two or three dimensions, as a chart with a colour for each action."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from tabq.display import text
from tabq.display.plots.axes import given_or_new
from tabq.labels import label
from tabq.results.q_tables import QTable
from tabq_engine.errors import InvalidInput
from tabq_proto import palette
from tabq_proto.charts import NO_STATE, Dimension, Space, labelled_space

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.collections import QuadMesh
    from matplotlib.colors import Colormap

    from tabq_engine.mdp import Floats

_MOST_PANELS, _PANELS_IN_A_ROW = 6, 3
_MOST_TICKS = 20
_MOST_TILES = 4_000_000
_MOST_IN_A_LEGEND = 6  # actions; any more are taken to be in order, and get a scale
_UNDECIDED = palette.TERRAIN["."]["color"]


def space_to_draw(table: QTable, names: Sequence[str] | None) -> Space | None:
    """With the dimension that runs up first, then the one across. None unless it has 2 or 3."""
    labels, axes = list(map(label, table.states)), table.observer.axes if table.observer else ()
    space = labelled_space(labels, np.asarray(table.policy), table.picture, axes)
    if space is None or len(space.dimensions) > 3 or space.tile_count > _MOST_TILES:
        return None
    dimensions, count = space.dimensions, len(space.dimensions)
    if names is not None:
        if isinstance(names, str) or len(names) != count:
            raise InvalidInput(
                f"names must be a list with a name for each of the {count} dimensions"
            )
        dimensions = [one._replace(name=name) for one, name in zip(dimensions, names, strict=True)]
    order = space.drawing_order()
    return Space([dimensions[index] for index in order], space.rows, space.places[:, order])


def draw_chart(table: QTable, space: Space, path: Sequence[int], ax: Axes | None) -> Axes:
    """A third dimension gets a panel for each value, or for some evenly spaced ones."""
    up, across, *rest = space.dimensions
    actions = space.tiles(table.values, np.asarray(table.policy))
    tiles = np.where(actions == NO_STATE, np.nan, actions)
    on_path = np.zeros(tiles.shape, np.bool_)
    on_path[tuple(space.places[np.isin(space.rows, path)].T)] = True
    tiles, on_path = np.atleast_3d(tiles), np.atleast_3d(on_path)

    count = min(tiles.shape[2], _MOST_PANELS)
    layers = np.linspace(0, tiles.shape[2] - 1, count).round().astype(int)
    ax = given_or_new(ax, height_inches=4 if count <= _PANELS_IN_A_ROW else 5.2)
    panels = _panels(ax, count) if rest else [ax]
    colors = _colors(len(table.actions))
    for panel, layer in zip(panels, layers, strict=True):
        mesh = _draw_tiles(panel, tiles[..., layer], across, up, colors)
        rows, columns = np.nonzero(on_path[..., layer])
        panel.plot(across.middles[columns], up.middles[rows], "o", ms=4, mfc="white", mec="black")
        if rest:
            _title_panel(panel, table, rest[0], layer)
    for index, panel in enumerate(panels):
        if index % _columns(count):
            panel.set_ylabel("")
            panel.tick_params(labelleft=False)
        if index + _columns(count) < count:
            panel.set_xlabel("")
    _draw_key(ax, table, mesh, has_undecided=bool((tiles[..., layers] < 0).any()))
    return ax


def _columns(panel_count: int) -> int:
    return ceil(panel_count / ceil(panel_count / _PANELS_IN_A_ROW))


def _panels(ax: Axes, count: int) -> list[Axes]:
    """Insets, so that they fit wherever the caller's Axes are."""
    ax.set_axis_off()
    columns = _columns(count)
    rows = ceil(count / columns)
    gap_across, gap_down = 0.04, 0.14
    width, height = (1 + gap_across) / columns, (1 + gap_down) / rows
    corners = (divmod(index, columns) for index in range(count))
    return [
        ax.inset_axes(
            (column * width, (rows - 1 - row) * height, width - gap_across, height - gap_down)
        )
        for row, column in corners
    ]


def _colors(action_count: int) -> Colormap:
    from matplotlib.colors import LinearSegmentedColormap, ListedColormap

    colors: Colormap = ListedColormap(palette.SERIES[:action_count])
    if action_count > _MOST_IN_A_LEGEND:
        colors = LinearSegmentedColormap.from_list("tabq", palette.SCALE, action_count)
    return colors.with_extremes(under=_UNDECIDED)


def _draw_tiles(
    ax: Axes, tiles: Floats, across: Dimension, up: Dimension, colors: Colormap
) -> QuadMesh:
    limits = {"vmin": -0.5, "vmax": colors.N - 0.5}
    mesh = ax.pcolormesh(across.edges, up.edges, tiles, cmap=colors, **limits)  # type: ignore[arg-type]
    if max(tiles.shape) <= 30:
        mesh.set(edgecolor="white", linewidth=0.4)
    else:
        mesh.set_rasterized(True)
    _label_axis(ax.xaxis, across)
    _label_axis(ax.yaxis, up)
    ax.spines[:].set_visible(False)
    return mesh


def _label_axis(axis: Axis, dimension: Dimension) -> None:
    axis.set_label_text(dimension.name, parse_math=False, usetex=False)
    if not dimension.is_real:
        every = ceil(len(dimension.ticks) / (_MOST_TICKS if axis.axis_name == "y" else 10))  # type: ignore[attr-defined]
        ticks = dimension.middles[::every], dimension.ticks[::every]
        axis.set_ticks(*ticks, parse_math=False, usetex=False)  # users' text stays text
        axis.set_tick_params(length=0, labelsize="small")


def _title_panel(panel: Axes, table: QTable, dimension: Dimension, layer: int) -> None:
    titles = table.picture.panels
    title = titles[layer] if titles else f"{dimension.name}: {dimension.ticks[layer]}"
    panel.set_title(title, fontsize="medium", parse_math=False, usetex=False)


def _draw_key(ax: Axes, table: QTable, mesh: QuadMesh, has_undecided: bool) -> None:
    from matplotlib.patches import Patch

    names = [text.shown(action) for action in table.picture.actions or table.actions]
    if len(names) > _MOST_IN_A_LEGEND:
        title = "Action (grey where all are equal)" if has_undecided else "Action"
        bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.035, 1)), label=title)
        places = range(0, len(names), ceil(len(names) / _MOST_TICKS))
        bar.set_ticks(places, labels=[names[place] for place in places], parse_math=False)
        return
    keys = [Patch(color=color) for color in palette.SERIES[: len(names)]]
    if has_undecided:
        keys, names = [*keys, Patch(color=_UNDECIDED)], [*names, "All equal"]
    legend = ax.legend(
        keys, names, title="Action", loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for name in legend.get_texts():
        name.set(parse_math=False, usetex=False)
