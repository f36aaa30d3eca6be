"""A progress bar, shown only on work that takes a while."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from tabq_proto.v1.runs_pb2 import Experiment

if TYPE_CHECKING:
    from tqdm import tqdm

_QUIET_SECONDS = 0.7


def last_report(reports: Iterable[Experiment], show_progress: bool) -> Experiment:
    """Follow an experiment's reports to their end."""
    began = time.monotonic()
    bar, latest = None, Experiment()
    has_mentioned_compiling = False
    is_interactive = _is_interactive()
    try:
        for report in reports:
            latest = report
            if not show_progress or time.monotonic() - began < _QUIET_SECONDS:
                continue
            if report.compiling:
                if not has_mentioned_compiling:
                    print("Compiling the kernels; they are kept for next time.", file=sys.stderr)
                has_mentioned_compiling = True
            elif is_interactive and report.status == "running":
                if bar is None:
                    bar = _new_bar()
                _advance(bar, report)
    finally:
        if bar is not None:
            bar.close()
    return latest


@contextmanager
def counter(title: str, unit: str) -> Iterator[Callable[[], object]]:
    """For work whose size isn't known: gives a function to call for each unit that is done."""
    from tqdm import tqdm  # slow to import

    hidden = not _is_interactive()
    with tqdm(
        desc=title, unit=f" {unit}", delay=_QUIET_SECONDS, leave=False, disable=hidden
    ) as bar:
        yield bar.update


def _is_interactive() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def _new_bar() -> tqdm[NoReturn]:
    from tqdm import tqdm  # slow to import, and most commands end before a bar is due

    layout = "Training {percentage:3.0f}% |{bar}| {elapsed}<{remaining}{postfix}"
    return tqdm(total=1.0, bar_format=layout, leave=False, miniters=0)


def _advance(bar: tqdm[NoReturn], report: Experiment) -> None:
    ended = report.succeeded_count + report.failed_count
    counts = f"{ended:,}/{report.run_count:,} runs, {report.steps:,} steps"
    bar.set_postfix_str(counts, refresh=False)
    bar.update(report.progress - bar.n)
