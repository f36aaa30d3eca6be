"""The commands that start, follow and compare experiments."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

import tabq
from tabq.cli.options import Given, client_command, label_option
from tabq.cli.output import Output, paragraphs, preview
from tabq.display import text

if TYPE_CHECKING:
    from tabq.sources import WorldOptions

_LISTED = "id", "name", "status", "world", "run_count", "succeeded_count"
_NEEDS_A_SERVER = "With no server, it trains only while tabq wait or tabq serve is running."


@client_command(use="stores", trains=True)
@click.argument("world", required=False)
@click.option("--runs", default=1, help="How many seeds each setting gets.")
@click.option("--seed", type=int, help="The first seed; run i has seed + i.")
@click.option("--name", default="", help="A name to find the experiment by.")
@label_option
@click.option("--from-run", type=int, metavar="RUN", help="Train a stored run further.")
@click.option("--from-table", metavar="FILE", help="Start from a Q-table in a .npy or CSV file.")
@click.option("--wait/--no-wait", default=True, help="Wait for the result.")
def train(client: tabq.Client, settings: Given, options: WorldOptions, **request: Any) -> Output:
    """Train Q-tables on WORLD, and show the best.

    Several values of a setting, as in --learning-rate 0.1,0.5, make a sweep.
    """
    if not request["wait"] and _is_own_simulator(request["world"], options):
        raise click.UsageError(
            "a simulator of your own trains only while this command runs; leave out --no-wait"
        )
    experiment = client.train(**request, **settings, world_options=options, fetch_runs=False)
    return experiment, lambda: _outcome(client, experiment)


def _is_own_simulator(world: str | None, options: WorldOptions) -> bool:
    from tabq.sources import is_gymnasium_id, to_spec  # slow to import

    with suppress(tabq.Error):  # it may be a stored world's name; if not, training says why
        if world and is_gymnasium_id(world):
            return to_spec(world, **options).HasField("simulator")
    return False


@client_command(trains=True)
@click.argument("experiment")
def wait(client: tabq.Client, experiment: str) -> Output:
    """Wait for an experiment to end, and show its best run."""
    ended = client.wait(experiment, fetch_runs=False)
    return ended, lambda: _outcome(client, ended)


@client_command(trains=True)
@click.argument("experiment")
@click.argument("simulator")
def resume(client: tabq.Client, experiment: str, simulator: str) -> Output:
    """Finish an interrupted experiment on SIMULATOR, a Gymnasium id."""
    ended = client.resume(experiment, simulator, fetch_runs=False)
    return ended, lambda: _outcome(client, ended)


def _outcome(client: tabq.Client, experiment: tabq.Experiment) -> str:
    """The world, a sweep's summary, the best policy, and last the result, where the eye ends up."""
    described = client.get_world(experiment.world)
    world = repr(described).partition("\n")[0]  # its notes follow below
    if experiment.status == "running":
        advice = f"To see the result: tabq wait {experiment.id}"
        return paragraphs(world, experiment, _NEEDS_A_SERVER if client.is_embedded else "", advice)
    if experiment.status == "interrupted":
        return paragraphs(world, experiment, f"To finish it: tabq resume {experiment.id} SIMULATOR")
    if experiment.best is None:
        [example] = client.list_runs(experiment=experiment, limit=1)  # it says what went wrong
        return paragraphs(world, experiment, example)
    ranking = client.get_summary(experiment, curves=0) if experiment.swept else None
    policy = preview(client.get_q_table(experiment.best))
    is_played = described.kind == "simulator"  # where there is no one path to show
    path = None if is_played else client.evaluate(experiment.best).describe_path()
    return paragraphs(world, ranking, policy, path, experiment)


experiments_argument = click.argument("experiments", nargs=-1, required=True)
rank_by_option = click.option(
    "--rank-by",
    default="total_reward",
    metavar="MEASURE",
    help="total_reward, training_reward, or steps to become optimal.",
)


@client_command()
@experiments_argument
@rank_by_option
@click.option("--output", "-o", metavar="FILE.csv", help="Also save it.")
def summary(
    client: tabq.Client, experiments: tuple[str, ...], rank_by: str, output: str | None
) -> Output:
    """Rank the settings of one or more experiments, with 95% intervals."""
    found = client.get_summary(experiments, rank_by=rank_by)
    if output:
        found.to_csv(output)
    return found, found.__repr__


@client_command()
@click.argument("world", required=False)
@click.option("--name", default="", help="Only those of this name.")
@label_option
@click.option("--limit", default=20, show_default=True, type=click.IntRange(min=1))
def experiments(client: tabq.Client, **wanted: Any) -> Output:
    """List experiments, the newest first."""
    found = client.list_experiments(**wanted)
    return found, lambda: _listing(client, found) if found else "No experiments."


def _listing(client: tabq.Client, found: list[tabq.Experiment]) -> str:
    """A world is shown by a name that still stands for it, if it has one."""
    names = {world.id: world.names[0] for world in client.list_worlds() if world.names}
    rows = []
    for experiment in found:
        fields = {name: getattr(experiment, name) for name in _LISTED}
        fields["world"] = names.get(experiment.world, experiment.world)
        rows.append([*fields.values(), text.assignments(experiment.labels)])
    return text.columns([*_LISTED, "labels"], rows)


@client_command()
@click.argument("experiment")
def cancel(client: tabq.Client, experiment: str) -> Output:
    """Cancel an experiment's unfinished runs."""
    cancelled = client.cancel_experiment(experiment)
    return cancelled, cancelled.__repr__


@client_command("delete-experiment")
@click.argument("experiment")
def delete_experiment(client: tabq.Client, experiment: str) -> Output:
    """Delete an experiment with its runs and snapshots."""
    client.delete_experiment(experiment)
    return {}, lambda: "Deleted."


COMMANDS = train, wait, resume, summary, experiments, cancel, delete_experiment
