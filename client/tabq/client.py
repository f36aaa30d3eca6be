"""The Python client."""

import os
import uuid
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Self, Unpack

from tabq import local
from tabq.connection import Connection
from tabq.display.progress import last_report
from tabq.references import (
    ExperimentLike,
    RunLike,
    actor_fields,
    experiment_key,
    policy_fields,
    q_table_fields,
    run_id,
    state_fields,
    world_fields,
)
from tabq.results.actions import Action
from tabq.results.contents import State, Transition, states_of, transitions_of
from tabq.results.evaluations import Evaluation, Solution
from tabq.results.experiments import Experiment
from tabq.results.explanations import Explanation
from tabq.results.exports import save_csv_text
from tabq.results.q_tables import QTable
from tabq.results.run_columns import runs_in_columns
from tabq.results.runs import Curve, Run, Runs, Snapshot
from tabq.results.settings import Setting
from tabq.results.summaries import Summary
from tabq.results.worlds import World
from tabq.settings import SettingOptions, settings_and_sweep, whole_if_possible
from tabq.simulators.known import Simulators
from tabq.simulators.observations import name_of
from tabq.sources import WorldOptions, is_gymnasium_id, to_spec
from tabq_engine.errors import Error, InvalidInput, NotFound, NotPossible
from tabq_proto.dicts import to_dict
from tabq_proto.v1 import runs_pb2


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
    """Connect to a server, or start one inside this process on a database.

        with tabq.connect() as client:
            print(client.train("tutorial", runs=20).best)

    Args:
        server: A server's gRPC address, such as "localhost:50051". By default TABQ_SERVER; with
            neither, a server starts inside this process.
        database: For that server: a SQLite file or a postgresql:// URL. By default TABQ_DATABASE,
            or else tabq.db in your data folder.
        token: The token that `server` asks for. By default TABQ_TOKEN.
        tls_ca: A PEM file of the authority that signed its certificate. By default TABQ_TLS_CA.
        threads: How many threads train inside this process, and how many workers on a simulator
            of your own: by default, one for each core.
        timeout: How many seconds a call may take.
        patience: How many seconds a server that goes away gets to come back.
    """
    if server and (database or threads):
        raise InvalidInput("a server has its own database and threads; give one or the other")
    if threads is not None and threads < 1:
        raise InvalidInput(f"threads must be at least 1, not {threads}")
    if not (server or database):
        server = os.environ.get("TABQ_SERVER")
    with ExitStack() as stack:
        if server:
            token = token or os.environ.get("TABQ_TOKEN")
            tls_ca = tls_ca or os.environ.get("TABQ_TLS_CA")
        else:
            location = os.fspath(database or os.environ.get("TABQ_DATABASE", ""))
            embedded = local.start_embedded(location, threads)
            stack.callback(embedded.stop)
            server, token, tls_ca = embedded.address, None, None
        connection = Connection(server, token, tls_ca, timeout, patience)
        stack.callback(connection.close)
        return Client(connection, stack.pop_all(), threads)


