"""Scoring policies, and solving models."""

from typing import Unpack

from tabq.calls.runs import RunCalls
from tabq.references import (
    RunLike,
    policy_fields,
    q_table_fields,
    run_id,
)
from tabq.results.evaluations import Evaluation, Solution
from tabq.simulators.simulator import made_once
from tabq.sources import WorldOptions
from tabq.sources.arrays import own_discount
from tabq_engine.errors import InvalidInput
from tabq_engine.wording import NO_USE_IN_A_SIMULATOR
from tabq_proto.v1 import policies_pb2, worlds_pb2


class PolicyCalls(RunCalls):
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
            episode: The episode of one of its snapshots; by default, the one that it answers with.
            world: The world for `q_table` or `policy`; or another one for the run, such as next
                month's log or any simulator. States and actions are matched by their labels.
            q_table: A QTable, an array, a DataFrame, a dictionary or a file's path. It is matched
                to the world by any labels that it has; the notes say what went by position.
            policy: A mapping from states to actions, each state's action index, or a CSV's path.
                A simulator takes no file, here or as `q_table`.
            discount: The discount for value and gap; by default the run's, or the world's.
            find_mistakes: Whether to list the states where another action is better. Neither this
                nor `discount` applies in a simulator, and the notes then say so.
            **options: For a source, the options that `create_world` takes.
        """
        discount = own_discount(world) if discount is None else discount
        world = made_once(world)
        fields = self._world_to_use(world, options)
        if simulator := self._simulators.to_play(world, fields, run, episode, q_table):
            answer = self._play(simulator, run, episode, q_table, policy)
            if discount is not None or find_mistakes:
                answer.notes.append(NO_USE_IN_A_SIMULATOR)
        else:
            request = {
                **fields,
                **({} if policy is None else policy_fields(policy)),
                **q_table_fields(q_table, "q_table"),
                "run": None if run is None else run_id(run),
                "episode": episode,
                "prefer_policy": policy is not None,
            }
            answer = self._call(
                "Evaluate", **request, discount=discount, find_mistakes=find_mistakes
            )
        return Evaluation.from_message(answer)

    def _play(
        self,
        simulator: worlds_pb2.World,
        run: RunLike | None,
        episode: int | None,
        q_table: object,
        policy: object,
    ) -> policies_pb2.Evaluation:
        """Evaluate inside this process."""
        from tabq.simulators import foreign, playing  # which load the engine

        if sum(given is not None for given in (run, q_table, policy)) != 1:
            raise InvalidInput("give a run, or else a world with one of q_table or policy")
        seed = 0
        if run is not None:
            q_table, seed = self.get_q_table(run, episode), self.get_run(run).seed
        pickle = self._simulators.pickles.get(simulator.id)
        played = playing.play(simulator.simulator, pickle, q_table, policy, seed)
        if q_table is not None and not foreign.has_labels(q_table):
            played.notes.append("rows and columns were matched to the simulator by position")
        return played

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
            discount=own_discount(world) if discount is None else discount,
            tolerance=tolerance,
            method=method,
            omit_cells=True,
        )
        return Solution.from_chunks(chunks)

    def get_reward_bound(self, world: object) -> float:
        """The highest total reward that any policy could earn within the step limit."""
        return float(self._call("GetRewardBound", **self._world_to_use(world)).total_reward)
