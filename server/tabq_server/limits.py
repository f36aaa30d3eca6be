"""The most that one call may ask for. Each is checked before the memory is taken."""

from typing import NamedTuple

from tabq_server.errors import LimitExceeded


class Limit(NamedTuple):
    most: int
    unit: str

    def check(self, amount: float, advice: str = "") -> None:
        if amount > self.most:
            raise self.exceeded(advice, amount)

    def exceeded(self, advice: str = "", amount: float | None = None) -> LimitExceeded:
        asked = "this" if amount is None else f"{amount:,.0f}"
        message = f"{asked} is past the limit of {self.most:,} {self.unit}"
        return LimitExceeded(f"{message}; {advice}" if advice else message)


REQUEST_BYTES = Limit(256 * 2**20, "bytes in a request")
STATES = Limit(4_000_000, "states in a world")
ACTIONS = Limit(10_000, "actions in a world")
TABLE_CELLS = Limit(32_000_000, "states times actions in a world")
TRANSITIONS = Limit(50_000_000, "transitions in a world")
MAX_STEPS = Limit(10_000_000, "steps in an episode (max_steps)")
RUNS = Limit(1_000_000, "runs in a call")
SETTINGS = Limit(10_000, "settings in a sweep")
SNAPSHOT_BYTES = Limit(20 * 2**30, "bytes of snapshots in a call")
QUEUED_RUNS = Limit(5_000_000, "runs waiting in the queue")
SOLVER_WORK = Limit(10_000_000_000, "transitions visited by the solver")
REPLAY_STEPS = Limit(2_000_000_000, "steps replayed to explain an episode")
