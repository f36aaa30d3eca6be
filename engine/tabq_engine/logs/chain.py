"""The Markov chain that a way of acting makes of a log's counts."""

import numpy as np

from tabq_engine.logs.counts import Counts, share
from tabq_engine.mdp import CONTINUES, Floats, Ints, Mdp
from tabq_engine.memo import cached_property
from tabq_engine.solving.equations import Equations
from tabq_engine.solving.linear import LinearSolver

_PRECISION = 1e-8  # of an equation, beside the size of its rewards


class Chain:
    """In each state, the next step is drawn from that state's steps in `counts`.

    `weight` makes some outcomes' steps likelier than others'. With a whole log's counts and no
    weights, the chain acts as the log did.
    """

    def __init__(self, counts: Counts, discount: float, weight: Floats | float = 1.0) -> None:
        self.counts, self.discount = counts, discount
        self.step_chance = share(weight, counts.by_state(weight * counts.count)[counts.state])
        self.chance = self.step_chance * counts.count  # of an outcome, by any of its steps
        self._solver = LinearSolver()

    @cached_property
    def values(self) -> Floats:
        """Each state's expected discounted reward."""
        return self.accumulate(self.counts.by_state(self.chance * self.counts.reward))

    def accumulate(self, rewards: Floats, precision: float = _PRECISION) -> Floats:
        """The values if every step from a state paid that state's entry in `rewards`."""
        return self._solve(self._forward, rewards, precision)

    def visits(self, start: Floats) -> Floats:
        """How often an episode is expected in each state, with later visits discounted."""
        backward = self._equations(self.counts.next_state, self.counts.state)
        return np.maximum(self._solve(backward, start, _PRECISION), 0)

    def residuals(self) -> Floats:
        """r + γ·V(s′) − V(s) for each outcome: how much better it is than expected."""
        return self.counts.returns(self.values, self.discount) - self.values[self.counts.state]

    def to_mdp(self, like: Mdp) -> Mdp:
        """The chain as an MDP with one action, and with another's starts and step limit."""
        counts, possible = self.counts, self.chance > 0
        first = np.searchsorted(counts.state[possible], np.arange(counts.n_states + 1))
        return like._replace(
            n_actions=1,
            first=first.astype(np.int32),
            next_state=counts.next_state[possible],
            probability=self.chance[possible],
            reward=counts.reward[possible],
            ending=counts.ending[possible],
        )

    @cached_property
    def _forward(self) -> Equations:
        return self._equations(self.counts.state, self.counts.next_state)

    def _equations(self, source: Ints, target: Ints) -> Equations:
        links = np.flatnonzero((self.chance > 0) & (self.counts.ending == CONTINUES))
        links = links[np.argsort(source[links], kind="stable")]
        first = np.searchsorted(source[links], np.arange(self.counts.n_states + 1))
        return Equations(
            n_actions=1,
            first=first.astype(np.uint32),
            successor=target[links].astype(np.uint32),
            weight=self.chance[links],
            reward=np.zeros(self.counts.n_states),
            discount=self.discount,
        )

    def _solve(self, equations: Equations, rewards: Floats, precision: float) -> Floats:
        slack = precision * float(abs(rewards).mean())
        return self._solver.solve(equations._replace(reward=rewards), slack=slack)
