"""Scoring a policy on a world's model."""

import numpy as np

from tabq_engine.errors import InvalidInput, NotPossible
from tabq_engine.learning.checkpoints import read_q_table
from tabq_engine.mdp import Ints, greedy
from tabq_engine.scoring.exact import FRESH_SEED
from tabq_engine.scoring.paths import trace_path
from tabq_engine.settings import checked
from tabq_engine.wording import NO_USE_IN_A_SIMULATOR
from tabq_proto.simulators import labelled_table
from tabq_proto.v1 import service_pb2 as calls
from tabq_proto.v1.policies_pb2 import Evaluation
from tabq_server.experiments.verdicts import better_choices, score_verdict
from tabq_server.handlers import simulators
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.fields import optional
from tabq_server.handlers.inputs import choices_of, policy_by_labels, policy_to_score
from tabq_server.handlers.logs import log_evaluation
from tabq_server.handlers.lookups import as_model, find_run, find_snapshot
from tabq_server.store import runs
from tabq_server.worlds.logs.world import LogWorld
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.simulator_world import SimulatorWorld
from tabq_server.worlds.world import Labels

_EVALUATION_FIELDS = Evaluation.DESCRIPTOR.fields_by_name


def evaluate(backend: Backend, request: calls.EvaluateRequest) -> Evaluation:
    given = {field.name for field, _ in request.ListFields()}
    subjects = given & {"run", "q_table", "policy", "action_indices", "file", "frame"}
    if len(subjects) != 1 or (given & {"episode", "steps"} and "run" not in given):
        raise InvalidInput("give a run, or else a world with one of q_table, policy or file")
    if request.HasField("run"):
        return _evaluate_run(backend, request)
    world = backend.load(request)
    if isinstance(world, SimulatorWorld):
        raise NotPossible("in a simulator, give a run or, in Python, a QTable from get_q_table")
    model = as_model(world)
    policy, notes = policy_to_score(model, request)
    evaluation = _evaluate_policy(request, model, policy, None)
    evaluation.notes.extend(notes)
    return evaluation


def _evaluate_run(backend: Backend, request: calls.EvaluateRequest) -> Evaluation:
    with backend.database.read() as connection:
        run = find_run(connection, request.run)
        moment = optional(request, "episode"), optional(request, "steps")
        snapshot = find_snapshot(connection, run, *moment)
        discount = runs.context(connection, run.setting_id).resolved["discount"]
        own = backend.worlds.load(run.world_id)
        table = (
            simulators.stored_table(connection, own, run, snapshot)
            if isinstance(own, SimulatorWorld)
            else None
        )
    q = read_q_table(snapshot.q, len(own.labels.actions))
    if own.environment.diverged(q[None]).any():
        raise NotPossible(f"run {run.id} had diverged by then; evaluate an earlier snapshot")
    world = backend.load(request) if request.world or request.HasField("spec") else own

    if isinstance(world, SimulatorWorld):
        if world.id == own.id and not world.spec.built_in and moment == (None, None):
            played = simulators.stored_evaluation(run)
        else:
            table = table or labelled_table(world.spec, own.labels.states, q, own.labels.actions)
            played = simulators.play(world, table, run.seed)
        if request.HasField("discount") or request.find_mistakes:
            played.notes.append(NO_USE_IN_A_SIMULATOR)
        return played
    model = as_model(world)
    if table:
        choices = choices_of(q, Labels(own.labels.actions, table.states.labels()))
    elif world.id != own.id:
        choices = choices_of(np.where(own.acting_states()[:, None], q, np.nan), own.labels)
    else:
        return _evaluate_policy(request, model, greedy(q), discount, is_own=True)
    return _evaluate_policy(request, model, policy_by_labels(model, choices), discount)


def _evaluate_policy(
    request: calls.EvaluateRequest,
    world: ModelWorld,
    policy: Ints,
    usual_discount: float | None,
    is_own: bool = False,
) -> Evaluation:
    discount = discount_for(world, optional(request, "discount", usual_discount))
    if isinstance(world, LogWorld):
        return log_evaluation(world, policy, discount, is_own)
    evaluation = evaluation_of(world, policy, discount)
    if request.find_mistakes and (optimum := world.environment.optimum(discount)):
        mistakes = optimum.states[optimum.mistakes(policy)].tolist()
        better_actions = optimum.policy[mistakes].tolist()
        evaluation.mistakes.extend(mistakes)
        evaluation.better_actions.extend(better_actions)
        evaluation.verdict += better_choices(mistakes, better_actions, world)
    return evaluation


def discount_for(world: ModelWorld, given: float | None) -> float:
    """The one given, or else the one that training would use."""
    discount = world.suggested.get("discount") if given is None else given
    if discount is None:
        return world.environment.best_discount
    return float(checked("discount", discount))


def evaluation_of(world: ModelWorld, policy: Ints, discount: float) -> Evaluation:
    """A policy's scores, verdict and path."""
    if isinstance(world, LogWorld):
        return log_evaluation(world, policy, discount)
    [score] = world.environment.score(policy[None], discount, FRESH_SEED)
    path, loop = trace_path(world.mdp, policy, score.loops)
    loop = loop if score.loops else []
    return Evaluation(
        **{name: value for name, value in score._asdict().items() if name in _EVALUATION_FIELDS},
        estimated=world.estimated,
        verdict=score_verdict(score, discount, world.describe_aim()),
        discount=discount,
        text_states=world.labels.are_text,
        path=map(world.labels.state, path),
        loop=map(world.labels.state, loop),
        path_indices=path,
        loop_indices=loop,
    )
