"""The Python client."""

import os
import uuid
import weakref
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, Unpack

from tabq import local
from tabq.connection import Connection
from tabq.display.progress import last_report
from tabq.references import (
    ExperimentLike,
    RunLike,
    experiment_key,
    policy_fields,
    run_id,
    table_fields,
    world_fields,
)
from tabq.results.policies import Evaluation, Explanation, QTable, Solution, Update
from tabq.results.runs import Curve, Experiment, Run, Runs, Snapshot, World
from tabq.results.summaries import Summary
from tabq.settings import SettingOptions, settings_and_sweep, whole_if_possible
from tabq.sources import WorldOptions, is_gymnasium_id, to_spec
from tabq_engine.errors import Error, InvalidInput, NotFound, NotPossible
from tabq_proto.dicts import to_dict


def connect(
    server: str | None = None,
    *,
    database: str | Path | None = None,
    token: str | None = None,
    tls_ca: str | Path | None = None,
    threads: int | None = None,
    timeout: float = 600,
    patience: float = 60,
) -> "Client":
    """Connect to a server, or start one in this process on a database.

    TABQ_SERVER, TABQ_DATABASE, TABQ_TOKEN and TABQ_TLS_CA fill in what isn't given. A call may
    take `timeout` seconds, and a server that goes away gets `patience` seconds to come back.
    """
    if server and (database or threads):
        raise InvalidInput("a server has its own database and threads; give one or the other")
    if threads is not None and threads < 1:
        raise InvalidInput(f"threads must be at least 1, not {threads}")
    server = server or (None if database else os.environ.get("TABQ_SERVER"))
    with ExitStack() as stack:
        if server:
            token, tls_ca = (
                token or os.environ.get("TABQ_TOKEN"),
                tls_ca or os.environ.get("TABQ_TLS_CA"),
            )
        else:
            embedded = local.start_embedded(
                os.fspath(database or os.environ.get("TABQ_DATABASE", "")), threads
            )
            stack.callback(embedded.stop)
            server, token, tls_ca = embedded.address, None, None
        connection = Connection(server, token, tls_ca, timeout, patience)
        stack.callback(connection.close)
        return Client(connection, stack.pop_all())


