"""The most that a call may ask for, or the server take on. docs/operating.md lists them all."""

from tabq_engine.errors import Limit

# Requests
REQUEST_BYTES = Limit(256 * 2**20, "bytes in a request")
OPTION_BYTES = Limit(32 * 2**20, "bytes of options in a request")
JSON_VALUES = Limit(50_000_000, "values in a JSON text")
LONG_CALLS = Limit(256, "long calls at once")

# Files
FILES = Limit(10_000, "files in a world")
UNZIPPED_BYTES = Limit(2**30, "bytes in unzipped files")
WORKBOOK_GROWTH = Limit(100, "times that a large workbook may grow when unzipped")
WORKBOOK_FIELDS = Limit(50_000_000, "fields in a workbook")
SHEET_ROWS = Limit(2**20, "rows in a sheet")
ARRAY_NUMBERS = Limit(32_000_000, "numbers in an array")
MAP_CHARACTERS = Limit(64_000_000, "characters in a map")
LINE_LENGTH = Limit(1_000_000, "characters in a line of a table")
COLUMNS = Limit(20_000, "columns in a table")
FIELDS = Limit(300_000_000, "fields in a table")

# Worlds
STATES = Limit(4_000_000, "states in a world")
ACTIONS = Limit(10_000, "actions in a world")
TABLE_VALUES = Limit(32_000_000, "states times actions in a world")
TRANSITIONS = Limit(50_000_000, "transitions in a world")
NAME_LENGTH = Limit(2_000, "characters in the name of a state, an action or a file")
STATE_NAMES = Limit(250_000_000, "characters in all the names of a world's states")
ACTION_NAMES = Limit(1_000_000, "characters in all the names of a world's actions")
NOTE_CHARACTERS = Limit(100_000, "characters in the notes given with a world")
ENTRIES = Limit(1_000, "entries in a legend or in the columns option")
OBSERVATION_SIZE = Limit(1_000, "numbers in an observation")
MAX_STEPS = Limit(10_000_000, "steps in an episode (max_steps)")

# Training
RUNS = Limit(1_000_000, "runs in a call")
SETTINGS = Limit(10_000, "settings in a sweep")
BINS = Limit(2_000_000, "bins along all the axes of a table")
SNAPSHOT_BYTES = Limit(20 * 2**30, "bytes of snapshots in a call")
QUEUED_RUNS = Limit(5_000_000, "runs waiting in the queue")
REPORTED_RUNS = Limit(10_000, "runs in a worker's report")

# Answers
SOLVER_WORK = Limit(10_000_000_000, "transitions visited by the solver")
REPLAY_STEPS = Limit(2_000_000_000, "steps replayed to explain an episode")
SUMMARY_RUNS = Limit(5_000_000, "runs in a summary")
SUMMARY_ROWS = Limit(100_000, "rows in a summary")
ANSWER_NAMES = Limit(100_000_000, "characters of names in an explanation or a page")
CSV_CHARACTERS = Limit(2**30, "characters of CSV in an answer")
