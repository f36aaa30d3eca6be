"""Arrays drawn as coloured tiles, with numbers on them where there is room."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Literal

import numpy as np

from tabq.display import text
from tabq_engine.mdp import Floats
from tabq_proto import palette

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.image import AxesImage

POINTS_FOR_NUMBERS = 24  # the side of the smallest tile in which a number can be read
_MOST_TICKS = 20
_LONGEST_LABEL = 24
_CHARACTERS_ACROSS = 50  # that fit under a plot without being slanted


def draw_heat_map(
    ax: Axes, values: Floats, down: Sequence[object], across: Sequence[object], name: str
) -> None:
    """Tiles whose rows are labelled by `down` and columns by `across`. NaN is left blank."""
    image = shade_tiles(ax, values, name, aspect="auto")
    _label_axis(ax.yaxis, down)
    names_across = _label_axis(ax.xaxis, across)
    if len(names_across) * max(map(len, names_across)) > _CHARACTERS_ACROSS:
        for tick_label in ax.xaxis.get_ticklabels():
            tick_label.set(rotation=45, ha="right", rotation_mode="anchor")
    if has_room_for_numbers(ax, values):
        rule_tiles(ax, values)
        shades = image.to_rgba(values)
        for row, column in np.argwhere(~np.isnan(values)):
            value, ink = short_number(values[row, column], 4), palette.ink_on(shades[row, column])
            ax.text(column, row, value, color=ink, ha="center", va="center", in_layout=False)


def shade_tiles(ax: Axes, values: Floats, name: str, aspect: Literal["auto", "equal"]) -> AxesImage:
    """Colour a tile for each value, beside a colour bar that is labelled `name`."""
    from matplotlib.colors import LinearSegmentedColormap

    scale = LinearSegmentedColormap.from_list("tabq", palette.SCALE)
    image = ax.imshow(values, cmap=scale, interpolation="nearest", aspect=aspect)
    # An inset keeps the bar as tall as the map, whatever the map's shape.
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.035, 1)), label=name)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return image


def rule_tiles(ax: Axes, values: Floats) -> None:
    """Draw white lines between the tiles."""
    height, width = values.shape
    ax.hlines(np.arange(1, height) - 0.5, -0.5, width - 0.5, "white", lw=0.8, zorder=1)
    ax.vlines(np.arange(1, width) - 0.5, -0.5, height - 0.5, "white", lw=0.8, zorder=1)


def tile_points(ax: Axes, values: Floats) -> tuple[float, float]:
    """About how wide and how tall a tile will be, in points."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    points_per_pixel = 72 / ax.figure.dpi
    height, width = values.shape
    return points_per_pixel * box.width / width, points_per_pixel * box.height / height


def has_room_for_numbers(ax: Axes, values: Floats) -> bool:
    """Whether a heat map's tiles are large enough to write their values in."""
    across, down = tile_points(ax, values)
    return across >= 2 * POINTS_FOR_NUMBERS and down >= POINTS_FOR_NUMBERS / 2


def short_number(value: float, digits: int) -> str:
    """A number to so many digits, with no exponent below a million."""
    shown = f"{value:.0f}" if 10**digits <= abs(value) < 1e6 else f"{value + 0.0:.{digits}g}"
    return shown.replace("-", "−")


def _label_axis(axis: Axis, labels: Sequence[object]) -> list[str]:
    """Name evenly spaced tiles, and return the names."""
    places = range(0, len(labels), ceil(len(labels) / _MOST_TICKS))
    names = [_shortened(text.shown(labels[place])) for place in places]
    axis.set_ticks(places, names, parse_math=False, usetex=False)  # users' text stays text
    return names


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"
