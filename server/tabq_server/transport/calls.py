"""The calls of the service, and the function that answers each."""

from collections.abc import Callable, Sequence
from typing import Any

from google.protobuf.message import Message

from tabq_proto.spreadsheets import Csv
from tabq_proto.v1 import service_pb2
from tabq_server.handlers import (
    actions,
    charts,
    contents,
    curves,
    downloads,
    episodes,
    experiments,
    explanations,
    plans,
    policies,
    runs,
    settings,
    solutions,
    summaries,
    training,
    work,
    worlds,
)
from tabq_server.handlers.backend import Backend

SERVICE = service_pb2.DESCRIPTOR.services_by_name["TrainingService"]
WATCH = "WatchExperiment"  # it has no handler: Service.watch repeats GetExperiment

# A handler takes its own call's request. It returns the answer, or the chunks of a large one.
HANDLERS: dict[str, Callable[[Backend, Any], Message | Sequence[Message]]] = {
    "CreateWorld": worlds.create_world,
    "GetWorld": worlds.get_world,
    "ListWorlds": worlds.list_worlds,
    "ListStates": contents.list_states,
    "ListTransitions": contents.list_transitions,
    "ExportWorld": contents.export_world,
    "DeleteWorld": worlds.delete_world,
    "ListPresets": worlds.list_presets,
    "ListSettings": settings.list_settings,
    "Train": training.train,
    "GetPlan": plans.get_plan,
    "GetExperiment": experiments.get_experiment,
    "ListExperiments": experiments.list_experiments,
    "CancelExperiment": experiments.cancel_experiment,
    "DeleteExperiment": experiments.delete_experiment,
    "GetSummary": summaries.get_summary,
    "GetRun": runs.get_run,
    "GetBestRun": runs.get_best_run,
    "ListRuns": runs.list_runs,
    "ListSnapshots": runs.list_snapshots,
    "GetQTable": runs.get_q_table,
    "GetAction": actions.get_action,
    "GetChart": charts.get_chart,
    "PlayEpisode": episodes.play_episode,
    "GetCurve": curves.get_curve,
    "Explain": explanations.explain,
    "Evaluate": policies.evaluate,
    "Solve": solutions.solve,
    "GetRewardBound": solutions.get_reward_bound,
    "GetWork": work.get_work,
    "ReportWork": work.report_work,
    "GetReplay": explanations.get_replay,
}

# What answers a REST request that has "Accept: text/csv".
CSV_HANDLERS: dict[str, Callable[[Backend, Any], Csv]] = {
    "ListTransitions": contents.world_csv,
    "ExportWorld": contents.world_csv,
    "ListRuns": downloads.list_runs,
    "GetSummary": downloads.get_summary,
    "GetCurve": downloads.get_curve,
    "GetQTable": downloads.get_q_table,
    "Solve": downloads.solve,
}
