"""The colours of the plots and of the dashboard, which the colour-blind can tell apart."""

INK = "#1b2430"
HIGHLIGHT = "#d55e00"

# For lines, in order: Okabe and Ito's palette, with grey in place of their yellow.
SERIES = ["#0072b2", HIGHLIGHT, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c"]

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

PALETTE = {"ink": INK, "highlight": HIGHLIGHT, "series": SERIES, "scale": SCALE, "terrain": TERRAIN}
