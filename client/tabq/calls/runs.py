"""Finding runs, and what they left."""

from collections.abc import Iterable
from itertools import compress
from typing import Unpack

from tabq.calls.base import Calls
from tabq.references import (
    ExperimentLike,
    RunLike,
    actor_fields,
    experiment_key,
    run_id,
    state_fields,
)
from tabq.results.actions import Action
from tabq.results.explanations import Explanation
from tabq.results.q_tables import QTable
from tabq.results.run_columns import runs_in_columns
from tabq.results.runs import Curve, Run, Runs, Snapshot
from tabq.results.showing import Chart, Episode
from tabq.results.worlds import World
from tabq.settings import SettingOptions, settings_and_sweep
from tabq.simulators.observations import MASK, name_of
from tabq.sources import WorldOptions
from tabq_engine.errors import InvalidInput, NotPossible
from tabq_proto.dicts import to_dict


class RunCalls(Calls):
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
        return runs_in_columns(list(pages))

    def list_snapshots(self, run: RunLike) -> list[Snapshot]:
        """The moments at which a run's Q-table was kept, the earliest first.

        Those are its start, its end, and every `snapshot_every` episodes if that was set.
        """
        found = self._list_all("ListSnapshots", "snapshots", None, run=run_id(run))
        return [Snapshot(**to_dict(snapshot)) for snapshot in found]

    def get_q_table(
        self, run: RunLike, episode: int | None = None, *, steps: int | None = None
    ) -> QTable:
        """The Q-table that a run answers with, and its policy; or its snapshot at `episode`.

        A run answers with its last table or, in a simulator, with its best. An episode stands
        for its last snapshot; in its place, `steps` names any one.
        """
        moment = {"episode": episode, "steps": steps}
        chunks = self._call("GetQTable", run=run_id(run), **moment, omit_cells=True)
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
        answer = self._call("GetAction", **request)
        if names is None and isinstance(state, dict) and MASK in state and not answer.values:
            # The table has no row to say what is legal here, but the observation does.
            request["legal"] = list(compress(answer.actions, state[MASK]))
            answer = self._call("GetAction", **request)
        return Action.from_message(answer)

    def get_chart(self, run: RunLike, *, steps: int | None = None) -> Chart:
        """A run's policy over the values that make a state, without fetching its Q-table.

        `steps` names a snapshot; by default, it is the one that the run answers with.
        """
        chart = self._call("GetChart", run=run_id(run), steps=steps)
        if not chart.dimensions:
            raise NotPossible("a chart needs states that are tuples, and a million tiles at most")
        return Chart.from_message(chart)

    def play_episode(self, run: RunLike, *, steps: int | None = None, seed: int = 0) -> Episode:
        """Play a run's policy for one episode in its built-in simulator, and return every step.

        Args:
            run: A run on a simulator such as "cartpole".
            steps: The steps of one of its snapshots; by default, the one that it answers with.
            seed: It fixes where the episode starts.
        """
        answer = self._call("PlayEpisode", run=run_id(run), steps=steps, seed=seed)
        return Episode.from_message(answer)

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
            from tabq.simulators import playing  # which loads the engine

            stored = self._call("GetReplay", explain=request)
            message = playing.explain(self._simulators.pickles[own.id], stored)
        else:
            message = self._call("Explain", **request)
        return Explanation.from_message(message)
