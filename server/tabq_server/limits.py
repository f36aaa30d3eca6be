"""The most that one call may ask for. Each is checked before the memory is taken."""

from tabq_engine.errors import Limit

REQUEST_BYTES = Limit(256 * 2**20, "bytes in a request")
STATES = Limit(4_000_000, "states in a world")
ACTIONS = Limit(10_000, "actions in a world")
TABLE_CELLS = Limit(32_000_000, "states times actions in a world")
TRANSITIONS = Limit(50_000_000, "transitions in a world")
OBSERVATION_SIZE = Limit(1_000, "numbers in an observation")
MAX_STEPS = Limit(10_000_000, "steps in an episode (max_steps)")
RUNS = Limit(1_000_000, "runs in a call")
SETTINGS = Limit(10_000, "settings in a sweep")
SNAPSHOT_BYTES = Limit(20 * 2**30, "bytes of snapshots in a call")
QUEUED_RUNS = Limit(5_000_000, "runs waiting in the queue")
SOLVER_WORK = Limit(10_000_000_000, "transitions visited by the solver")
CSV_CHARACTERS = Limit(2**30, "characters of CSV in an answer")
LONG_CALLS = Limit(256, "long calls at once")
REPLAY_STEPS = Limit(2_000_000_000, "steps replayed to explain an episode")
