"""Training agents in the engine alone."""

import math
from contextlib import contextmanager, nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np

from tabq_engine.learning.agents import NO_LIMIT, Agents
from tabq_engine.learning.updates import KINDS, UPDATE
from tabq_engine.native import compiler
from tabq_engine.native.interpreting import INTERPRETER
from tabq_server.experiments.defaults import resolve

USUAL = {"learning_rate": 0.3, "discount": 0.9, "epsilon": 0.3, "initial_q": "random"}


@contextmanager
def interpreted():
    """Within this block, all that may run as plain Python does."""

    def quickest(function, seconds):
        if seconds == math.inf and function.__name__ != "advance":
            return function._load()
        return partial(INTERPRETER.run, function._function)

    with (
        patch.object(compiler._Compiled, "quickest", quickest),
        patch.object(compiler._CompiledUnlessSmall, "_seconds_interpreted", lambda *_: 0),
    ):
        yield


def start(model, steps, seeds=(0,), **chosen):
    settings = resolve(model, {**USUAL, "steps": steps, **chosen})
    agents = Agents.start(model, settings, np.array(seeds))
    agents.pause_at(NO_LIMIT, steps)
    return agents


def trained(model, steps, **chosen):
    agents = start(model, steps, **chosen)
    agents.advance(model)
    return agents


def logged(model, steps, **chosen):
    """The first table, every update with its transition, and the agents at the end."""
    agents, log = start(model, steps, **chosen), np.zeros(60 * steps, UPDATE)
    first = agents.tables[0].copy()
    with interpreted() if steps <= 1000 else nullcontext():  # sooner done than a build with logs
        agents.advance(model, log=log)
    entries = log[: agents.runs["log_place"][0]].tolist()
    updates = [dict(zip(UPDATE.names, entry, strict=True)) for entry in entries]
    for update in updates:
        update["kind"] = KINDS[update["kind"]]
        update["next"] = None if update["terminated"] else update["entered"]
    return first, updates, agents
