"""The calls that compute the best that can be done in a model."""

import numpy as np

from tabq_engine.environments.finite_model import FiniteModel
from tabq_engine.errors import InvalidInput, LimitExceeded, NotPossible
from tabq_engine.scoring.score import ten_digits
from tabq_engine.solving import solver
from tabq_engine.wording import counted
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.policies_pb2 import Iteration, RewardBound, Solution
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.chunks import q_table_chunks
from tabq_server.handlers.fields import optional
from tabq_server.handlers.logs import refuse_if_only_counted
from tabq_server.handlers.lookups import as_model
from tabq_server.handlers.policies import discount_for, evaluation_of
from tabq_server.worlds.logs.world import LogWorld
from tabq_server.worlds.pictures import picture_of

_ITERATIONS_PER_CHUNK = 30_000  # about a megabyte


def solve(backend: Backend, request: calls.SolveRequest) -> list[Solution]:
    """Solve: the optimal policy's scores, then its table, then the method's history."""
    world = as_model(backend.load(request))
    refuse_if_only_counted(world)
    tolerance = optional(request, "tolerance")
    if tolerance is not None and not 0 < tolerance < np.inf:
        raise InvalidInput(f"tolerance must be a number above 0, not {tolerance:g}")
    discount = discount_for(world, optional(request, "discount"))
    solution = _solution(world.environment, discount, tolerance, request.method)
    about = Solution(
        evaluation=evaluation_of(world, solution.policy, discount),
        value=solution.value,
        tolerance=solution.tolerance,
        method=request.method,
        notes=[*world.notes, *_notes(solution, tolerance)],
    )
    table = q_table_chunks(
        world.id, world.labels, solution.q, solution.policy, request.omit_cells, world.counts()
    )
    table[0].picture.CopyFrom(picture_of(world.labels, world.describe_look(), lambda: world.mdp))
    chunks = [about, *(Solution(q_table=chunk) for chunk in table)]
    for first in range(0, len(solution.history), _ITERATIONS_PER_CHUNK):
        iterations = solution.history[first : first + _ITERATIONS_PER_CHUNK]
        chunks.append(Solution(history=[Iteration(**one._asdict()) for one in iterations]))
    return chunks


def _solution(
    model: FiniteModel, discount: float, tolerance: float | None, method: str
) -> solver.Solution:
    if not method:
        try:
            # Scoring needs the default tolerance anyway, and that serves a looser one too.
            return model.solution(discount, tolerance)
        except LimitExceeded:
            if not tolerance or tolerance <= model.solver.default_tolerance:
                raise
    return model.solver.solve(discount, tolerance, method)


def _notes(solution: solver.Solution, tolerance: float | None) -> list[str]:
    notes = []
    if tolerance and solution.tolerance > tolerance:
        notes.append(
            f"with values this large, rounding leaves them sure only to {solution.tolerance:.0e}"
        )
    if solution.q.max() == np.inf:
        unbounded = int(np.count_nonzero(solution.q.max(axis=1) == np.inf))
        notes.append(
            f"the value is infinite in {counted(unbounded, 'state')} that no episode reaches, "
            "since a loop pays there"
        )
    return notes


def get_reward_bound(backend: Backend, request: calls.GetRewardBoundRequest) -> RewardBound:
    """GetRewardBound: the most that any policy can earn within the step limit."""
    world = as_model(backend.load(request))
    if isinstance(world, LogWorld):
        raise NotPossible("a log can't show the most that could be earned; see its logged_reward")
    return RewardBound(total_reward=ten_digits(world.environment.reward_bound))
