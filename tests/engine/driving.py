"""Training agents in the engine alone."""

import numpy as np

from tabq_engine.learning.agents import NO_LIMIT, Agents
from tabq_engine.learning.updates import KINDS, UPDATE
from tabq_server.experiments.defaults import resolve

USUAL = {"learning_rate": 0.3, "discount": 0.9, "epsilon": 0.3, "initial_q": "random"}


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
    agents.advance(model, log=log)
    entries = log[: agents.runs["log_place"][0]].tolist()
    updates = [dict(zip(UPDATE.names, entry, strict=True)) for entry in entries]
    for update in updates:
        update["kind"] = KINDS[update["kind"]]
        update["next"] = None if update["terminated"] else update["entered"]
    return first, updates, agents
