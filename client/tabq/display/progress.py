"""A progress bar, shown only on work that takes a while."""

import sys
import time
from collections.abc import Iterable
from typing import Any

_QUIET_SECONDS = 0.7


def last_report(reports: Iterable[Any], shown: bool) -> Any:
    """Follow an experiment's reports to their end."""
    began, bar, told = time.monotonic(), None, False
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    try:
        for report in reports:
            if not shown or time.monotonic() - began < _QUIET_SECONDS:
                continue
            if report.compiling and not told:
                told = True
                print("Compiling the kernels; they are kept for next time.", file=sys.stderr)
            elif watched and not report.compiling and report.status == "running":
                bar = _new_bar() if bar is None else bar
                ended = report.succeeded_count + report.failed_count
                bar.set_postfix_str(
                    f"{ended:,}/{report.run_count:,} runs, {report.steps:,} steps", False
                )
                bar.update(report.progress - bar.n)
    finally:
        if bar is not None:
            bar.close()
    return report


def _new_bar() -> Any:
    from tqdm import tqdm

    layout = "Training {percentage:3.0f}% |{bar}| {elapsed}<{remaining}{postfix}"
    return tqdm(total=1.0, bar_format=layout, leave=False, miniters=0)
