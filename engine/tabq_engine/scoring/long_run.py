"""What a chain that never ends earns a step, in the long run."""

import math

import numpy as np

from tabq_engine.mdp import Mdp
from tabq_engine.native.compiler import compiled
from tabq_engine.scoring.totals import NEGLIGIBLE, SETTLED
from tabq_engine.solving.average import gain_and_bias
from tabq_engine.solving.equations import equations_of

_PUSHING_WORK = 500_000  # outcomes visited: about what the smallest sparse solve costs


def average_reward(chain: Mdp) -> float:
    """The limit of the expected total of n steps, divided by n, from the start."""
    average = _at_rest(chain, _PUSHING_WORK // len(chain.reward))
    if math.isnan(average):
        gain, _ = gain_and_bias(equations_of(chain, 1.0))
        average = float((gain * chain.start).sum())
    return average


@compiled
def _at_rest(chain: Mdp, most_steps: int) -> float:
    """The reward of a step once the distribution stops changing; NaN if it doesn't in time.

    Each step leaves half of every state's probability where it is. That keeps the long-run shares,
    and stops them from going round a cycle for ever.
    """
    present, arriving = chain.start.copy(), np.empty(chain.n_states)
    for _ in range(most_steps):
        for state in range(chain.n_states):
            arriving[state] = present[state] / 2
        reward = 0.0
        for state in range(chain.n_states):
            for outcome in range(chain.first[state], chain.first[state + 1]):
                flow = present[state] * chain.probability[outcome]
                arriving[chain.next_state[outcome]] += flow / 2
                reward += flow * chain.reward[outcome]
        settled = True
        for state in range(chain.n_states):
            change = abs(arriving[state] - present[state])
            settled &= change <= SETTLED / 10 * present[state] + NEGLIGIBLE
            present[state] = arriving[state] if arriving[state] > NEGLIGIBLE else 0.0
        if settled:
            return reward
    return math.nan
