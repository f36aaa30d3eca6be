"""GetChart: a policy over the values that make a state, which is far smaller than its table."""

import numpy as np

from tabq_engine.errors import InvalidInput
from tabq_proto.arrays import to_array
from tabq_proto.charts import Space, binned_space, labelled_space
from tabq_proto.simulators import axes_of
from tabq_proto.v1.policies_pb2 import QTable
from tabq_proto.v1.service_pb2 import GetQTableRequest, SolveRequest
from tabq_proto.v1.showing_pb2 import Chart, Dimension, GetChartRequest
from tabq_server.handlers import runs, solutions
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.chunks import merged
from tabq_server.handlers.fields import optional

_MOST_TILES = 1_000_000  # which fit in one message


def get_chart(backend: Backend, request: GetChartRequest) -> Chart:
    """GetChart: a tile for each state, or no dimensions where the states can't be charted."""
    table = _table(backend, request)
    chart = Chart(actions=table.picture.actions or table.actions)
    space = _space_of(table)
    if space is None or space.tile_count > _MOST_TILES:
        return chart
    for name, ticks, edges, is_real in space.dimensions:
        dimension = Dimension(name=name, ticks=ticks, edges=edges.tolist() if is_real else ())
        chart.dimensions.append(dimension)
    chart.up, chart.across, *others = space.drawing_order()
    if table.picture.panels:
        chart.dimensions[others[0]].ticks[:] = table.picture.panels
    values = to_array(table.values.values, np.float64).reshape(-1, len(table.actions))
    chart.tiles.extend(space.tiles(values, to_array(table.policy, np.int32)).ravel().tolist())
    return chart


def _table(backend: Backend, request: GetChartRequest) -> QTable:
    if request.HasField("run") == bool(request.world):
        raise InvalidInput("give a run, or else a world for its optimal policy")
    if request.world:
        solve = SolveRequest(world=request.world, omit_cells=True)
        return merged(solutions.solve(backend, solve)).q_table
    wanted = GetQTableRequest(run=request.run, steps=optional(request, "steps"), omit_cells=True)
    return merged(runs.get_q_table(backend, wanted))


def _space_of(table: QTable) -> Space | None:
    axes = axes_of(table.simulator.axes)
    if table.states:
        return labelled_space(table.states, to_array(table.policy, np.int32), table.picture, axes)
    return None if table.simulator.lists_states else binned_space(table.picture, axes)
