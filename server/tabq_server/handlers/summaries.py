"""GetSummary: the settings of one or more experiments ranked, with how sure that ranking is."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from tabq_engine.errors import InvalidInput, NotPossible
from tabq_engine.scoring.intervals import margin_of
from tabq_engine.settings import SETTINGS
from tabq_engine.turns import give_way, in_pieces
from tabq_proto.v1.runs_pb2 import Band, Summary, SummaryRow
from tabq_proto.v1.service_pb2 import GetRewardBoundRequest, GetSummaryRequest
from tabq_server import limits
from tabq_server.experiments.bands import AXES, snapshot_bands, training_bands
from tabq_server.experiments.ranking_verdicts import ranking_verdict
from tabq_server.experiments.rankings import MEASURES, Group, Measure, pooled, ranked
from tabq_server.experiments.verdicts import ESTIMATED
from tabq_server.handlers.backend import Backend
from tabq_server.handlers.curves import max_points_of
from tabq_server.handlers.fields import check_choice, optional, within
from tabq_server.handlers.lookups import find_experiment
from tabq_server.handlers.messages import settings_message
from tabq_server.handlers.solutions import get_reward_bound
from tabq_server.store import experiments, runs, statuses, worlds
from tabq_server.store.database import Connection
from tabq_server.store.schema import Row

_MOST_EXPERIMENTS = 1_000
_MOST_CURVES = 32
_MOST_RUNS_IN_A_CURVE = 1_000
_SUMMARISE_FEWER = "summarise fewer experiments at once"


def get_summary(backend: Backend, request: GetSummaryRequest) -> Summary:
    """GetSummary: a row for each setting, the best first."""
    rank_by = request.rank_by or "total_reward"
    check_choice("rank_by", rank_by, MEASURES)
    over = request.over or "episodes"
    check_choice("over", over, AXES)
    max_points, measure = max_points_of(request), MEASURES[rank_by]
    with backend.database.read() as connection:
        found = _experiments(connection, [request.experiment, *request.others])
        limits.SUMMARY_RUNS.check(sum(one.run_count for one in found), _SUMMARISE_FEWER)
        world = worlds.describe(connection, found[0].world_id).description
        groups = _all_groups(connection, found, measure)
    if measure.is_time_to_optimal:
        _check_stops_when_optimal(groups, world["kind"])
    groups = ranked(groups, shares_an_error=(world["kind"], rank_by) == ("log", "total_reward"))

    bound = GetRewardBoundRequest(world=found[0].world_id)
    best_reward = get_reward_bound(backend, bound).total_reward if request.regret else None
    rows = list(map(_row, in_pieces(groups, 10)))
    with backend.database.read() as connection:
        for index in _rows_with_curves(request, len(rows)):
            bands = _bands(connection, groups[index], over, max_points, best_reward)
            for name, band in bands.items():
                getattr(rows[index], name).CopyFrom(band)

    sampled = any(group.mean("margin") is not None for group in groups)
    sentences = [ranking_verdict(groups)]
    if any(statuses.is_under_way(experiment) for experiment in found):
        sentences.append("Training goes on, so this may change.")
    if sampled:
        sentences.append("Some scores are sampled.")
    if world["estimated"]:
        sentences.append(ESTIMATED)
    return Summary(
        rows=rows,
        swept=found[0].swept if len(found) == 1 else _differing_settings(groups),
        verdict=" ".join(sentences),
        estimated=world["estimated"],
        sampled=sampled,
        rank_by=rank_by,
    )


def _experiments(connection: Connection, ids_or_names: Sequence[str]) -> list[Row]:
    within("the number of experiments", len(ids_or_names), 1, _MOST_EXPERIMENTS)
    found = (find_experiment(connection, key) for key in ids_or_names)
    first, *others = {experiment.id: experiment for experiment in found}.values()
    for other in others:
        if other.world_id != first.world_id:
            raise InvalidInput(
                f"experiments {first.id} and {other.id} are on different worlds, so their scores "
                "can't be compared; summarise each by itself"
            )
    return [first, *others]


def _all_groups(connection: Connection, found: Sequence[Row], measure: Measure) -> list[Group]:
    """Runs that began from a table aren't fixed by their settings and seed, so they stay apart."""
    fresh: list[Group] = []
    continued: list[Group] = []
    for experiment in found:
        groups = continued if experiments.has_origin(connection, experiment.id) else fresh
        groups += in_pieces(_groups(connection, experiment.id, measure), 100)
        limits.SUMMARY_ROWS.check(len(fresh) + len(continued), _SUMMARISE_FEWER)
    return (pooled(fresh) if len(found) > 1 else fresh) + continued


