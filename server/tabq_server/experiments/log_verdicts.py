"""Results on a log in words. They compare with the logged behaviour, and never with an optimum."""

from collections.abc import Mapping
from typing import Protocol

from tabq_engine.training.judge import BUDGET
from tabq_engine.wording import listed, quoted
from tabq_server.worlds.world import Description

COUNTED_BY_FIRST_VERSION = (
    "version 0.1.0 kept too little of this log to tell luck from merit; "
    "create the world again from the log"
)
_MOST_THIN_SHARE = 0.2


class LogScore(Protocol):
    """A Score, or a stored run."""

    @property
    def total_reward(self) -> float: ...
    @property
    def gain_margin(self) -> float | None: ...
    @property
    def thin_share(self) -> float | None: ...
    @property
    def loops(self) -> bool: ...


class LogRun(LogScore, Protocol):
    stop_reason: str
    steps: int


def log_run_verdict(run: LogRun, settings: Mapping[str, object], world: Description) -> str:
    """For a run that has succeeded."""
    verdict = log_verdict(run, world)
    if settings["until_optimal"] and run.stop_reason == BUDGET:
        verdict += f" Training stopped at its cap, after {run.steps:,} steps."
    return verdict


def log_verdict(score: LogScore, world: Description) -> str:
    if "logged_reward" not in world:
        return f"Scored at face value, which may be far too high: {COUNTED_BY_FIRST_VERSION}."
    words = [_comparison(score, world["logged_reward"])]
    if score.loops:
        words.append("As far as the log shows, the policy can go on for ever without an ending.")
    if questions := world["open_questions"]:
        pairs = [f"{quoted(action)} in {quoted(state)}" for state, action in questions]
        words.append(f"More data would help most for {listed(pairs)}.")
    return " ".join(words)


def _comparison(score: LogScore, logged_reward: float) -> str:
    logged = f"the logged behaviour, which earns {logged_reward:.5g}"
    too_thin = f"The log is too thin to say whether this beats {logged}"
    if score.gain_margin is None:
        return f"{too_thin}: no state shows an action twice, so it is taken at face value."
    if score.thin_share and score.thin_share > _MOST_THIN_SHARE:
        return f"{too_thin}: {score.thin_share:.0%} of the policy's steps rest on next to no data."
    gain = score.total_reward - logged_reward
    if abs(gain) < 1e-9 * abs(logged_reward):  # the rounding of two equal totals
        gain = 0.0
    difference = f"the difference is {_rounded(gain):+g} ± {_rounded(score.gain_margin):g} (95%)"
    if gain > score.gain_margin:
        return f"Better than {logged}: {difference}."
    if gain < -score.gain_margin:
        return f"Worse than {logged}: {difference}."
    return f"Not clearly better than {logged}: {difference}."


def _rounded(amount: float) -> float:
    """To three digits. As a format, that would write 7730 as 7.73e+03."""
    return float(f"{amount:.3g}")
