"""No message or note lets a user's text act on the terminal of whoever reads it."""

import pytest

import tabq

HOSTILE = "\x1b]0;owned\x07\x1b[2Jlow"
ROWS = [(HOSTILE, HOSTILE, HOSTILE, 1, 1)]
MISTAKES = {
    "a state to start in": lambda c, _: c.create_world(tabq.Transitions(ROWS), start=HOSTILE + "x"),
    "a Q-table's state": lambda c, world: c._call(
        "Evaluate", world=world.id, q_table={"columns": 1, "values": [0], "states": ["other"]}
    ),
    "a policy's state": lambda c, world: c.evaluate(world=world, policy={HOSTILE + "x": HOSTILE}),
    "a file's name": lambda c, _: c._call("CreateWorld", spec={"grid": "?", "file_name": HOSTILE}),
    "a swept setting": lambda c, _: c._call("Train", world="tutorial", sweep={HOSTILE: []}),
    "a keyword": lambda c, _: c.create_world("tutorial", **{HOSTILE: 1}),
}


@pytest.fixture(scope="module")
def world(client):
    return client.create_world(tabq.Transitions(ROWS))


@pytest.mark.parametrize("name", MISTAKES)
def test_a_refusal_shows_an_escape_as_text(client, world, name):
    with pytest.raises(tabq.Error, match=r"\\x1b\[2Jlow") as refusal:
        MISTAKES[name](client, world)
    assert str(refusal.value).isprintable()


def test_a_note_shows_an_escape_as_text(client, world):
    notes = client.evaluate(world=world, q_table=[[0.0]]).notes
    assert [r"\x1b[2Jlow" in note and note.isprintable() for note in notes] == [True, True]
