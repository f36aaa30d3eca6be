"""The log's account of which runs ended, and how."""

import logging
from collections import defaultdict
from collections.abc import Iterable

from tabq_engine.training.reports import RunReport

log = logging.getLogger(__name__)


def log_endings(experiment_id: int, runs: Iterable[RunReport]) -> None:
    if not log.isEnabledFor(logging.INFO):
        return
    by_reason: defaultdict[str, set[int]] = defaultdict(set)
    for run in runs:
        if run.stop_reason:
            by_reason[run.stop_reason].add(run.run_id)
    for reason, run_ids in by_reason.items():
        log.info("experiment %d: runs %s ended: %s", experiment_id, _ranges(run_ids), reason)


def _ranges(numbers: set[int]) -> str:
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return ", ".join(f"{a}-{b}" if a < b else f"{a}" for a, b in zip(firsts, lasts, strict=True))
