"""The commands for whoever runs a server."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from tabq import local
from tabq.cli.options import database_option

_PORT = click.IntRange(0, 65535)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option(
    "--grpc-port",
    type=_PORT,
    help="By default 50051, unless the system reserves that. 0 picks a free one.",
)
@click.option("--http-port", default=8080, type=_PORT, help="For REST and the dashboard.")
@database_option
@click.option(
    "--token",
    envvar="TABQ_TOKEN",
    help="The bearer token that clients must send. [env: TABQ_TOKEN]",
)
@click.option(
    "--no-auth", is_flag=True, help="Without a token, listen beyond loopback all the same."
)
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="A host name that browsers may use."
)
@click.option("--tls-cert", type=_FILE, help="A PEM certificate chain, for TLS on both ports.")
@click.option("--tls-key", type=_FILE, help="Its private key.")
@click.option(
    "--threads", type=click.IntRange(min=1), help="How many train at once: by default, one a core."
)
@click.option("--dask", metavar="ADDRESS", help="Train on the Dask cluster with this scheduler.")
def serve(database: str | None, **options: Any) -> None:
    """Serve gRPC, REST and the dashboard."""
    with _sigterm_as_ctrl_c():  # which may come while the database is copied for an upgrade
        local.serve(database, **options)


@click.command()
@click.argument("target", type=click.Path(path_type=Path))
@database_option
def backup(target: Path, database: str | None) -> None:
    """Copy the SQLite database, even while in use."""
    with _sigterm_as_ctrl_c():
        local.backup(database, target)
    click.echo(f"Saved {target}.")


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """So that a partial copy is removed, where SIGTERM would end the process on the spot."""
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


COMMANDS = serve, backup
