"""How many steps of the loop make one piece of work, whatever a step costs."""

import math
import time

from tabq_engine.environments.environment import Environment
from tabq_engine.learning.agents import NO_LOG, Agents
from tabq_engine.native.compiler import Records
from tabq_engine.turns import give_way

_CALL_SECONDS = 0.02
_FIRST_UPDATES = 500  # few enough even for plain Python
_MOST_UPDATES = 20_000_000  # since steps can turn costly at once, as when a queue of plans fills
_ACTIONS_IN_AN_UPDATE = 8  # a wider row costs as several do


class Pace:
    """Advances some agents a piece at a time. Where the pieces end changes nothing they learn."""

    def __init__(self) -> None:
        self._updates = _FIRST_UPDATES  # in one call of the loop
        self._last_step = math.inf  # of all the agents' steps together, at a guess

    def expect(self, agents: Agents, steps: float) -> None:
        """Take a guess at how many more steps each of the agents will take."""
        self._last_step = agents.runs["steps"].sum() + steps * len(agents.runs)

    def advance(self, agents: Agents, environment: Environment, log: Records = NO_LOG) -> None:
        """Give way, then train until all have paused, or for about _CALL_SECONDS."""
        give_way()
        row_cost = max(1, environment.n_actions // _ACTIONS_IN_AN_UPDATE)
        steps = max(1, self._updates // (agents.settings.updates_per_step * row_cost))
        began = time.monotonic()
        to_come = max(self._last_step - agents.runs["steps"].sum(), steps)
        agents.advance(environment, steps, log, to_come)
        if not agents.paused.all():
            speed_up = _CALL_SECONDS / max(time.monotonic() - began, 1e-6)
            updates = int(self._updates * min(max(speed_up, 0.25), 8))
            self._updates = min(max(updates, 10), _MOST_UPDATES)

    def advance_to_pause(
        self, agents: Agents, environment: Environment, log: Records = NO_LOG
    ) -> None:
        """Train until all have paused."""
        self.advance(agents, environment, log=log)
        while not agents.paused.all():
            self.advance(agents, environment, log=log)