class Client:
    """Wherever a world is taken, its name, its id or anything that `create_world` takes will do."""

    def __init__(self, connection: Connection, resources: ExitStack) -> None:
        self._connection, self._call = connection, connection.call
        self._close = weakref.finalize(self, resources.close)

    def close(self) -> None:
        """Runs left unfinished by an embedded server go on when the database is next in use."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Worlds

    def create_world(self, source: object, **options: Unpack[WorldOptions]) -> World:
        """From a preset, a path, Grid, Transitions, Arrays, a DataFrame, a Gymnasium env or id."""
        return World.of(self._call("CreateWorld", spec=to_spec(source, **options)))

    def get_world(self, world: object, **options: Unpack[WorldOptions]) -> World:
        """Describe a world, without storing it if it is new."""
        fields = self._world_to_use(world, options)
        if "spec" in fields:
            return World.of(self._call("CreateWorld", **fields, validate_only=True))
        return World.of(self._call("GetWorld", **fields))

    def list_worlds(self, limit: int | None = None) -> list[World]:
        return list(map(World.of, self._connection.pages("ListWorlds", "worlds", limit)))

    def list_presets(self) -> dict[str, str]:
        return {preset.name: preset.description for preset in self._call("ListPresets").presets}

    def delete_world(self, world: object, *, force: bool = False) -> None:
        self._call("DeleteWorld", world=self._stored_world(world), force=force)

    # Experiments

    def train(
        self,
        world: object = None,
        *,
        runs: int = 1,
        seed: int | None = None,
        name: str = "",
        labels: Mapping[str, str] | None = None,
        from_run: RunLike | None = None,
        from_table: object = None,
        world_options: WorldOptions | None = None,
        wait: bool = True,
        progress: bool = True,
        fetch_runs: bool = True,
        **settings: Unpack[SettingOptions],
    ) -> Experiment:
        """Train `runs` seeds of each setting. A list in place of a value makes a sweep.

        Ctrl-C cancels the runs that haven't ended. `fetch_runs=False` leaves `.runs` empty.
        """
        single, sweep = settings_and_sweep(settings)
        request = {
            **self._world_to_use(world, world_options),
            **{"settings": single, "sweep": sweep, "name": name, "labels": labels},
            **{"runs": whole_if_possible(runs), "seed": seed, "request_id": uuid.uuid4().hex},
            "from_run": None if from_run is None else run_id(from_run),
            **table_fields(from_table, "from_table", "from_file"),
        }
        queued = None
        try:
            queued = self._call("Train", **request)
            if not wait:
                return self._experiment(queued, fetch_runs)
            ended = last_report(self._connection.watch(str(queued.id)), progress)
        except KeyboardInterrupt:
            with suppress(Error):  # asking again finds out whether the request had arrived
                self._call(
                    "CancelExperiment",
                    experiment=str((queued or self._call("Train", **request)).id),
                )
            raise
        ended.notes.extend(queued.notes)
        return self._experiment(ended, fetch_runs)

    def wait(
        self, experiment: ExperimentLike, *, progress: bool = True, fetch_runs: bool = True
    ) -> Experiment:
        """Ctrl-C stops the waiting, not the training."""
        reports = self._connection.watch(experiment_key(experiment))
        return self._experiment(last_report(reports, progress), fetch_runs)

    def watch(self, experiment: ExperimentLike) -> Iterator[Experiment]:
        """Its progress, without its runs, until it ends."""
        yield from map(Experiment.of, self._connection.watch(experiment_key(experiment)))

    def get_experiment(self, experiment: ExperimentLike, *, fetch_runs: bool = True) -> Experiment:
        return self._experiment(
            self._call("GetExperiment", experiment=experiment_key(experiment)), fetch_runs
        )

    def list_experiments(
        self,
        world: object = None,
        *,
        name: str = "",
        labels: Mapping[str, str] | None = None,
        limit: int | None = None,
    ) -> list[Experiment]:
        wanted = {"world": self._stored_world(world), "name": name, "labels": labels}
        return list(
            map(
                Experiment.of,
                self._connection.pages("ListExperiments", "experiments", limit, **wanted),
            )
        )

    def get_summary(self, experiment: ExperimentLike, *, curves: int | None = None) -> Summary:
        return Summary.of(
            self._call("GetSummary", experiment=experiment_key(experiment), curves=curves)
        )

    def cancel_experiment(self, experiment: ExperimentLike) -> Experiment:
        return Experiment.of(self._call("CancelExperiment", experiment=experiment_key(experiment)))

    def delete_experiment(self, experiment: ExperimentLike) -> None:
        self._call("DeleteExperiment", experiment=experiment_key(experiment))

    # Runs

    def get_run(self, run: RunLike) -> Run:
        return Run.of(self._call("GetRun", run=run_id(run)))

    def best_run(self, world: object, **options: Unpack[WorldOptions]) -> Run:
        """The run with the highest total reward, over all experiments on the world."""
        return Run.of(self._call("GetBestRun", world=self._stored_world(world, options)))

    def list_runs(
        self,
        world: object = None,
        *,
        experiment: ExperimentLike | None = None,
        status: str = "",
        order_by: str = "best",
        limit: int | None = None,
        **settings: Unpack[SettingOptions],
    ) -> Runs:
        """Ordered by "best", "worst", "newest" or "oldest"."""
        single, sweep = settings_and_sweep(settings)
        if sweep:
            raise InvalidInput(f"filter by one value of {min(sweep)}, not a list")
        wanted = {"world": self._stored_world(world), "status": status, "settings": single}
        wanted["experiment"] = "" if experiment is None else experiment_key(experiment)
        return Runs(
            map(
                Run.of,
                self._connection.pages("ListRuns", "runs", limit, order_by=order_by, **wanted),
            )
        )

    def list_snapshots(self, run: RunLike) -> list[Snapshot]:
        found = self._connection.pages("ListSnapshots", "snapshots", None, run=run_id(run))
        return [Snapshot(**to_dict(snapshot)) for snapshot in found]

    def get_q_table(self, run: RunLike, episode: int | None = None) -> QTable:
        return QTable.of(self._call("GetQTable", run=run_id(run), episode=episode, omit_cells=True))

    def get_curve(self, run: RunLike) -> Curve:
        return Curve.of(self._call("GetCurve", run=run_id(run)))

    def explain(
        self, run: RunLike, episode: int | None = None, *, limit: int | None = None, skip: int = 0
    ) -> Explanation:
        plain = to_dict(
            self._call("Explain", run=run_id(run), episode=episode, limit=limit, skip=skip)
        )
        return Explanation(
            updates=[Update(**u) for u in plain["updates"]], update_count=plain["update_count"]
        )

    # Policies

    def evaluate(
        self,
        run: RunLike | None = None,
        episode: int | None = None,
        *,
        world: object = None,
        q_table: object = None,
        policy: object = None,
        discount: float | None = None,
        find_mistakes: bool = False,
        **options: Unpack[WorldOptions],
    ) -> Evaluation:
        """Score a run's snapshot; or, on a world, a Q-table or a policy, or the path of one."""
        request = {
            **self._world_to_use(world, options),
            **({} if policy is None else policy_fields(policy)),
            **table_fields(q_table, "q_table", "file"),
            "run": None if run is None else run_id(run),
        }
        answer = self._call(
            "Evaluate", **request, episode=episode, discount=discount, find_mistakes=find_mistakes
        )
        return Evaluation.of(answer)

    def solve(
        self,
        world: object,
        discount: float | None = None,
        *,
        tolerance: float | None = None,
        **options: Unpack[WorldOptions],
    ) -> Solution:
        fields = self._world_to_use(world, options)
        return Solution.of(
            self._call("Solve", **fields, discount=discount, tolerance=tolerance, omit_cells=True)
        )

    def get_reward_bound(self, world: object) -> float:
        """The highest total reward that any policy could earn within the step limit."""
        return float(self._call("GetRewardBound", **self._world_to_use(world)).total_reward)

    def _experiment(self, message: Any, fetch_runs: bool) -> Experiment:
        experiment = Experiment.of(message)
        if not fetch_runs:
            return experiment
        return replace(experiment, runs=self.list_runs(experiment=experiment, order_by="oldest"))

    def _world_to_use(
        self, world: object, options: Mapping[str, Any] | None = None, as_name: bool = False
    ) -> dict[str, Any]:
        """What only looks like a path or a Gymnasium id may be a stored world's name."""
        try:
            fields = world_fields(world, options)
            if not as_name and is_gymnasium_id(fields.get("world", "")):
                return {"spec": to_spec(world)}
        except (NotFound, NotPossible):
            with suppress(NotFound):
                if isinstance(world, str) and not options:
                    return {"world": self._call("GetWorld", world=world).id}
            raise
        return fields

    def _stored_world(self, world: object, options: Mapping[str, Any] | None = None) -> str:
        """A source stands for its content as it is now."""
        fields = self._world_to_use(world, options, as_name=True)
        if "world" in fields:
            return str(fields["world"])
        built = self._call("CreateWorld", **fields, validate_only=True)
        try:
            return str(self._call("GetWorld", world=built.id).id)
        except NotFound:
            raise NotFound(
                "nothing has been trained on this content with these options; "
                f'train it, or ask by a name such as "{built.name}" for the world that has it'
            ) from None