class Client:
    """Trains, scores and finds Q-tables on one server. `tabq.connect` makes one.

    Wherever a method takes a world, give a World, its name or id, or any source that
    `create_world` takes. Give a run as a Run or its id, and an experiment as an Experiment, its
    id, or a name for the latest of that name. Every error is a subclass of `tabq.Error`.
    """

    def __init__(self, connection: Connection, resources: ExitStack, cores: int | None) -> None:
        self._connection = connection
        self._simulators = resources.enter_context(closing(Simulators(connection, cores)))
        self._call = connection.call
        self._list_all = connection.list_all
        self._close = weakref.finalize(self, resources.close)

    def close(self) -> None:
        """Disconnect, and stop the server if it is inside this process.

        The runs that such a server leaves unfinished go on when the database is next in use.
        """
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Worlds

    def create_world(self, source: object, **options: Unpack[WorldOptions]) -> World:
        """Store a world, and return what was understood. The same content gives the same world.

            client.create_world(tabq.Grid("S..\\n.#G"), name="room", slip=0.2)

        Args:
            source: A preset's name, the path of a map, a table of transitions or a log, a list
                of paths, a Grid, a Model, Transitions, Arrays, a DataFrame, a Simulator, a
                Gymnasium environment, its id, or a function that makes one.
            **options: Such as name, start, goal, max_steps and horizon; for a grid, also slip,
                wind, legend and the rewards; for a log, columns and caution; for a simulator,
                bounds. docs/worlds.md describes them all.
        """
        world = self._call("CreateWorld", spec=to_spec(source, **options))
        self._simulators.remember(world, source)
        return World.from_message(world)

    def get_world(self, world: object, **options: Unpack[WorldOptions]) -> World:
        """Describe a stored world, or a source with its options, without storing anything."""
        fields = self._world_to_use(world, options)
        if "spec" in fields:
            return World.from_message(self._call("CreateWorld", **fields, validate_only=True))
        return World.from_message(self._call("GetWorld", **fields))

    def list_worlds(self, limit: int | None = None) -> list[World]:
        """The stored worlds, the newest first: all of them, or the first `limit`."""
        return [
            World.from_message(world) for world in self._list_all("ListWorlds", "worlds", limit)
        ]

    def list_states(self, world: object, limit: int | None = None) -> list[State]:
        """A stored world's states or a preset's, with their starts, endings and legal actions."""
        key = self._stored_world(world)
        found = self._list_all("ListStates", "states", limit, world=key)
        return states_of(self._call("GetWorld", world=key), found)

    def list_transitions(self, world: object, limit: int | None = None) -> list[Transition]:
        """A stored world's outcomes or a preset's. A log's are those of its cautious model."""
        key = self._stored_world(world)
        found = self._list_all("ListTransitions", "transitions", limit, world=key)
        return transitions_of(self._call("GetWorld", world=key), found)

    def export_world(self, world: object, path: str | Path) -> None:
        """Save a stored model or a preset as a CSV of transitions that makes the same world."""
        chunks = self._call("ExportWorld", world=self._stored_world(world))
        save_csv_text((part for chunk in chunks for part in chunk.parts), path)

    def list_presets(self) -> dict[str, str]:
        """The built-in worlds, as descriptions by name. Any method takes such a name as a world."""
        return {preset.name: preset.description for preset in self._call("ListPresets").presets}

    def delete_world(self, world: object, *, force: bool = False) -> None:
        """Delete a stored world. One with experiments needs `force`, which deletes them too."""
        self._call("DeleteWorld", world=self._stored_world(world), force=force)

    # Experiments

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
        if isinstance(from_table, QTable) and (bins := from_table.bins):
            settings.setdefault("bins", bins)
        single, sweep = settings_and_sweep(settings)
        carried_over = self._simulators.options_to_continue(world, from_run)
        fields = self._world_to_use(world, {**carried_over, **(world_options or {})})
        own = self._simulators.to_train(world, fields, from_run, executor)
        request = {
            **({"world": own.id} if own and from_run is not None else fields),
            "lease": self._simulators.new_token() if own else None,
            "settings": single,
            "sweep": sweep,
            "name": name,
            "labels": labels,
            "runs": whole_if_possible(runs),
            "seed": seed,
            "request_id": uuid.uuid4().hex,
            "from_run": None if from_run is None else run_id(from_run),
            **q_table_fields(from_table, "from_table", prefix="from_"),
        }
        queued = None
        try:
            queued = self._call("Train", **request)
            if own:
                self._simulators.hosting.start(queued.id, own.id, executor, request["lease"])
            if not wait:
                return self._experiment(queued, fetch_runs)
            ended = last_report(self._simulators.follow(str(queued.id)), progress)
        except KeyboardInterrupt:
            with suppress(Error):
                # With no answer yet, the request may still have arrived. Sending it again under
                # the same request_id gives its experiment, and starts no second one.
                queued = queued or self._call("Train", **request)
                self._call("CancelExperiment", experiment=str(queued.id))
            raise
        ended.notes.extend(queued.notes)
        return self._experiment(ended, fetch_runs)

    def wait(
        self, experiment: ExperimentLike, *, progress: bool = True, fetch_runs: bool = True
    ) -> Experiment:
        """Wait for an experiment to end, and return it. Ctrl-C stops the waiting, not the training.

        `progress` and `fetch_runs` are as in `train`.
        """
        reports = self._simulators.follow(experiment_key(experiment))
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
                self._simulators.hosting.start(
                    found.id, world.id, executor, self._simulators.new_token(), take_over=True
                )
        return self.wait(found.id, progress=progress, fetch_runs=fetch_runs)

    def watch(self, experiment: ExperimentLike) -> Iterator[Experiment]:
        """Yield the experiment, without its runs, each time that it changes, until it ends."""
        yield from map(Experiment.from_message, self._simulators.follow(experiment_key(experiment)))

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
        limit: int | None = None,
    ) -> list[Experiment]:
        """Experiments, the newest first, without their runs.

        Args:
            world: Only those on this world.
            name: Only those of this name.
            labels: Only those with all these labels.
            limit: The most to return; by default, all.
        """
        wanted = {"world": self._stored_world(world), "name": name, "labels": labels}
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
        message = self._call("CancelExperiment", experiment=experiment_key(experiment))
        return Experiment.from_message(message)

    def delete_experiment(self, experiment: ExperimentLike) -> None:
        """Delete an experiment with its runs and their snapshots."""
        self._call("DeleteExperiment", experiment=experiment_key(experiment))

    # Runs

    def get_run(self, run: RunLike) -> Run:
        """A run as it is now, with its settings and its scores."""
        return Run.from_message(self._call("GetRun", run=run_id(run)))

    def best_run(self, world: object, **options: Unpack[WorldOptions]) -> Run:
        """The run with the highest total reward, over all experiments on a world.

        Ties go to the higher success rate, then the fewer steps, then the older run. A source
        stands for its content as it is now, so give the `options` that it was trained with.
        """
        return Run.from_message(self._call("GetBestRun", world=self._stored_world(world, options)))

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
        """The runs that match, as a list that also has `to_csv` and `to_dataframe`.

        Args:
            world: Only those on this world.
            experiment: Only those of this experiment.
            status: Only those "queued", "running", "succeeded", "failed" or "cancelled".
            order_by: "best" or "worst" by total reward; "newest" or "oldest" by time.
            limit: The most to return; by default, all.
            **settings: Only those trained with these values, as in `epsilon=0.1`.
        """
        single, sweep = settings_and_sweep(settings)
        if sweep:
            raise InvalidInput(f"filter by one value of {min(sweep)}, not a list")
        pages = self._connection.pages(
            "ListRuns",
            limit,
            in_columns=True,
            world=self._stored_world(world),
            experiment="" if experiment is None else experiment_key(experiment),
            status=status,
            settings=single,
            order_by=order_by,
        )
        return Runs(chain.from_iterable(map(runs_in_columns, pages)))

    def list_snapshots(self, run: RunLike) -> list[Snapshot]:
        """The moments at which a run's Q-table was kept, the earliest first.

        Those are its start, its end, and every `snapshot_every` episodes if that was set.
        """
        found = self._list_all("ListSnapshots", "snapshots", None, run=run_id(run))
        return [Snapshot(**to_dict(snapshot)) for snapshot in found]

    def get_q_table(self, run: RunLike, episode: int | None = None) -> QTable:
        """The Q-table that a run answers with, and its policy; or its snapshot at `episode`.

        A run answers with its last table or, in a simulator, with its best.
        """
        chunks = self._call("GetQTable", run=run_id(run), episode=episode, omit_cells=True)
        return QTable.from_chunks(chunks)

    def get_action(
        self,
        run: RunLike | World,
        state: object,
        *,
        step: int | None = None,
        legal: Iterable[object] | None = None,
    ) -> Action:
        """What a run does in one state, with the action values, without fetching its Q-table.

            client.get_action("cliff", (3, 0)).action

        Args:
            run: A run; or a stored world or its name, for the best run that it has by now.
            state: A state or, in a simulator, the raw observation.
            step: In a world with a horizon, the number of steps taken so far.
            legal: The actions to choose among; by default, those that are legal in the table.
        """
        names = None if legal is None else list(map(name_of, legal))
        if names == []:
            raise InvalidInput("legal is empty; give at least one action, or leave it out")
        request = {**actor_fields(run), **state_fields(state), "step": step, "legal": names}
        return Action.from_message(self._call("GetAction", **request))

    def get_curve(self, run: RunLike) -> Curve:
        """The reward and the length of a run's episodes while it trained."""
        return Curve.from_message(self._call("GetCurve", run=run_id(run)))

    def explain(
        self,
        run: RunLike,
        episode: int | None = None,
        *,
        limit: int | None = None,
        skip: int = 0,
        simulator: object = None,
    ) -> Explanation:
        """Replay a run, and return each update of one episode with its arithmetic.

        Args:
            run: The run to replay.
            episode: Counted from 1; by default, the run's first.
            limit: How many updates to return: 1,000 by default, and 10,000 at most.
            skip: How many updates to pass over first.
            simulator: For a run on a simulator of your own: that one, if it is new to this client.
        """
        request = {"run": run_id(run), "episode": episode, "limit": limit, "skip": skip}
        if own := self._simulators.of_run(run_id(run), simulator):
            return Explanation.from_message(self._simulators.hosting.explain(own.id, request))
        message = self._call("Explain", **request)
        return Explanation.from_message(message)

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
        """Score a run's policy; or, on a world, a Q-table or a policy from elsewhere.

            client.evaluate(run)
            client.evaluate(world="cliff", q_table="mine.npy")

        Args:
            run: A run, which is scored on its own world unless `world` is given.
            episode: The episode of one of its snapshots; by default, the last.
            world: The world for `q_table` or `policy`; or another one for the run, such as next
                month's log or any simulator. States and actions are matched by their labels.
            q_table: A QTable, an array, a DataFrame, a dictionary or a file's path. It is matched
                to the world by any labels that it has; the notes say what went by position.
            policy: A mapping from states to actions, each state's action index, or a CSV's path.
            discount: The discount for value and gap; by default the run's, or the world's.
            find_mistakes: Whether to list the states where another action is better.
            **options: For a source, the options that `create_world` takes.
        """
        fields = self._world_to_use(world, options)
        if simulator := self._simulators.to_play(world, fields, run, episode, q_table):
            if sum(given is not None for given in (run, q_table, policy)) != 1:
                raise InvalidInput("give a run, or else a world with one of q_table or policy")
            table, seed = (
                (q_table, 0)
                if run is None
                else (self.get_q_table(run, episode), self.get_run(run).seed)
            )
            played = self._simulators.hosting.play(simulator, table, policy, seed)
            if table is not None and not (isinstance(table, QTable) or hasattr(table, "columns")):
                played.notes.append("rows and columns were matched to the simulator by position")
            return Evaluation.from_message(played)
        request = {
            **fields,
            **({} if policy is None else policy_fields(policy)),
            **q_table_fields(q_table, "q_table"),
            "run": None if run is None else run_id(run),
        }
        answer = self._call(
            "Evaluate", **request, episode=episode, discount=discount, find_mistakes=find_mistakes
        )
        return Evaluation.from_message(answer)

    def solve(
        self,
        world: object,
        discount: float | None = None,
        *,
        tolerance: float | None = None,
        method: str | None = None,
        **options: Unpack[WorldOptions],
    ) -> Solution:
        """Compute a world's optimal values and an optimal policy from its model, with no training.

        Args:
            world: The world to solve. It isn't stored.
            discount: By default, the one that training would use.
            tolerance: The most by which a value may be off: by default, 1e-9 of a typical reward.
            method: "value_iteration" or "policy_iteration", to run the textbook's form and get its
                `history`. By default the method is chosen to suit the world.
            **options: For a source, the options that `create_world` takes.
        """
        fields = self._world_to_use(world, options)
        chunks = self._call(
            "Solve",
            **fields,
            discount=discount,
            tolerance=tolerance,
            method=method,
            omit_cells=True,
        )
        return Solution.from_chunks(chunks)

    def get_reward_bound(self, world: object) -> float:
        """The highest total reward that any policy could earn within the step limit."""
        return float(self._call("GetRewardBound", **self._world_to_use(world)).total_reward)

    def _experiment(self, message: runs_pb2.Experiment, fetch_runs: bool) -> Experiment:
        experiment = Experiment.from_message(message)
        if not fetch_runs:
            return experiment
        return replace(experiment, runs=self.list_runs(experiment=experiment, order_by="oldest"))

    def _world_to_use(
        self, world: object, options: Mapping[str, Any] | None = None, as_name: bool = False
    ) -> dict[str, Any]:
        """A request's `world` or `spec`.

        Text that looks like a path or a Gymnasium id, but leads to neither, may be a stored world's
        name. With `as_name`, a Gymnasium id is taken as a name from the start.
        """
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
        """The name or id of a stored world. A source stands for its content as it is now."""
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
