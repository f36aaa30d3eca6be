"""The commands on worlds."""

from __future__ import annotations

from typing import Any

import click

import tabq
from tabq.cli.options import Given, client_command
from tabq.cli.output import Output, paragraphs, preview
from tabq.display import text

_LISTED = "id", "state_count", "max_steps", "estimated"


@client_command("create-world", use="stores")
@click.argument("source")
def create_world(client: tabq.Client, source: str, options: Given) -> Output:
    """Store a world, and say what was understood."""
    world = client.create_world(source, **options)
    return world, world.__repr__


@client_command()
def worlds(client: tabq.Client) -> Output:
    """List the stored worlds."""
    found = client.list_worlds()
    rows = ([", ".join(one.names), *(getattr(one, name) for name in _LISTED)] for one in found)
    if not found:
        return found, lambda: "No worlds yet; see tabq presets."
    return found, lambda: text.columns(["name", *_LISTED], rows)


@client_command("world")
@click.argument("world")
@click.option("--output", "-o", metavar="FILE.csv", help="Save a CSV that makes the same world.")
def show_world(client: tabq.Client, world: str, output: str | None) -> Output:
    """Show a stored world's options and first states, or save its transitions."""
    found = client.get_world(world)
    if output:
        client.export_world(world, output)
        return found, lambda: f"Saved {output}."

    def describe() -> str:
        options = text.assignments(found.options)
        if found.kind == "simulator":
            return paragraphs(found, options)
        states = client.list_states(world, limit=text.MOST_ROWS)
        rows = ([*state[:-1], ", ".join(map(text.shown, state.actions))] for state in states)
        header = "state", "start", "ending", "actions"
        return paragraphs(found, options, text.columns(header, rows, found.state_count))

    return found, describe


@client_command(use="computes")
def presets(client: tabq.Client) -> Output:
    """List the built-in worlds."""
    found = client.list_presets()
    return found, lambda: text.columns(["name", "description"], found.items())


@client_command(use="computes")
@click.argument("world")
@click.option("--discount", type=float, help="By default the one that training would use.")
@click.option("--tolerance", type=float, help="The most by which a value may be off.")
@click.option("--method", help="value_iteration or policy_iteration, as the textbook has them.")
@click.option(
    "--output", "-o", metavar="FILE", help="Also save the optimal Q-table, as .csv, .json or .npy."
)
def solve(client: tabq.Client, output: str | None, options: Given, **request: Any) -> Output:
    """Compute WORLD's optimal values and policy."""
    solution = client.solve(**request, **options)
    if output:
        solution.q_table.save(output)
    return solution, lambda: paragraphs(preview(solution.q_table), solution)


@client_command("delete-world")
@click.argument("world")
@click.option("--force", is_flag=True, help="Delete its experiments too.")
def delete_world(client: tabq.Client, world: str, force: bool) -> Output:
    """Delete a world."""
    client.delete_world(world, force=force)
    return {}, lambda: "Deleted."


COMMANDS = create_world, show_world, worlds, presets, solve, delete_world
