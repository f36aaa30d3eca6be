"""Playing a chain's episodes, for when its exact totals would cost too much."""

import numpy as np

from tabq_engine.mdp import CONTINUES, GOAL, Floats, Longs, Mdp
from tabq_engine.native.compiler import compiled, kernel
from tabq_engine.native.pieces import may_go_on
from tabq_engine.native.random import INCREMENT, scramble
from tabq_engine.turns import NextPiece, compiled_pieces

_FEWEST_EPISODES, _MOST_EPISODES = 10, 1_000
_MOST_STEPS = 30_000_000


def play(chain: Mdp, seed: int) -> Floats:
    """A row of (reward, success, steps) for each episode. Long episodes make for fewer rows."""
    episodes = np.empty((_MOST_EPISODES, 3))
    with compiled_pieces() as pieces:
        return episodes[: _play(chain, seed, episodes, *pieces)]


@compiled
def _play(chain: Mdp, seed: int, episodes: Floats, piece: Longs, next_piece: NextPiece) -> int:
    all_steps = 0
    for episode in range(_MOST_EPISODES):
        if all_steps >= _MOST_STEPS and episode >= _FEWEST_EPISODES:
            return episode
        counter = scramble(np.uint64(seed * _MOST_EPISODES + episode) + INCREMENT)
        state = _pick(chain.start, 0, chain.n_states, counter)
        piece[0] -= state
        reward, steps, ending = 0.0, 0, np.uint8(CONTINUES)
        while steps < chain.max_steps and ending == CONTINUES:
            if not may_go_on(piece, next_piece):
                return 0
            counter += INCREMENT
            outcome = _pick(chain.probability, chain.first[state], chain.first[state + 1], counter)
            piece[0] -= 1 + outcome - chain.first[state]
            state, ending = chain.next_state[outcome], chain.ending[outcome]
            reward += chain.reward[outcome]
            steps += 1
        episodes[episode, 0] = reward
        episodes[episode, 1] = ending == GOAL
        episodes[episode, 2] = steps
        all_steps += steps
    return _MOST_EPISODES


@kernel
def _pick(chances: Floats, first: int, end: int, counter: np.uint64) -> int:
    """An index from `first` up to `end`, drawn by its chance with the counter's random number."""
    uniform = scramble(counter) / 2.0**64
    for index in range(first, end - 1):
        if uniform < chances[index]:
            return index
        uniform -= chances[index]
    return end - 1
