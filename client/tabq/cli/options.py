"""Options that several commands share. Those of settings and worlds are made from the proto."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click
from google.protobuf.descriptor import FieldDescriptor

import tabq
from tabq.cli.output import to_json
from tabq_proto.comments import comments
from tabq_proto.v1.settings_pb2 import Settings
from tabq_proto.v1.worlds_pb2 import WorldSpec

Command = Callable[..., Any]
_HELP = {
    "wind": "In a grid, how many cells each column pushes up, as 0,0,1.",
    "legend": "In a grid, what a symbol means, as SYMBOL=KIND[:REWARD[:ending]].",
    "samples": "For Gymnasium, sample this many steps in place of using P.",
    "sample_seed": "The seed for that sampling.",
}

database_option = click.option(
    "--database", metavar="PATH", help="A SQLite file or a postgresql:// URL. [env: TABQ_DATABASE]"
)
label_option = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="KEY=VALUE",
    help="A label of the experiment; may be repeated.",
    callback=lambda _, __, pairs: dict(pair.partition("=")[::2] for pair in pairs),
)


def client_command(name: str | None = None) -> Callable[[Command], click.Command]:
    """A command whose function takes a client, and returns a result and a way to describe it."""

    def decorate(function: Command) -> click.Command:
        @wraps(function)
        def run(as_json: bool, **arguments: Any) -> None:
            with tabq.connect(
                **{key: arguments.pop(key) for key in ("server", "database", "token")}
            ) as client:
                result, describe = function(client, **arguments)
                click.echo(to_json(result) if as_json else describe())
            if getattr(result, "status", None) == "failed" and hasattr(result, "run_count"):
                raise click.exceptions.Exit(1)

        command = click.command(name)(run)
        click.option("--json", "as_json", is_flag=True, help="Print JSON.")(command)
        click.option("--server", metavar="HOST:PORT", help="A server to use. [env: TABQ_SERVER]")(
            command
        )
        click.option("--token", help="The server's token. [env: TABQ_TOKEN]")(command)
        return database_option(command)

    return decorate


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _gathered(group: str, options: Iterable[click.Option]) -> Callable[[Command], Command]:
    """Add options, and pass the function those that were given as one dictionary."""
    listed = list(options)

    def decorate(function: Command) -> Command:
        @wraps(function)
        def gather(*positional: Any, **arguments: Any) -> Any:
            values = {option.name: arguments.pop(str(option.name)) for option in listed}
            given = {
                str(name).removeprefix(f"{group}_"): list(value)
                if isinstance(value, tuple)
                else value
                for name, value in values.items()
                if value not in (None, ())
            }
            return function(*positional, **arguments, **{group: given})

        gather.__click_params__ = [*getattr(function, "__click_params__", []), *reversed(listed)]  # type: ignore[attr-defined]
        return gather

    return decorate


def _setting_option(field: FieldDescriptor) -> click.Option:
    def one(word: str) -> Any:
        if field.type == field.TYPE_STRING or (field.message_type and word == "random"):
            return word
        if field.type == field.TYPE_BOOL:
            return click.BOOL(word)
        try:
            return float(word)
        except ValueError:
            raise click.BadParameter(f"{word!r} isn't a number") from None

    def parse(_: object, __: object, given: str | None) -> Any:
        values = [] if given is None else [one(word.strip()) for word in given.split(",")]
        return values if len(values) > 1 else next(iter(values), None)

    bare = {"is_flag": False, "flag_value": "true"} if field.type == field.TYPE_BOOL else {}
    return click.Option(
        [_flag(field.name), f"settings_{field.name}"],
        metavar="[yes|no]" if bare else "A[,B...]",
        help=comments()[f"Settings.{field.name}"],
        callback=parse,
        **bare,  # type: ignore[arg-type]
    )


def _world_option(name: str) -> click.Option:
    field = WorldSpec.DESCRIPTOR.fields_by_name.get(name)
    is_whole = field is None or name == "max_steps"
    return click.Option(
        [_flag("world_name" if name == "name" else name), f"options_{name}"],
        type=int if is_whole else float if field and field.type == field.TYPE_DOUBLE else str,
        multiple=name in ("start", "goal", "endings", "legend"),
        help=_HELP.get(name) or comments()[f"WorldSpec.{name}"],
    )


setting_options = _gathered("settings", map(_setting_option, Settings.DESCRIPTOR.fields))
_WORLD_OPTIONS = [
    field.name
    for field in WorldSpec.DESCRIPTOR.fields
    if field not in WorldSpec.DESCRIPTOR.oneofs_by_name["source"].fields
    and field.name not in ("file_name", "legend_text")
]
world_options = _gathered(
    "options", map(_world_option, [*_WORLD_OPTIONS, "samples", "sample_seed"])
)