def _groups(connection: Connection, experiment_id: int, measure: Measure) -> Iterator[Group]:
    """The runs come in order of setting, so one setting's are a slice."""
    columns = runs.results(connection, experiment_id)
    for setting_id, settings in experiments.settings_of(connection, experiment_id).items():
        first, end = np.searchsorted(columns["setting_id"], [setting_id, setting_id + 1])
        ended = {name: column[first:end] for name, column in columns.items()}
        yield Group(experiment_id, settings, ended, measure)


def _check_stops_when_optimal(groups: Sequence[Group], kind: str) -> None:
    if kind != "model":
        raise NotPossible(f"a {kind} has no known optimum, so its runs can't be ranked by steps")
    if not all(group.settings["until_optimal"] for group in groups):
        raise NotPossible(
            "ranking by steps needs runs that stop once they are optimal; train with until_optimal"
        )


def _differing_settings(groups: Sequence[Group]) -> list[str]:
    def values_of(name: str) -> set[object]:
        return {group.settings[name] for group in groups if name in group.settings}

    return [name for name in SETTINGS if len(values_of(name)) > 1]


def _row(group: Group) -> SummaryRow:
    succeeded, values = group.succeeded, group.values
    row = SummaryRow(
        settings=settings_message(group.settings),
        experiment=group.experiment_id,
        succeeded_count=len(succeeded["id"]),
        failed_count=group.failed_count,
        mean=group.mean(group.measure.column),
        optimal_share=group.mean("optimal"),
        loop_share=group.mean("loops"),
        total_reward=group.mean("total_reward"),
        training_reward=group.mean("training_reward"),
        steps=group.mean("steps"),
        tied_with_first=len(values) > 0 and not group.is_beaten,
    )
    if len(values):
        row.median = np.median(values)
        row.best, row.best_run = _best_run(group)
    if len(values) > 1:
        margin = float(margin_of(values))
        row.low, row.high = row.mean - margin, row.mean + margin
    if group.comparison:
        row.wins, row.losses, row.p_value = group.comparison
    return row


def _best_run(group: Group) -> tuple[float, int]:
    """Its value of the measure, and its id."""
    column = group.measure.column
    if column == "total_reward":  # in a simulator, the highest score would be partly luck
        candidates, best = group.succeeded, group.succeeded["rank"].argmin()
    else:
        candidates = group.ended
        best = np.lexsort((np.isnan(candidates["total_reward"]), -group.sample.merits))[0]
    return candidates[column][best], candidates["id"][best]


def _rows_with_curves(request: GetSummaryRequest, row_count: int) -> Collection[int]:
    """Their indices."""
    if not request.curve_rows:
        count = within("curves", optional(request, "curves", 8), 0, _MOST_CURVES)
        return range(min(count, row_count))
    within("the number of rows with curves", len(request.curve_rows), 1, _MOST_CURVES)
    return {within("a row with curves", place, 1, row_count) - 1 for place in request.curve_rows}


def _bands(
    connection: Connection, group: Group, over: str, max_points: int, best_reward: float | None
) -> dict[str, Band]:
    run_ids = group.succeeded["id"][:_MOST_RUNS_IN_A_CURVE].tolist()
    give_way()
    if not (curves := runs.curves(connection, run_ids)):
        return {}
    if group.settings["exploring_starts"]:
        best_reward = None  # it is the best from the world's own start
    bands = training_bands(curves, over, max_points, best_reward)
    if group.settings["snapshot_every"]:
        scores = [runs.snapshot_scores(connection, run_id) for run_id in run_ids]
        bands |= snapshot_bands(scores, over, max_points)
    return bands
