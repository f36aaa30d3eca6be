"""Learning curves: one run's, or each setting's mean with its interval."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tabq.display import text
from tabq.display.plots.axes import given_or_new, setting_title, with_caveats
from tabq.results.runs import Curve
from tabq.results.summaries import Summary, SummaryRow
from tabq_engine.errors import InvalidInput, NotPossible
from tabq_engine.smoothing import smoothed
from tabq_proto.palette import SERIES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = "-", "--", "-.", ":"  # they tell lines apart once the colours have run out


def plot_curves(
    summary_or_curve: Summary | Curve,
    ax: Axes | None = None,
    *,
    greedy: bool = False,
    smooth: int = 1,
) -> Axes:
    """Draw a run's reward while training, or each setting's mean with its 95% interval.

    Args:
        summary_or_curve: From `client.get_summary` or `client.get_curve`.
        ax: The matplotlib Axes to draw on and return; by default, a new figure's.
        greedy: Draw the greedy policy's total reward at each snapshot instead.
        smooth: Average this many neighbouring points into one, the ends of their intervals too.
    """
    if smooth < 1:
        raise InvalidInput(f"smooth must be at least 1, not {smooth}")
    label = "Total reward of the greedy policy" if greedy else "Reward of an episode while training"
    if isinstance(summary_or_curve, Summary):
        ax = _draw_bands(summary_or_curve, ax, greedy, smooth)
        label = with_caveats(label, summary_or_curve)
    elif greedy:
        raise InvalidInput("a run's curve has no greedy scores; plot its experiment's summary")
    else:
        ax = _draw_curve(summary_or_curve, ax, smooth)
    ax.set(xlabel="Episode", ylabel=label)
    ax.locator_params(axis="x", integer=True)
    ax.set_xlim(left=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.3)
    return ax


def _draw_curve(curve: Curve, ax: Axes | None, smooth: int) -> Axes:
    ax = given_or_new(ax)
    episodes, rewards = smoothed(curve.episodes, smooth), smoothed(curve.rewards, smooth)
    ax.plot(episodes, rewards, color=SERIES[0], lw=1)
    return ax


def _draw_bands(summary: Summary, ax: Axes | None, greedy: bool, smooth: int) -> Axes:
    bands = [(row, row.score_curve if greedy else row.reward_curve) for row in summary.rows]
    drawn = [(row, band) for row, band in bands if band and len(band.episodes)]
    if not drawn:
        need = "train with snapshot_every" if greedy else "a run must end an episode and succeed"
        raise NotPossible(f"there are no curves to plot; {need}")

    ax = given_or_new(ax)
    opacity = 0.2 if len(drawn) < 4 else 0.08
    for place, (row, band) in enumerate(drawn):
        lap, color_index = divmod(place, len(SERIES))
        color, dashes = SERIES[color_index], _DASHES[lap % len(_DASHES)]
        lines = band.episodes, band.mean, band.low, band.high
        episodes, mean, low, high = (smoothed(line, smooth) for line in lines)
        ax.fill_between(episodes, low, high, color=color, alpha=opacity, lw=0)
        ax.plot(episodes, mean, dashes, color=color, lw=1.3, label=_in_brief(row, summary.swept))
    if summary.swept:
        title = f"The best {len(drawn)} of {len(bands):,}" if len(drawn) < len(bands) else None
        ax.legend(
            loc="best", title=title, fontsize="small", title_fontsize="small", edgecolor="none"
        )
    return ax


def _in_brief(row: SummaryRow, swept: list[str]) -> str:
    """Such as "sarsa, learning rate 0.1"."""
    return ", ".join(
        value if name == "algorithm" else f"{setting_title(name).lower()} {text.shown(value)}"
        for name, value in row.settings.items()
        if name in swept
    )
