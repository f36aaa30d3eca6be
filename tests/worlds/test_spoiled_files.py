"""A spoiled file of any format is read soundly, or refused in one line that is safe to print."""

from random import Random

import pytest

from fuzzing import Q_FILES, ROUNDS, WORLD_FILES, spoiled
from tabq_engine.errors import Error
from tabq_proto.v1.service_pb2 import EvaluateRequest
from tabq_server.handlers.inputs import policy_to_score
from worlds.checks import grid, saved


def assert_read_or_refused(read, sound, seed):
    """`read` returns its notes."""
    read(sound)
    random = Random(seed)
    for _ in range(40 * ROUNDS):
        content = spoiled(sound, random)
        try:
            lines = read(content)
        except Error as refusal:
            lines = [str(refusal)]
        except Exception as fault:
            fault.add_note(f"The file was {content!r:.1000}")
            raise
        assert all(line.isprintable() for line in lines), content


@pytest.mark.parametrize("name", WORLD_FILES)
def test_a_spoiled_world(name):
    assert_read_or_refused(
        lambda content: saved(content, "a\x1b[2J.csv").notes, WORLD_FILES[name], name
    )


@pytest.mark.parametrize("name", Q_FILES)
def test_a_spoiled_q_table(name):
    world = grid("SG")

    def notes(content):
        return policy_to_score(world, EvaluateRequest(file=content))[1]

    assert_read_or_refused(notes, Q_FILES[name], name)
