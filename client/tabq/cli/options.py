"""Options that several commands share."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, wraps
from typing import Any, cast

import click

import tabq
from tabq.cli.connecting import Use, connected
from tabq.cli.output import Output, to_json

Command = Callable[..., Output]
Given = dict[str, Any]  # the options of a group that the user gave, by their names in Python


def _labels(_: object, __: object, pairs: Iterable[str]) -> dict[str, str]:
    split = (pair.partition("=") for pair in pairs)
    return {key: value for key, _, value in split}


database_option = click.option(
    "--database", metavar="PATH", help="A SQLite file or a postgresql:// URL. [env: TABQ_DATABASE]"
)
label_option = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="KEY=VALUE",
    help="A label of the experiment; may be repeated.",
    callback=_labels,
)
_CLIENT_OPTIONS = (
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
    click.option("--server", metavar="HOST:PORT", help="A server to use. [env: TABQ_SERVER]"),
    click.option("--token", help="The server's token. [env: TABQ_TOKEN]"),
    database_option,
)


def client_command(
    name: str | None = None, use: Use = "reads", trains: bool = False
) -> Callable[[Command], click.Command]:
    """A command whose function takes a client, and returns a result and a way to describe it.

    A function that takes `settings` gets an option for each setting, and one that takes `options`
    gets those of worlds. It is passed those that were given, as a dictionary for each group.
    A command that `trains` returns an experiment, and fails if that ended without succeeding.
    """

    def decorate(function: Command) -> click.Command:
        takes = inspect.getfullargspec(function).args  # which leaves out any **options
        groups = [group for group in ("settings", "options") if group in takes]

        @wraps(function)
        def run(
            as_json: bool,
            server: str | None,
            database: str | None,
            token: str | None,
            **arguments: object,
        ) -> None:
            given = {group: _take_group(arguments, group) for group in groups}
            with connected(server, database, token, use) as client:
                result, describe = function(client, **arguments, **given)
                click.echo(to_json(result) if as_json else describe())
            if trains and cast("tabq.Experiment", result).status not in ("running", "succeeded"):
                raise click.exceptions.Exit(1)

        command = click.command(name, _ClientCommand)(run)
        command.groups = groups
        for add_option in _CLIENT_OPTIONS:
            add_option(command)
        return command

    return decorate


def _take_group(arguments: Given, group: str) -> Given:
    """Remove a group's options from a command's arguments, and return those that were given."""
    given, prefix = {}, f"{group}_"
    for name in [name for name in arguments if name.startswith(prefix)]:
        value = arguments.pop(name)
        if value not in (None, ()):
            given[name.removeprefix(prefix)] = list(value) if isinstance(value, tuple) else value
    return given


class _ClientCommand(click.Command):
    """Its options are completed once it is chosen, so that `tabq --help` needs no protobuf."""

    groups: Sequence[str] = ()

    @cached_property
    def _group_options(self) -> list[click.Parameter]:
        from tabq.cli import proto_options

        makers = {"settings": proto_options.of_settings, "options": proto_options.of_worlds}
        return [option for group in self.groups for option in makers[group]()]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Where a book's word for a setting is given, such as --gamma, suggest that setting."""
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            from tabq_engine.settings import OTHER_NAMES

            setting = OTHER_NAMES.get(error.option_name.lstrip("-").replace("-", "_"))
            if setting and "settings" in self.groups:
                option = f"--{setting.replace('_', '-')}"
                raise click.UsageError(f"{error.message} Did you mean '{option}'?") from None
            raise

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        """Its own options, then those of its groups, then those that all commands have."""
        params = super().get_params(ctx)
        place = [param.name for param in params].index("as_json")
        return [*params[:place], *self._group_options, *params[place:]]
