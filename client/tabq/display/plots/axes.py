"""What all plots share: their Axes, and the wording of their labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tabq.results.summaries import Summary
from tabq_proto.extras import needs_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH_INCHES = 6.4


def given_or_new(ax: Axes | None, height_inches: float = 4) -> Axes:
    """The caller's Axes, or else those of a new figure."""
    try:
        from matplotlib import pyplot
    except ImportError:
        raise needs_extra("Plotting", "plot") from None
    if ax is not None:
        return ax
    return pyplot.figure(figsize=(_WIDTH_INCHES, height_inches), layout="constrained").add_subplot()


def with_caveats(label: str, summary: Summary) -> str:
    """An axis label that says where the scores aren't exact."""
    caveats = [caveat for caveat in ("estimated", "sampled") if getattr(summary, caveat)]
    return f"{label} ({', '.join(caveats)})" if caveats else label


def setting_title(name: str) -> str:
    """A setting's name in words, such as "Learning rate"."""
    return name.replace("_", " ").capitalize()
