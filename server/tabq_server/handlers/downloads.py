"""The calls whose answers REST also sends as CSV, in the same columns as the client saves."""

import numpy as np

from tabq_engine.turns import in_pieces
from tabq_proto import spreadsheets
from tabq_proto.arrays import to_array
from tabq_proto.dicts import to_dict
from tabq_proto.labels import cell_labels
from tabq_proto.observing import Lookup
from tabq_proto.spreadsheets import QTableCsv, Spreadsheet
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.policies_pb2 import QTable
from tabq_server import limits
from tabq_server.handlers import curves, runs, solutions, summaries
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.chunks import merged
from tabq_server.handlers.paging import LARGEST_PAGE_SIZE


def list_runs(backend: Backend, request: calls.ListRunsRequest) -> Spreadsheet:
    """Every run that matches, since a CSV has no place for the next page's token."""
    found = []
    request.page_size, request.in_columns = LARGEST_PAGE_SIZE, False
    while True:
        page = runs.list_runs(backend, request)
        limits.RUNS.check(page.total_size, "choose a world or an experiment, or list them as JSON")
        found += [to_dict(run) for run in in_pieces(page.runs, 200)]
        if not page.next_page_token:
            return spreadsheets.of_runs(found)
        request.page_token = page.next_page_token


def get_summary(backend: Backend, request: calls.GetSummaryRequest) -> Spreadsheet:
    """An experiment's settings, ranked."""
    request.curves = 0
    request.ClearField("curve_rows")
    summary = summaries.get_summary(backend, request)
    return spreadsheets.of_summary(map(to_dict, summary.rows), summary.swept)


def get_curve(backend: Backend, request: calls.GetCurveRequest) -> Spreadsheet:
    """A run's learning curve."""
    curve = curves.get_curve(backend, request)
    return spreadsheets.of_curve(curve.episodes, curve.rewards, curve.steps)


def get_q_table(backend: Backend, request: calls.GetQTableRequest) -> QTableCsv:
    """A run's Q-table with its policy."""
    request.omit_cells = True
    return _of_q_table(merged(runs.get_q_table(backend, request)))


def solve(backend: Backend, request: calls.SolveRequest) -> QTableCsv:
    """A world's optimal Q-table with its policy."""
    request.omit_cells = True
    return _of_q_table(merged(solutions.solve(backend, request)).q_table)


def _of_q_table(table: QTable) -> QTableCsv:
    values = to_array(table.values.values, np.float64).reshape(-1, table.values.columns)
    states = table.states[:] or cell_labels(table.grid)
    if table.HasField("simulator") and not states:
        states = Lookup(table.simulator, []).states.labels()
    return QTableCsv(states, table.actions[:], values, to_array(table.policy, np.int32))
