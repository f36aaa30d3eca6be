"""The commands that draw figures."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tabq
from tabq.cli.experiments import experiments_argument, rank_by_option
from tabq.cli.options import client_command
from tabq.cli.output import Output
from tabq.cli.runs import episode_option

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _figure_file(_: object, __: object, name: str) -> str:
    if Path(name).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter(f"{name} must end in .png, .svg or .pdf")
    return name


output_option = click.option(
    "--output", "-o", required=True, metavar="FILE", callback=_figure_file, help="PNG, SVG or PDF."
)


@client_command()
@click.argument("run")
@episode_option
@click.option("--name", "names", multiple=True, help="A chart's dimension; give one for each.")
@output_option
def policy(
    client: tabq.Client, run: str, episode: int | None, names: tuple[str, ...], output: str
) -> Output:
    """Draw a run's values, policy and greedy path."""
    table = client.get_q_table(run, episode)
    is_played = client.get_world(table.world).kind == "simulator"  # where there is no one path
    path = None if is_played else client.evaluate(run, episode).path
    return _saved(tabq.plot_policy(table, path, names=names or None), output)


@client_command()
@experiments_argument
@rank_by_option
@click.option("--measure", default="reward", help="reward, steps, score, gap or regret.")
@click.option("--greedy", is_flag=True, help="Short for --measure score.")
@click.option("--over", default="episodes", help="episodes or steps.")
@click.option("--row", "rows", type=int, multiple=True, help="A row to draw; may be repeated.")
@click.option("--smooth", default=1, metavar="N", help="Average every N points into one.")
@click.option("--ymin", type=float, help="Where the vertical axis starts.")
@output_option
def curves(
    client: tabq.Client,
    experiments: tuple[str, ...],
    rank_by: str,
    over: str,
    rows: tuple[int, ...],
    ymin: float | None,
    output: str,
    **options: Any,
) -> Output:
    """Draw learning curves, with 95% intervals."""
    wants_regret = options["measure"] == "regret"
    summary = client.get_summary(
        experiments, rank_by=rank_by, curves=rows or None, over=over, regret=wants_regret
    )
    ax = tabq.plot_curves(summary, **options)
    if ymin is not None:
        highest = ax.dataLim.ymax
        if not float("-inf") < ymin < highest:
            raise click.BadParameter(f"it must be below {highest:g}", param_hint="--ymin")
        ax.set_ylim(ymin, highest + (highest - ymin) / 20)
    return _saved(ax, output)


@client_command()
@experiments_argument
@rank_by_option
@click.option("--x", metavar="SETTING", help="The setting that runs across.")
@click.option("--y", metavar="SETTING", help="The setting that runs down.")
@output_option
def sweep(
    client: tabq.Client, experiments: tuple[str, ...], rank_by: str, output: str, **axes: Any
) -> Output:
    """Draw the mean result by two swept settings."""
    summary = client.get_summary(experiments, rank_by=rank_by, curves=0)
    return _saved(tabq.plot_sweep(summary, **axes), output)


def _saved(ax: Axes, output: str) -> Output:
    # Here and not above, so that `tabq --help` waits for neither matplotlib nor NumPy.
    from matplotlib import pyplot

    from tabq.results.exports import writing

    # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
    with writing(output), pyplot.rc_context({"pdf.fonttype": 42}):
        pyplot.sca(ax)
        pyplot.savefig(output, dpi=300, bbox_inches="tight")
    pyplot.close()
    return {"output": output}, lambda: f"Saved {output}."


COMMANDS = (click.Group("plot", [policy, curves, sweep], help="Draw a figure as PNG, SVG or PDF."),)
