"""Learning curves: one run's, or each setting's mean with its interval."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from tabq.display import text
from tabq.display.plots.axes import given_or_new, setting_title, with_caveats
from tabq.results.runs import Curve
from tabq.results.summaries import Band, Summary, SummaryRow
from tabq_engine.errors import InvalidInput, NotPossible
from tabq_engine.smoothing import smoothed
from tabq_engine.wording import quoted
from tabq_proto.palette import SERIES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = "-", "--", "-.", ":"  # they tell lines apart once the colours have run out


class _Measure(NamedTuple):
    label: str
    need: str  # what it takes to have such a curve


_AN_EPISODE = "a run must end an episode and succeed"
_MEASURES = {
    "reward": _Measure("Reward of an episode while training", _AN_EPISODE),
    "steps": _Measure("Steps in an episode while training", _AN_EPISODE),
    "score": _Measure("Total reward of the greedy policy", "train with snapshot_every"),
    "gap": _Measure("Gap of the greedy policy", "train with snapshot_every, on a model"),
    "regret": _Measure("Cumulative regret", "ask for regret, and train without exploring_starts"),
}


def plot_curves(
    summary_or_curve: Summary | Curve,
    ax: Axes | None = None,
    *,
    measure: str = "reward",
    greedy: bool = False,
    smooth: int = 1,
) -> Axes:
    """Draw a run's learning curve, or each setting's mean with its 95% interval.

    A mean is drawn faint where fewer than half of its runs were still training.

    Args:
        summary_or_curve: From `client.get_summary`, which also chooses the rows and whether they
            run over episodes or steps; or from `client.get_curve`.
        ax: The matplotlib Axes to draw on and return; by default, a new figure's.
        measure: "reward" or "steps" for an episode's while training. For a summary, also "score"
            or "gap" for the greedy policy's at each snapshot, and "regret".
        greedy: Short for `measure="score"`.
        smooth: Average this many neighbouring points into one, the ends of their intervals too.
    """
    if not isinstance(summary_or_curve, Summary | Curve):
        raise InvalidInput(
            "plot_curves draws client.get_summary(experiment) or client.get_curve(run), "
            f"not the {type(summary_or_curve).__name__} itself"
        )
    measure = "score" if greedy else measure
    if measure not in _MEASURES:
        raise InvalidInput(f"measure must be one of {', '.join(_MEASURES)}, not {quoted(measure)}")
    if smooth < 1:
        raise InvalidInput(f"smooth must be at least 1, not {smooth}")
    if isinstance(summary_or_curve, Summary):
        ax = _draw_bands(summary_or_curve, ax, measure, smooth)
    else:
        ax = _draw_curve(summary_or_curve, ax, measure, smooth)
    ax.locator_params(axis="x", integer=True)
    ax.set_xlim(left=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.3)
    return ax


def _draw_curve(curve: Curve, ax: Axes | None, measure: str, smooth: int) -> Axes:
    if measure not in ("reward", "steps"):
        raise InvalidInput("a run's curve has only reward and steps; plot its experiment's summary")
    ax = given_or_new(ax)
    values = curve.rewards if measure == "reward" else curve.steps
    ax.plot(smoothed(curve.episodes, smooth), smoothed(values, smooth), color=SERIES[0], lw=1)
    xlabel = _axis_label("episodes", curve.point_size * smooth)
    ax.set(xlabel=xlabel, ylabel=_MEASURES[measure].label)
    return ax


def _draw_bands(summary: Summary, ax: Axes | None, measure: str, smooth: int) -> Axes:
    places, drawn = [], []
    for place, row in enumerate(summary.rows, 1):
        if band := getattr(row, f"{measure}_curve"):
            places.append(place)
            drawn.append((_in_brief(row, summary), band))
    if not drawn:
        raise NotPossible(f"there are no curves to plot; {_MEASURES[measure].need}")

    ax = given_or_new(ax)
    for index, (name, band) in enumerate(drawn):
        _draw_band(ax, band, name, index, smooth, opacity=0.2 if len(drawn) < 4 else 0.08)
    if len(summary.rows) > 1:
        share = f"{len(drawn)} of {len(summary.rows):,}"
        title = f"The best {share}" if places[-1] == len(drawn) else share
        shown = title if len(drawn) < len(summary.rows) else None
        ax.legend(title=shown, fontsize="small", title_fontsize="small", edgecolor="none")

    sizes = {band.point_size for _, band in drawn}
    over = drawn[0][1].over
    if measure in ("reward", "steps"):
        xlabel = _axis_label(over, max(sizes) * smooth, is_most=len(sizes) > 1)
    else:
        xlabel = _axis_label(over, smooth, unit="points")
    ax.set(xlabel=xlabel, ylabel=with_caveats(_MEASURES[measure].label, summary))
    return ax


def _draw_band(ax: Axes, band: Band, name: str, index: int, smooth: int, opacity: float) -> None:
    lap, color_index = divmod(index, len(SERIES))
    color, dashes = SERIES[color_index], _DASHES[lap % len(_DASHES)]
    lines = getattr(band, band.over), band.mean, band.low, band.high, band.run_counts
    x, mean, low, high, run_counts = (smoothed(line, smooth) for line in lines)
    firm = max(1, int((run_counts >= band.run_count / 2).sum()))  # the first so many points
    ax.fill_between(x[:firm], low[:firm], high[:firm], color=color, alpha=opacity, lw=0)
    ax.plot(x[:firm], mean[:firm], dashes, color=color, lw=1.3, label=name)
    if firm < len(x):
        ax.plot(x[firm - 1 :], mean[firm - 1 :], dashes, color=color, lw=0.8, alpha=0.35)


def _axis_label(over: str, point_size: int, is_most: bool = False, unit: str = "") -> str:
    """Such as "Episode", or "Episode (means of 4 episodes)"."""
    title = over.removesuffix("s").capitalize()
    if point_size == 1:
        return title
    return f"{title} (means of {'up to ' if is_most else ''}{point_size:,} {unit or over})"


def _in_brief(row: SummaryRow, summary: Summary) -> str:
    """Such as "sarsa, learning rate 0.1"."""
    phrases = [
        value if name == "algorithm" else f"{setting_title(name).lower()} {text.shown(value)}"
        for name, value in row.settings.items()
        if name in summary.swept
    ]
    return ", ".join(phrases) or f"experiment {row.experiment}"
