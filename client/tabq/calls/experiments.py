"""Training, and following, comparing and deleting experiments."""

import secrets
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

from tabq.calls.runs import RunCalls
from tabq.display.progress import last_report
from tabq.references import (
    ExperimentLike,
    RunLike,
    experiment_key,
    q_table_fields,
    run_id,
)
from tabq.results.experiments import Experiment
from tabq.results.plans import Plan
from tabq.results.q_tables import QTable
from tabq.results.settings import Setting
from tabq.results.summaries import Summary
from tabq.settings import SettingOptions, settings_and_sweep, whole_if_possible
from tabq.simulators.simulator import made_once
from tabq.sources import WorldOptions
from tabq.sources.arrays import own_discount
from tabq_engine.errors import Error, InvalidInput, NotFound
from tabq_proto.v1 import runs_pb2
from tabq_proto.v1.worlds_pb2 import World


class ExperimentCalls(RunCalls):
    def list_settings(self) -> dict[str, Setting]:
        """The settings that `train` takes, by name: what each means, takes and applies to."""
        described = self._call("ListSettings").settings
        return {setting.name: Setting.from_message(setting) for setting in described}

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
        executor: object = None,
        wait: bool = True,
        progress: bool = True,
        fetch_runs: bool = True,
        **settings: Unpack[SettingOptions],
    ) -> Experiment:
        """Train Q-tables on a world, and return the experiment. Its `best` is the best run.

            client.train("cliff", runs=20, algorithm=["q_learning", "sarsa"], epsilon=0.1)

        Ctrl-C cancels the runs that haven't ended.

        Args:
            world: Where to train. It may be left out with `from_run`.
            runs: How many seeds each setting gets.
            seed: The first seed; run i has seed + i. By default 0, or that of `from_run`.
            name: A name to find the experiment by.
            labels: Labels to find the experiment by.
            from_run: A succeeded run to train further. Its world and settings carry over.
            from_table: A Q-table to start from: anything that `evaluate` takes as `q_table`.
            world_options: For a source, the options that `create_world` takes.
            executor: For a simulator of your own: a Dask client to train on, in place of worker
                processes on this machine.
            wait: If False, return as soon as the runs are queued; `wait` gets the result later.
            progress: Whether to show a progress bar on work that takes a while.
            fetch_runs: If False, leave the experiment's `runs` empty, which is quicker if huge.
            **settings: Such as algorithm, learning_rate, discount, epsilon and episodes; see
                `list_settings`. tabq chooses those that are left out. A list in place of a value
                makes a sweep, in which every combination is trained on the same seeds.
        """
        request, own = self._train_request(
            world, runs, seed, from_run, from_table, world_options, settings
        )
        request |= {"name": name, "labels": labels, "request_id": uuid.uuid4().hex}
        if executor is not None:
            _check_executor(executor, own)
        if own:
            request["lease"] = _new_lease_id()
        queued = None
        try:
            queued = self._call("Train", **request)
            if own:
                self._simulators.hosting.start(queued.id, own.id, executor, request["lease"])
            if not wait:
                return self._experiment(queued, fetch_runs)
            ended = last_report(self._follow(str(queued.id)), progress)
        except KeyboardInterrupt:
            self._abandon(request, queued)
            raise
        ended.notes.extend(queued.notes)
        return self._experiment(ended, fetch_runs)

    def _train_request(
        self,
        world: object,
        runs: int | None,
        seed: int | None,
        from_run: RunLike | None,
        from_table: object,
        world_options: WorldOptions | None,
        settings: SettingOptions,
    ) -> tuple[dict[str, Any], World | None]:
        """The fields that say what to train; and the world, if it has to be trained here."""
        if isinstance(from_table, QTable) and from_table.bins:
            settings.setdefault("bins", from_table.bins)
        beta = own_discount(world) if from_run is None else None
        if beta is not None and settings.get("discount") is None:
            settings["discount"] = beta
        single, sweep = settings_and_sweep(settings)
        world = made_once(world)
        carried_over = self._simulators.options_to_continue(world, from_run)
        world_fields = self._world_to_use(world, {**carried_over, **(world_options or {})})
        if isinstance(from_table, QTable) and from_table.bins and from_run is None:
            self._simulators.check_bounds(from_table, world_fields)
        own = self._simulators.to_train(world, world_fields, from_run)
        if own and from_run is not None:
            world_fields = {"world": own.id}
        request = {
            **world_fields,
            "settings": single,
            "sweep": sweep,
            "runs": whole_if_possible(runs),
            "seed": seed,
            "from_run": None if from_run is None else run_id(from_run),
            **q_table_fields(from_table, "from_table", prefix="from_"),
        }
        return request, own

    def _abandon(self, request: Mapping[str, Any], queued: runs_pb2.Experiment | None) -> None:
        """Cancel what a Train request started, if the server can be reached at once."""
        with suppress(Error):
            # With no answer yet, the request may still have arrived. Sending it again under the
            # same request_id gives its experiment, and starts no second one.
            queued = queued or self._connection.call_briefly("Train", **request)
            self._connection.call_briefly("CancelExperiment", experiment=str(queued.id))
        if queued and "lease" in request:
            self._simulators.hosting.stop([queued.id])

    def get_plan(
        self,
        experiment: ExperimentLike | None = None,
        *,
        world: object = None,
        runs: int | None = None,
        seed: int | None = None,
        from_run: RunLike | None = None,
        from_table: object = None,
        world_options: WorldOptions | None = None,
        **settings: Unpack[SettingOptions],
    ) -> Plan:
        """What an experiment trains, or what `train` would, with the defaults filled in.

            client.get_plan(world="cliff", epsilon=[0.1, 0.3]).settings["episodes"]

        Args:
            experiment: One that is stored.
            world: In place of an experiment: as in `train`. Nothing is stored or trained.
            runs: With a world, as in `train`.
            seed: Likewise.
            from_run: Likewise.
            from_table: Likewise.
            world_options: Likewise.
            **settings: Likewise.
        """
        arguments = world, runs, seed, from_run, from_table, world_options
        if experiment is None:
            request, _ = self._train_request(*arguments, settings)
            return Plan.from_message(self._call("GetPlan", train=request))
        if settings or any(argument is not None for argument in arguments):
            raise InvalidInput("give an experiment, or else a world with its settings")
        return Plan.from_message(self._call("GetPlan", experiment=experiment_key(experiment)))

    def wait(
        self, experiment: ExperimentLike, *, progress: bool = True, fetch_runs: bool = True
    ) -> Experiment:
        """Wait for an experiment to end, and return it. Ctrl-C stops the waiting, not the training.

        `progress` and `fetch_runs` are as in `train`.
        """
        reports = self._follow(experiment_key(experiment))
        return self._experiment(last_report(reports, progress), fetch_runs)

    def resume(
        self,
        experiment: ExperimentLike,
        simulator: object = None,
        *,
        executor: object = None,
        progress: bool = True,
        fetch_runs: bool = True,
    ) -> Experiment:
        """Finish an experiment on a simulator of your own that was interrupted, and return it.

        Its runs go on from their checkpoints, and end as they would have. `simulator` must be the
        one that was trained; it may be left out if this client has had it. The other arguments are
        as in `train`.
        """
        found = self._call("GetExperiment", experiment=experiment_key(experiment))
        if found.status in ("running", "interrupted"):
            world = self._call("GetWorld", world=found.world)
            if simulator is not None:
                self._simulators.recognise(world, simulator)
            if world.simulator.digest:
                hosting = self._simulators.hosting
                hosting.start(found.id, world.id, executor, _new_lease_id(), take_over=True)
        return self.wait(found.id, progress=progress, fetch_runs=fetch_runs)

    def watch(self, experiment: ExperimentLike) -> Iterator[Experiment]:
        """Yield the experiment, without its runs, each time that it changes, until it ends."""
        yield from map(Experiment.from_message, self._follow(experiment_key(experiment)))

    def get_experiment(self, experiment: ExperimentLike, *, fetch_runs: bool = True) -> Experiment:
        """An experiment as it is now. `fetch_runs=False` leaves its `runs` empty."""
        message = self._call("GetExperiment", experiment=experiment_key(experiment))
        return self._experiment(message, fetch_runs)

    def list_experiments(
        self,
        world: object = None,
        *,
        name: str = "",
        labels: Mapping[str, str] | None = None,
        search: str = "",
        status: str = "",
        limit: int | None = None,
    ) -> list[Experiment]:
        """Experiments, the newest first, without their runs.

        Args:
            world: Only those on this world.
            name: Only those of this name.
            labels: Only those with all these labels.
            search: Only those with this in their name or in a label's KEY=VALUE, in any case.
            status: Only those "running", "succeeded", "failed", "cancelled" or "interrupted".
            limit: The most to return; by default, all.
        """
        wanted = {"world": self._stored_world(world), "name": name, "labels": labels}
        wanted |= {"search": search, "status": status}
        found = self._list_all("ListExperiments", "experiments", limit, **wanted)
        return [Experiment.from_message(experiment) for experiment in found]

    def get_summary(
        self,
        experiment: ExperimentLike | Sequence[ExperimentLike],
        *,
        rank_by: str = "total_reward",
        curves: int | Sequence[int] | None = None,
        over: str = "episodes",
        regret: bool = False,
    ) -> Summary:
        """Rank settings by their means, with 95% intervals, and test each against the first.

            client.get_summary([first, second], rank_by="training_reward")

        Args:
            experiment: An experiment, or a list of several on one world.
            rank_by: "total_reward" of the final policy, "training_reward", or "steps" for those
                taken to become optimal, which needs runs that were trained `until_optimal`.
            curves: How many of the best rows come with learning curves: 8 by default, and 32 at
                most. Or a list of those rows' numbers, from 1.
            over: What the curves run over: "episodes" or "steps".
            regret: On a model, whether to compute its reward bound and give curves of regret.
        """
        if isinstance(experiment, str) or not isinstance(experiment, Sequence):
            experiment = [experiment]
        keys = list(map(experiment_key, experiment))
        if not keys:
            raise InvalidInput("give at least one experiment to summarise")
        request: dict[str, object] = {"rank_by": rank_by, "over": over, "regret": regret}
        if isinstance(curves, Sequence):
            request |= {"curves": 0, "curve_rows": list(curves)}
        else:
            request["curves"] = curves
        message = self._call("GetSummary", experiment=keys[0], others=keys[1:], **request)
        return Summary.from_message(message)

    def cancel_experiment(self, experiment: ExperimentLike) -> Experiment:
        """Cancel the runs that haven't ended, keep those that have, and return the experiment."""
        message = self._call("CancelExperiment", experiment=self._id_of(experiment))
        return Experiment.from_message(message)

    def delete_experiment(self, experiment: ExperimentLike) -> None:
        """Delete an experiment with its runs and their snapshots."""
        experiment_id = self._id_of(experiment)
        with suppress(NotFound):  # it was there a moment ago, so an earlier try has deleted it
            self._call("DeleteExperiment", experiment=experiment_id)

    def _follow(self, experiment: str) -> Iterator[runs_pb2.Experiment]:
        if self._simulators.pickles:  # so it may be one that is being trained here
            return self._simulators.hosting.follow(experiment)
        return self._connection.watch(experiment)

    def _id_of(self, experiment: ExperimentLike) -> str:
        """For a call that may be sent again, by when a name could stand for another experiment."""
        return str(self._call("GetExperiment", experiment=experiment_key(experiment)).id)

    def _experiment(self, message: runs_pb2.Experiment, fetch_runs: bool) -> Experiment:
        experiment = Experiment.from_message(message)
        if not fetch_runs:
            return experiment
        return replace(experiment, runs=self.list_runs(experiment=experiment, order_by="oldest"))


def _new_lease_id() -> int:
    """A number that no other lease has. JSON holds it exactly."""
    return secrets.randbits(52) + 1


def _check_executor(executor: object, own: World | None) -> None:
    from tabq.simulators.hosting import crew_of  # which loads the engine

    crew_of(executor)
    if own is None:
        raise InvalidInput("executor is for a simulator of your own; the server trains this")
