"""The colours and symbols of plots and pages. The colour-blind can tell the colours apart."""

from collections.abc import Sequence

import numpy as np

INK, WHITE = "#1b2430", "#ffffff"
HIGHLIGHT = "#d55e00"

# For lines, in order: Okabe and Ito's palette, with grey in place of their yellow.
SERIES = ["#0072b2", HIGHLIGHT, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c"]

# The same lines on a dark background.
SERIES_ON_DARK = [
    "#3d9be0",
    "#f07c22",
    "#1fbf91",
    "#e08cba",
    "#f0c030",
    "#a5dcfa",
    WHITE,
    "#8c8c8c",
]

# For values, from low to high: evenly spaced stops of viridis.
SCALE = [
    "#440154",
    "#472d7b",
    "#3b528b",
    "#2c728e",
    "#21918c",
    "#28ae80",
    "#5ec962",
    "#addc30",
    "#fde725",
]

# For a grid's cells, by the symbols of World.grid.
TERRAIN = {
    ".": {"name": "Open", "color": "#e4e9f0"},
    "#": {"name": "Wall", "color": "#8f99a8"},
    "S": {"name": "Start", "color": "#56b4e9"},
    "G": {"name": "Goal", "color": "#ffc247"},
    "H": {"name": "Pit", "color": INK},
    "C": {"name": "Cliff", "color": "#6b4636"},
}

ARROWS = {"UP": "↑", "DOWN": "↓", "RIGHT": "→", "LEFT": "←"}

_BRIGHTNESS_OF_RGB = 0.3, 0.59, 0.11
_SHADES = 256


def ink_on(shade: Sequence[float] | np.ndarray) -> str:
    """Dark or white, whichever can be read on an RGB or RGBA colour with channels from 0 to 1."""
    return INK if np.dot(shade[:3], _BRIGHTNESS_OF_RGB) > 0.49 else WHITE


def rgb_of(color: str) -> list[int]:
    """The three bytes of a colour such as "#1b2430"."""
    return list(bytes.fromhex(color.removeprefix("#")))


def for_pages() -> dict[str, object]:
    """All of the above. A colour that may be written on comes with its ink."""
    stops, places = np.array(list(map(rgb_of, SCALE))), np.linspace(0, len(SCALE) - 1, _SHADES)
    channels = [np.interp(places, range(len(SCALE)), channel) for channel in stops.T]
    shades = [f"#{rgb.tobytes().hex()}" for rgb in np.column_stack(channels).round().astype("u1")]
    return {
        "ink": INK,
        "highlight": HIGHLIGHT,
        "series": SERIES,
        "series_on_dark": SERIES_ON_DARK,
        "shades": list(map(_with_ink, shades)),
        "terrain": {symbol: one | _with_ink(one["color"]) for symbol, one in TERRAIN.items()},
        "arrows": ARROWS,
        "scale": SCALE,
    }


def _with_ink(color: str) -> dict[str, str]:
    return {"color": color, "ink": ink_on(np.divide(rgb_of(color), 255))}
