"""A new learner and a new environment each take one declaration, and nothing else."""

import subprocess
import sys

import numpy as np
import pytest

import tabq
from engine.driving import start, trained
from mdps import model_of
from tabq_engine.environments.environment import Dynamics, Environment, Outcome
from tabq_engine.learning.agent import index_of
from tabq_engine.learning.agents import NO_LIMIT, Agents
from tabq_engine.learning.checkpoints import pack, unpack
from tabq_engine.learning.learner import Learner
from tabq_engine.learning.learners import LEARNERS
from tabq_engine.learning.q_table import set_value
from tabq_engine.learning.updates import UPDATE
from tabq_engine.native.compiler import kernel
from tabq_engine.settings import Settings


@kernel
def count_steps(agent, step, behaviour):
    tally = agent.memory[0]
    tally.endings += step.terminated
    tally.cut_offs += step.truncated
    agent.memory[index_of(agent, step.state, step.action)].tries += 1


@kernel
def publish_tally(agent):
    set_value(agent, 0, 0, agent.memory[0].endings)
    set_value(agent, 0, 1, agent.memory[0].cut_offs)


TALLY = Learner(
    count_steps,
    end_episode=publish_tally,
    memory=np.dtype([("endings", "i8"), ("cut_offs", "i8"), ("tries", "i8")]),
    settings=("planning_steps",),
    updates_per_step=lambda settings: 1000 * settings.planning_steps,
    on_policy=True,
)


@kernel
def fill_tank(agent, draw):
    agent.instance[0] = 5
    return 0


@kernel
def drive(agent, state, action, draw):
    """Action 1 moves on, and the fourth cell ends the episode. The fuel isn't in the state."""
    agent.instance[0] -= 1
    entered = state + action
    next_state = agent.terminal if entered == 3 else entered
    return Outcome(-1.0, np.uint32(next_state), entered, agent.instance[0] == 0)


class Road(Environment):
    kind = "toy"
    dynamics = Dynamics(fill_tank, drive)
    n_states, n_actions, max_steps, instance_size = 4, 2, 100, 1
    arrays = ()


@pytest.fixture
def tally(monkeypatch):
    monkeypatch.setitem(LEARNERS, "tally", TALLY)
    return "tally"


def test_a_toy_learner_trains_through_the_service(client, tally):
    world = client.create_world("tutorial", max_steps=10)
    first = client.train(world, algorithm=tally, planning_steps=100, episodes=30, initial_q=0).best
    more = client.train(from_run=first).best
    endings, cut_offs = client.get_q_table(more).values[0, :2]
    curve = client.get_curve(more)
    assert endings + cut_offs == 60
    assert (curve.steps < 10).sum() <= endings <= (curve.steps <= 10).sum() - cut_offs
    assert 0 < cut_offs < 60

    derived = client.train("frozenlake", algorithm=tally, planning_steps=100).best
    assert (derived.settings.steps, derived.settings.epsilon_decay) == (1000, "visits")


def test_a_toy_environment_is_learned_and_can_cut_an_episode_off():
    road, log = Road(), np.zeros(5000, UPDATE)
    agents = Agents.start(road, Settings(discount=1, epsilon=0.5), np.array([0]))
    agents.pause_at(NO_LIMIT, len(log))
    agents.advance(road, log=log)
    assert agents.tables[0, :3].tolist() == [[-4, -3], [-3, -2], [-2, -1]]
    assert (log["truncated"] == ((log["step"] == 5) & (log["entered"] < 3))).all()
    assert (log["terminated"] == (log["entered"] == 3)).all()
    assert agents.runs["episodes"] == (log["truncated"] | log["terminated"]).sum()


def test_a_learner_that_has_gained_state_goes_on_from_an_older_checkpoint(tally):
    road, settings, seeds = Road(), Settings(algorithm=tally), np.array([0])
    agents = Agents.start(road, settings, seeds)
    agents.pause_at(NO_LIMIT, 22)
    agents.advance(road)
    [checkpoint] = agents.save(road, np.array([0]))
    older = unpack(checkpoint)
    older["memory"] = older["memory"][["tries"]].astype([("tries", "i8")])

    restored = Agents.start(road, settings, seeds, checkpoint._replace(arrays=pack(older)))
    memory = restored.arrays.memory
    assert (memory["tries"].sum(), memory["endings"].sum(), memory["cut_offs"].sum()) == (22, 0, 0)
    assert restored.arrays.instances == agents.arrays.instances


def test_names_settings_and_parsers_import_without_numba():
    script = (
        "import sys, tabq_engine.settings, tabq_server.worlds.build, tabq_server.transport.service;"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_continued_run_that_is_restored_after_its_curve_has_merged():
    model = model_of(tabq.Transitions([(0, 0, 0, 1, 1.0, True)]))
    [origin] = trained(model, 2000).save(model, np.array([0]))
    settings = start(model, 300).settings

    def continued(steps, checkpoint=None):
        agents = Agents.start(model, settings, np.array([0]), origin)
        if checkpoint:
            agents.restore(model, slice(None), checkpoint)
        agents.pause_at(NO_LIMIT, steps)
        agents.advance(model)
        return agents.save(model, np.array([0]))[0]

    assert continued(2300, continued(2100)).curve == continued(2300).curve
