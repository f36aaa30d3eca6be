"""Replaying a run in the training loop itself, with its log switched on for one episode."""

import math
from typing import NamedTuple

import numpy as np

from tabq_engine.environments.environment import Environment
from tabq_engine.errors import NotPossible
from tabq_engine.learning.agents import NO_LIMIT, Agents
from tabq_engine.learning.checkpoints import Checkpoint
from tabq_engine.learning.pacing import Pace
from tabq_engine.learning.updates import KINDS, TRACED, UPDATE
from tabq_engine.native.compiler import Record
from tabq_engine.settings import Settings

_TABLES = "", "A", "B"


class Replay(NamedTuple):
    """A stored run, and which of its updates to show."""

    settings: Settings
    seed: int
    origin: Checkpoint | None
    episode: int  # from 1
    shown: range  # of that episode's updates
    later_steps: int  # when a snapshot was taken, after that episode
    later_q: bytes  # what the replay has to arrive at by then


class Update(NamedTuple):
    """One change to one Q-value, as the message of that name describes it."""

    step: int
    kind: str
    state_index: int
    action_index: int
    reward: float
    next_state_index: int
    done: bool
    old_q: float
    next_q: float
    learning_rate: float
    new_q: float
    formula: str
    from_state_index: int
    from_action_index: int
    span: int
    table: str
    shown_q: float


def replay(environment: Environment, wanted: Replay) -> tuple[list[Update], int]:
    """Some of an episode's updates, and how many it made in all."""
    agents = Agents.start(environment, wanted.settings, np.array([wanted.seed]), wanted.origin)
    pace = Pace()
    pace.expect(agents, wanted.later_steps - int(agents.runs["steps"][0]))
    agents.pause_at(wanted.episode - 1, wanted.later_steps)
    pace.advance_to_pause(agents, environment)

    log = np.zeros(len(wanted.shown), UPDATE)
    agents.runs["log_place"] = -wanted.shown.start
    agents.pause_at(wanted.episode, wanted.later_steps)
    pace.advance_to_pause(agents, environment, log)
    logged = int(agents.runs["log_place"][0])

    agents.pause_at(NO_LIMIT, wanted.later_steps)
    pace.advance_to_pause(agents, environment)
    if agents.tables[0].tobytes() != wanted.later_q:
        raise NotPossible(
            "replaying the run doesn't arrive at its stored table, so this isn't what it did; "
            "explain it with the version of tabq that trained it"
        )
    updates = [_update(entry) for entry in log[: max(logged, 0)]]
    return updates, wanted.shown.start + logged


def _update(entry: Record) -> Update:
    return Update(
        step=int(entry["step"]),
        kind=KINDS[entry["kind"]],
        state_index=int(entry["state"]),
        action_index=int(entry["action"]),
        reward=float(entry["reward"]),
        next_state_index=int(entry["entered"]),
        done=bool(entry["terminated"]),
        old_q=float(entry["old_q"]),
        next_q=float(entry["next_q"]),
        learning_rate=float(entry["learning_rate"]),
        new_q=float(entry["new_q"]),
        formula=_formula(entry),
        from_state_index=int(entry["from_state"]),
        from_action_index=int(entry["from_action"]),
        span=int(entry["span"]),
        table=_TABLES[entry["table"]],
        shown_q=_shown_q(entry),
    )


def _shown_q(entry: Record) -> float:
    """The Q-table's value afterwards, which is the mean where a learner has two tables."""
    return float((entry["new_q"] + entry["other_q"]) / 2 if entry["table"] else entry["new_q"])


def _formula(entry: Record) -> str:
    """The arithmetic, as one would work it by hand."""
    old, new = entry["old_q"], entry["new_q"]
    if entry["kind"] == TRACED:
        change = f"{_factor(entry['error'])} × {_factor(entry['trace'])}"
    else:
        change = f"({_target(entry)} − {_factor(old)})"
    formula = f"{old:g} + {entry['learning_rate']:g} × {change} = {new:g}"
    if not entry["table"]:
        return formula
    mean = f"({new:g} + {_factor(entry['other_q'])}) / 2 = {_shown_q(entry):g}"
    return f"{_TABLES[entry['table']]}: {formula}; Q: {mean}"


def _target(entry: Record) -> str:
    reward, next_q = f"{entry['reward']:g}", _factor(entry["next_q"])
    if math.isnan(entry["average_reward"]):
        return f"{reward} + {entry['discount']:g} × {next_q}"
    return f"{reward} − {_factor(entry['average_reward'])} + {next_q}"


def _factor(number: float) -> str:
    return f"({number:g})" if number < 0 else f"{number:g}"
