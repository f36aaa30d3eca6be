"""Small work runs as plain Python. It has to give the very bits that machine code gives."""

import os
import subprocess
import sys
from itertools import cycle

import numpy as np
import pytest

import tabq
from engine.driving import interpreted, logged, start
from mdps import model_of, open_grid, random_transitions
from tabq_engine.learning.learners import LEARNERS
from tabq_engine.learning.updates import UPDATE
from tabq_engine.native.interpreting import COMPILING_SECONDS, Interpreter

DECAYS = [
    {"learning_rate_decay": "visits", "epsilon_decay": "visits", "exploring_starts": True},
    {"learning_rate_decay": "exponential", "epsilon_decay": "rate"},
    {"learning_rate_decay": "0.99", "epsilon_decay": "linear"},
]
METHODS = [
    *({"algorithm": name} for name in LEARNERS),
    {"algorithm": "expected_sarsa", "exploration": "softmax"},
    {"algorithm": "expected_sarsa", "exploration": "ucb"},
]


def both_ways(work):
    with interpreted():
        plain = work()
    return plain, work()


def learned(actions, logs=False, **chosen):
    model = model_of(random_transitions(actions, actions=actions), max_steps=9)
    agents = start(model, 150, seeds=(0, 1, 2), **chosen)
    agents.advance(model, log=(log := np.zeros(100 * logs, UPDATE)))
    return agents.save(model, np.arange(3)), repr(log.tolist())


@pytest.mark.parametrize("method", METHODS, ids=lambda method: "-".join(method.values()))
def test_each_method_learns_the_same_bits(method):
    for decays in DECAYS:
        plain, compiled = both_ways(lambda decays=decays: learned(4, **method, **decays))
        assert plain == compiled


@pytest.mark.parametrize(("method", "actions"), list(zip(METHODS, cycle([7, 11]))), ids=str)
def test_wider_rows_and_logs_too(method, actions):
    plain, compiled = both_ways(lambda: learned(actions, True, **method, initial_q=0.0))
    assert plain == compiled


@pytest.mark.parametrize("method", METHODS, ids=lambda method: "-".join(method.values()))
@pytest.mark.parametrize("sign", [1, -1])
def test_a_table_that_overflows_does_so_alike_and_keeps_to_legal_actions(method, sign):
    rows = [(state, by, (state + by) % 2, 1, 1.0) for state in range(2) for by in range(state, 3)]
    model = model_of(tabq.Transitions(rows), max_steps=20)
    model.mdp.reward[:] = sign * 1e308
    chosen = {"learning_rate": 1.0, "discount": 1.0, "initial_q": sign * 1e308, **method}

    def overflowed():
        agents = start(model, 60, **chosen)
        agents.advance(model)
        assert model.diverged(agents.tables).all()
        return agents.arrays.q[0, :8].tolist()

    plain, compiled = both_ways(overflowed)
    assert plain == compiled
    assert [plain[3], plain[4], plain[7]] == [-np.inf] * 3  # two for padding, and an illegal one


def test_a_temperature_that_comes_to_zero_takes_a_best_action():
    model = model_of(tabq.Transitions([(0, 1, 1, 1, 0), (0, 2, 1, 1, 2), (1, 0, 0, 1, 0, True)]))
    chosen = {"temperature_decay": "linear", "final_temperature": 1e-20, "decay_episodes": 20}
    _, updates, _ = logged(model, 200, exploration="softmax", **chosen)
    assert [update["reward"] for update in updates[-4:]] == [2, 0, 2, 0]


@pytest.mark.parametrize("seed", range(12))
def test_solutions_and_scores_are_the_same(seed):
    source, options = [
        (random_transitions(seed), {}),
        (random_transitions(seed, outcomes=1), {}),
        (random_transitions(seed, ending_chance=0), {}),
        (open_grid(3, 2 + seed // 4), {"slip": seed // 4 / 10}),
    ][seed % 4]
    discount = 1.0 if seed in (3, 11) else 0.9

    def results():
        model = model_of(source, max_steps=30, **options)
        shape = 3, model.n_states, model.n_actions
        tables = model.masked(np.random.default_rng(seed).random(shape))
        solution = model.solution(discount)
        return solution.q.tobytes(), repr(model.score_tables(tables, discount))

    plain, compiled = both_ways(results)
    assert plain == compiled


def test_work_is_interpreted_only_while_that_saves_time():
    interpreter = Interpreter()
    assert interpreter.is_quicker(1, is_cached=lambda: False)
    assert not interpreter.is_quicker(1, is_cached=lambda: True)
    interpreter.spent = COMPILING_SECONDS - 0.5
    assert not interpreter.is_quicker(1, is_cached=lambda: False)


def test_the_tutorial_needs_nothing_compiled(client, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    command = [sys.executable, "-m", "tabq", "train", "tutorial", "--database", tmp_path / "t.db"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    assert not list(tmp_path.rglob("*.nbi"))
    with tabq.connect(database=tmp_path / "t.db") as other:
        values = other.get_q_table(other.best_run("tutorial")).values
    assert (values == client.get_q_table(client.train("tutorial").best).values).all()
