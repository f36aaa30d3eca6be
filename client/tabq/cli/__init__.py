"""The command line."""

import gc
import os
import sys

import click

from tabq.cli import experiments, operating, plots, runs, worlds
from tabq.display.text import shown
from tabq_engine.errors import Error
from tabq_proto import VERSION

_INTERRUPTED = 130


@click.group(
    commands=[
        *experiments.COMMANDS,
        *runs.COMMANDS,
        *worlds.COMMANDS,
        *plots.COMMANDS,
        *operating.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION)
def tabq() -> None:
    """Train Q-tables on a model, a simulator or a log, score them, and find the best later.

    Start with: tabq train tutorial --runs 20

    A WORLD is a preset, a file, a Gymnasium id, or a stored world's name or id.
    """


def main() -> None:
    """The `tabq` program."""
    # At its usual threshold, the garbage collector takes a fifth of a short command's time.
    # At this one, such a command ends before the first collection.
    gc.set_threshold(500_000)
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # our own line says what went wrong
    # Or NumPy's idle threads would spin on every other core for a tenth of a second.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    for stream in (sys.stdout, sys.stderr):
        # On Windows, a file or a pipe would get a code page that has no arrows.
        encoding = stream.encoding if stream.isatty() else "utf-8"
        stream.reconfigure(encoding=encoding, errors="replace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    sys.stdout.flush()
    # Everything is stored and closed. A usual exit would wait for a solver that is mid-sweep.
    os._exit(status)


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status. A failure is one line on stderr."""
    try:
        return int(tabq.main(arguments, "tabq", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.ClickException as error:
        click.echo(f"tabq: {shown(' '.join(error.format_message().split()))}", err=True)
        return error.exit_code
    except click.Abort:
        click.echo("tabq: interrupted", err=True)
        return _INTERRUPTED
    except Error as error:
        click.echo(f"tabq: {shown(error)}", err=True)
        return 1
