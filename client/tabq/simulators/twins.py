"""Telling whether an environment is one that tabq has built in."""

import random

import numpy as np

from tabq.simulators import constants, wrappers
from tabq.simulators.adapters import Adapter, adapter_for
from tabq.simulators.probing import probe
from tabq_engine.mdp import CONTINUES
from tabq_engine.simulators.bins import coordinate, to_records
from tabq_engine.simulators.control import GYMNASIUM_IDS, TASKS, Task
from tabq_engine.simulators.physics import Link

_COMPARED_STEPS = 500
_TOLERANCE = 1e-3  # observations are float32, and a step magnifies their rounding


def twin_of(env: wrappers.Env) -> str | None:
    """The preset that does what this environment does, its step limit aside."""
    core = getattr(env, "unwrapped", env)
    if not (type(core).__module__.startswith("gymnasium.") and wrappers.is_passively_wrapped(env)):
        return None
    env_id = getattr(getattr(core, "spec", None), "id", None)
    if env_id not in GYMNASIUM_IDS:
        return None
    # Random play may never come where an edited constant matters, so those are compared too.
    ours, stock = adapter_for(env), adapter_for(wrappers.make(env_id))
    if _behaviour(ours) != _behaviour(stock):
        return None
    preset = GYMNASIUM_IDS[env_id]
    return preset if preset not in TASKS or steps_agree(ours, TASKS[preset]) else None


def _behaviour(adapter: Adapter) -> object:
    trace = probe(adapter, _COMPARED_STEPS, _COMPARED_STEPS)
    return trace.digests, constants.constants_of(adapter.code())


def steps_agree(adapter: Adapter, task: Task, steps: int = _COMPARED_STEPS, seed: int = 0) -> bool:
    """Whether the task, put in each state that the environment comes to, takes the same step."""
    axes, link = to_records(task.traits.axes), Link(np.ones(task.traits.n_actions, np.bool_))
    chooser, expected = random.Random(seed), np.zeros(task.traits.observation_size)
    observation, action = adapter.reset(seed), 0
    for _ in range(steps):
        instance = np.array([coordinate(axis, observation.astype(np.float64)) for axis in axes])
        action = action if chooser.random() < 0.8 else chooser.randrange(task.traits.n_actions)
        expected_reward, status = task.physics.step(link, instance, action)
        task.physics.observe(instance, expected)
        observation, reward, terminated, _ = adapter.step(action)
        is_close = np.allclose([*observation, reward], [*expected, expected_reward], 0, _TOLERANCE)
        if not is_close or terminated != (status != CONTINUES):
            return False
        if terminated:
            observation = adapter.reset(None)
    return True
