"""The commands that look at runs."""

from __future__ import annotations

from typing import Any

import click

import tabq
from tabq.cli.options import Given, client_command
from tabq.cli.output import Output, paragraphs, preview
from tabq.display import text
from tabq_engine.wording import counted

episode_option = click.option(
    "--episode",
    type=int,
    help="A snapshot's episode; by default, the one that the run answers with.",
)


@client_command()
@click.argument("world")
def best(client: tabq.Client, world: str, options: Given) -> Output:
    """Show the run with the highest total reward on WORLD."""
    run = client.best_run(world, **options)
    return run, lambda: paragraphs(preview(client.get_q_table(run)), run)


@client_command()
@click.argument("world", required=False)
@click.option("--experiment", help="Only this experiment's.")
@click.option(
    "--status", default="", help="Only those queued, running, succeeded, failed or cancelled."
)
@click.option(
    "--order-by", default="best", show_default=True, help="best, worst, newest or oldest."
)
@click.option("--limit", type=click.IntRange(min=1), help="20 by default; all of them when saving.")
@click.option("--output", "-o", metavar="FILE.csv", help="Save them, with all their settings.")
def runs(
    client: tabq.Client, limit: int | None, output: str | None, settings: Given, **wanted: Any
) -> Output:
    """List runs, the best first. Settings filter them."""
    if limit is None and not output:
        limit = 20
    found = client.list_runs(**wanted, **settings, limit=limit)
    if output:
        found.to_csv(output)
        return found, lambda: f"Saved {counted(len(found), 'run')} in {output}."
    return found, found.to_text


@client_command()
@click.argument("run")
@episode_option
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="Save it as .csv, with labels and the policy, as .json for other programs, or as .npy.",
)
def qtable(client: tabq.Client, run: str, episode: int | None, output: str | None) -> Output:
    """Show or save a run's Q-table and policy."""
    table = client.get_q_table(run, episode)
    if output:
        table.save(output)
        return table, lambda: f"Saved {output}."
    return table, lambda: paragraphs(repr(table), table.arrows())


@client_command()
@click.argument("run")
def snapshots(client: tabq.Client, run: str) -> Output:
    """List a run's snapshots."""
    found = client.list_snapshots(run)
    rows = [(snapshot.episode, snapshot.steps, snapshot.total_reward) for snapshot in found]
    return found, lambda: text.columns(["episode", "steps", "total_reward"], rows)


@client_command(use="computes")
@click.argument("run", required=False)
@episode_option
@click.option("--world", help="The world for --q-table or --policy; or another one for RUN.")
@click.option("--q-table", metavar="FILE", help="A Q-table, as .npy, CSV, JSON, Excel or Parquet.")
@click.option("--policy", metavar="FILE", help="A CSV with the columns state and policy.")
@click.option("--discount", type=float, help="The discount for value and gap.")
def evaluate(client: tabq.Client, options: Given, **request: Any) -> Output:
    """Score a run's policy, or one that was trained elsewhere."""
    evaluation = client.evaluate(**request, **options)
    return evaluation, evaluation.__repr__


@client_command()
@click.argument("run")
@click.option("--episode", type=int, help="The episode, from 1; by default the first.")
@click.option("--limit", type=int, help="How many updates to show: 1,000 by default.")
@click.option("--skip", default=0, help="How many to pass over first.")
def explain(client: tabq.Client, **request: Any) -> Output:
    """Replay a run, and show each update of one episode."""
    explanation = client.explain(**request)
    return explanation, explanation.__repr__


@client_command()
@click.argument("first")
@click.argument("second")
@click.option("--output", "-o", metavar="FILE.csv", help="Also save them all.")
def differences(client: tabq.Client, first: str, second: str, output: str | None) -> Output:
    """List the states where the policies of two runs differ."""
    found = tabq.compare_policies(client.get_q_table(first), client.get_q_table(second))
    if output:
        found.to_csv(output)
    return found, found.__repr__


@click.argument("run")
@click.argument("state")
@click.option("--step", type=int, help="In a world with a horizon, the steps taken so far.")
@click.option("--legal", multiple=True, help="An action to choose among; may be repeated.")
def _action(client: tabq.Client, legal: tuple[str, ...], **request: Any) -> Output:
    """Show what RUN, or a world's best run, does in STATE.

    STATE is a label, a cell as ROW,COLUMN, or an observation as numbers between commas.
    """
    answer = client.get_action(**request, legal=legal or None)
    return answer, answer.__repr__


action = client_command("action")(_action)
action.ignore_unknown_options = True  # as an observation may begin with a minus sign

COMMANDS = best, runs, qtable, action, snapshots, evaluate, explain, differences
