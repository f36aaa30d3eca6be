"""Models written as functions."""

import itertools
import sys

import pytest

import tabq
from tabq.display import progress
from tabq.sources import models

DOORS = [(0, 4), (1, 3), (1, 5), (2, 3), (3, 4), (4, 5), (5, 5)]
LINES = ["012", "345", "678", "036", "147", "258", "048", "246"]


def test_six_rooms(client):
    def next_rooms(room):
        return [b if a == room else a for a, b in DOORS if room in (a, b)]

    rooms = tabq.Model(2, next_rooms, lambda _, room: [(room, 1, 100 * (room == 5))])
    solution = client.solve(rooms, 0.8)
    assert solution.value == pytest.approx(320)
    assert (solution.q_table.states, solution.policy(2)) == ([0, 1, 2, 3, 4, 5], 3)


def test_tic_tac_toe_against_a_random_player(client):
    def free(board):
        return [place for place in range(9) if board[place] == "."]

    def play(board, place, mark):
        board = board[:place] + mark + board[place + 1 :]
        return board, any(all(board[int(cell)] == mark for cell in line) for line in LINES)

    def outcomes(board, place):
        board, won = play(board, place, "X")
        if won or not free(board):
            yield board, 1, won, True
            return
        for reply in free(board):
            after, lost = play(board, reply, "O")
            yield after, 1 / len(free(board)), -lost, lost

    assert client.solve(tabq.Model("." * 9, free, outcomes)).total_reward == pytest.approx(
        191 / 192
    )


def test_a_state_with_no_actions_ends_the_episode_and_starts_have_weights(client):
    def countdown(start):
        return tabq.Model(start, lambda n: ["down"] * (n > 0), lambda n, _: [(n - 1, 1, -1)])

    totals = [client.solve(countdown(start)).total_reward for start in (3, [1, 3], {1: 3, 5: 1})]
    assert totals == [-3, -2, -2]


def test_neither_an_ending_nor_an_impossible_outcome_is_explored(client):
    def outcomes(state, _):
        assert state == 0
        return [(1, 1.0, 5, True), (-1, 0.0, 0)]

    assert client.solve(tabq.Model(0, ["go"], outcomes)).q_table.states == [0, 1]


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (lambda s, a: None, "yields nothing"),
        (lambda s, a: (1, 1.0, 0), r"outcomes\(0, 'go'\) must yield"),
        (lambda s, a: [(1, 1.0)], "must yield"),
        (lambda s, a: [([1], 1.0, 0)], "hashable"),
        (lambda s, a: [(1, "1", 0)], "must yield"),
        (lambda s, a: [(1, 1.0, 0, "no")], "must yield"),
        (lambda s, a: [(0, 0.7, 0)], 'state "0".*"go".*0.7'),
        (lambda s, a: [(0, 1, float("nan"))], "reward"),
        (lambda s, a: [("0", 1, 0, True)], "would both be named"),
    ],
)
def test_a_faulty_function_is_named(client, outcomes, message):
    with pytest.raises(tabq.InvalidInput, match=message):
        client.create_world(tabq.Model(0, ["go"], outcomes))


def test_an_error_in_the_users_function_is_its_own(client):
    def outcomes(state, action):
        yield state + "1", 1, 0

    with pytest.raises(TypeError, match="unsupported operand"):
        client.create_world(tabq.Model(0, ["go"], outcomes))


def test_exploring_stops_at_the_limits(monkeypatch):
    counting = tabq.Model(0, ["up"], lambda n, _: [(n + 1, 1, 0)], max_states=100)
    with pytest.raises(tabq.LimitExceeded, match=r"100 states in a Model; one of the last was 100"):
        counting.to_message()
    monkeypatch.setattr(models, "_OUTCOMES", models._OUTCOMES._replace(most=50))
    endless = tabq.Model(0, ["go"], lambda *_: itertools.repeat((0, 0.1, 0)))
    with pytest.raises(tabq.LimitExceeded, match="50 outcomes"):
        endless.to_message()


def test_exploring_shows_its_progress_in_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    tabq.Model(0, ["stay"], lambda *_: [(0, 1, 0)]).to_message()
    assert "Exploring" in capsys.readouterr().err
