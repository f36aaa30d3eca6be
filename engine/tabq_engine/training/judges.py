"""Which judge each kind of environment has."""

from collections.abc import Callable
from typing import Any

from tabq_engine.environments.environment import Environment
from tabq_engine.settings import Settings
from tabq_engine.training.exact_judge import ExactJudge
from tabq_engine.training.judge import Judge
from tabq_engine.training.log_judge import LogJudge
from tabq_engine.training.played_judge import PlayedJudge

JUDGES: dict[str, Callable[[Any, Settings], Judge]] = {
    "model": ExactJudge,
    "simulator": PlayedJudge,
    "log": LogJudge,
}


def judge_for(environment: Environment, settings: Settings) -> Judge:
    return JUDGES[environment.kind](environment, settings)
