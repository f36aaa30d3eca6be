"""Q-tables and policies from elsewhere, played in a user's simulator."""

import numpy as np
import pandas as pd
import pytest

import tabq
from simulators.examples import Walk

GO_RIGHT = {state: [0, 1] for state in range(3)}


@pytest.fixture(scope="module")
def walk(client):
    return client.create_world(Walk(), max_steps=5)


@pytest.mark.parametrize(
    ("given", "total"),
    [
        ({"q_table": GO_RIGHT}, -3),
        ({"q_table": {state: {1: -2, 0: -3} for state in range(3)}}, -3),
        ({"q_table": {(state, 1): -2 for state in range(3)}}, -3),
        ({"q_table": pd.DataFrame(GO_RIGHT).T.stack()}, -3),
        ({"policy": pd.Series([0, 1, 1, 1], index=[3, 2, 1, 0])}, -3),
        ({"policy": pd.DataFrame({"state": [3, 2, 1, 0], "policy": [0, 1, 1, 1]})}, -3),
        ({"policy": [1, 1, 1, -1]}, -3),
        ({"policy": np.array([1, 1, -1, -1])}, -5),
    ],
)
def test_each_form_is_played_as_it_is_meant(client, walk, given, total):
    score = client.evaluate(world=walk, **given)
    assert (score.total_reward, score.notes) == (total, [])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"q_table": "mine.npy"}, "can't score a file"),
        ({"q_table": {0: [1, 2, 3]}}, "each of the 2 actions"),
        ({"policy": [1, 1, -2, 1]}, "indices below 2"),
        ({"policy": {}}, "nothing to score"),
    ],
)
def test_what_cannot_be_played_is_refused(client, walk, given, cause):
    with pytest.raises(tabq.InvalidInput, match=cause):
        client.evaluate(world=walk, **given)


def test_arguments_that_only_a_model_can_use_get_a_note(client, walk):
    run = client.train(walk, steps=100).best
    assert "weren't used" in client.evaluate(run, discount=0.5).notes[0]
    assert "weren't used" in client.evaluate(run, world=walk, find_mistakes=True).notes[0]
    assert client.evaluate(client.train("tutorial").best, discount=0.5).notes == []
