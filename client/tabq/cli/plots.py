"""The commands that draw figures."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tabq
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
@output_option
def policy(client: tabq.Client, run: str, episode: int | None, output: str) -> Output:
    """Draw a run's values, policy and greedy path."""
    table = client.get_q_table(run, episode)
    return _saved(tabq.plot_policy(table, client.evaluate(run, episode).path), output)


@client_command()
@click.argument("experiment")
@click.option("--greedy", is_flag=True, help="The greedy policy's score, not the training reward.")
@click.option("--smooth", default=1, metavar="N", help="Average every N points into one.")
@click.option("--ymin", type=float, help="Where the reward axis starts.")
@output_option
def curves(
    client: tabq.Client, experiment: str, ymin: float | None, output: str, **options: Any
) -> Output:
    """Draw learning curves, with 95% intervals."""
    ax = tabq.plot_curves(client.get_summary(experiment), **options)
    if ymin is not None:
        highest = ax.dataLim.ymax
        if not float("-inf") < ymin < highest:
            raise click.BadParameter(f"it must be below {highest:g}", param_hint="--ymin")
        ax.set_ylim(ymin, highest + (highest - ymin) / 20)
    return _saved(ax, output)


@client_command()
@click.argument("experiment")
@click.option("--x", metavar="SETTING", help="The setting that runs across.")
@click.option("--y", metavar="SETTING", help="The setting that runs down.")
@output_option
def sweep(client: tabq.Client, experiment: str, output: str, **axes: Any) -> Output:
    """Draw the mean total reward by two swept settings."""
    return _saved(tabq.plot_sweep(client.get_summary(experiment, curves=0), **axes), output)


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
