"""Results on a model in words."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol, cast

from tabq_engine.scoring.aim import SHORTFALL
from tabq_engine.scoring.score import Score
from tabq_engine.training.judge import BUDGET
from tabq_engine.wording import counted, quoted, values_off
from tabq_server.store.schema import SUCCEEDED
from tabq_server.worlds.model_world import ModelWorld
from tabq_server.worlds.pictures import picture_of
from tabq_server.worlds.step_limit import why_no_goal_is_reached
from tabq_server.worlds.world import Description

ESTIMATED = "The world is estimated from samples, and so are these scores."
_CHOICES_NAMED = 2
_FAILURES = {
    "diverged": "Diverged: its values overflowed. Try a lower learning_rate or trace_decay.",
    "error": "Failed on an error in the server, whose log has the details.",
}


class StoredRun(Protocol):
    """A run's row, which has the fields of a Score too."""

    status: str
    stop_reason: str
    steps: int
    saw_reward: bool


def run_verdict(run: StoredRun, settings: Mapping[str, object], world: Description) -> str:
    """The verdict on a run's score, and what to try where training fell short."""
    if run.status != SUCCEEDED:
        return _FAILURES.get(run.stop_reason, f"{run.status.capitalize()}.")
    score, discount = cast(Score, run), cast(float, settings["discount"])
    words = [score_verdict(score, discount, world)]
    if settings["until_optimal"] and run.stop_reason == BUDGET:
        wanted = cast(float, settings.get("max_value_error", math.inf))
        if not score.optimal or (score.value_error or 0) > wanted:
            words.append(f"Training stopped at its cap, after {run.steps:,} steps.")
    if not run.saw_reward and not score.optimal:
        words.append(
            "No reward was ever seen in training: try more episodes, a higher initial_q or "
            "exploring_starts."
        )
    elif score.loops and score.value is not None and discount == 1:
        words.append("At discount 1 a free loop can tie with the best move: try a lower discount.")
    elif score.optimal is False and not score.hides_goal:
        words.append("Try a larger budget, more runs, or more exploration.")
    return " ".join(words)


def score_verdict(score: Score, discount: float, world: Description) -> str:
    """How a policy stands. Of the world, it needs what `describe_aim` gives."""
    words = [_optimal(score, discount, world) if score.optimal else _not_optimal(score, discount)]
    if score.hides_goal:
        advice = ": check the rewards, or try a higher discount" if discount < 1 else ""
        words.append(f"At discount {discount:g} the goal is worth no more than looping{advice}.")
    elif score.success_rate == 0 and (reason := why_no_goal_is_reached(world["notes"])):
        words.append(f"No policy can succeed here, since {reason}.")
    elif score.success_rate == 0 and score.optimal:
        words.append("It never reaches a goal, since at these rewards that would earn no more.")
    if warning := values_off(score.value_error):
        words.append(warning)
    if score.margin is not None:
        words.append(f"The total reward is sampled, to ±{score.margin:.3g} (95%).")
    if world["estimated"]:
        words.append(ESTIMATED)
    return " ".join(words)


def better_choices(states: Sequence[int], actions: Sequence[int], world: ModelWorld) -> str:
    """A sentence to follow a verdict, which names the first few better actions; or nothing."""
    if not states:
        return ""
    labels = world.labels
    names = picture_of(labels, world.describe_look(), lambda: world.mdp).actions or labels.actions
    shown = str if labels.grid else quoted  # a grid's labels aren't the user's text
    named = [
        f"{shown(names[action])} in {shown(labels.state(state))}"
        for state, action in zip(states[:_CHOICES_NAMED], actions, strict=False)
    ]
    others = ", among others" if len(states) > len(named) else ""
    return f" It would do better with {' and '.join(named)}{others}."


def _optimal(score: Score, discount: float, world: Description) -> str:
    verdict = f"Optimal {'from the start ' if score.mistake_count else ''}at discount {discount:g}"
    if score.shortfall is None:
        aim = "on average" if world["open_ended"] else "in total"
        verdict += f"; whether another policy earns more {aim} wasn't worked out."
    elif not score.shortfall:
        verdict += "."
    elif world["open_ended"]:
        verdict += f", but not in the long run: {_better_average(score, score.shortfall)}."
    else:
        verdict += f", but not in total: {_better_total(score, score.shortfall, world)}."
    if score.mistake_count:
        verdict += (
            f" Another action is better in {counted(score.mistake_count, 'state')}, "
            "which hardly affects its score."
        )
    return verdict


def _better_total(score: Score, shortfall: float, world: Description) -> str:
    most, ways = score.total_reward + shortfall, []
    if score.better_discount is not None:
        better = f"discount={score.better_discount:g} earns {score.better_reward:.8g}"
        ways.append(f"the optimum at {better}")
    if _is_clearly_more(most, score.better_reward):
        clock = f"with horizon={world['max_steps']} a policy that watches the clock"
        ways.append(
            f"{'the optimum at discount=1' if world['horizon'] else clock} earns up to {most:.8g}"
        )
    return f"it earns {score.total_reward:.8g}, while {', and '.join(ways)}"


def _better_average(score: Score, shortfall: float) -> str:
    assert score.average_reward is not None
    most, ways = score.average_reward + shortfall, []
    if score.better_discount is not None:
        better = f"discount={score.better_discount:g} averages {score.better_reward:.8g}"
        ways.append(f"the optimum at {better}")
    if _is_clearly_more(most, score.better_reward):
        ways.append(f"a discount near enough to 1 averages up to {most:.8g}")
    return f"it averages {score.average_reward:.8g} a step, while {', and '.join(ways)}"


def _is_clearly_more(most: float, better: float | None) -> bool:
    return better is None or most - better > SHORTFALL / 2 * abs(better)


def _not_optimal(score: Score, discount: float) -> str:
    loops = "the policy loops for ever"
    if score.value is None:
        if score.loops:
            finite = ", so at discount 1 its value isn't finite" if discount == 1 else ""
            return f"{'Not optimal' if score.optimal is False else 'No value'}: {loops}{finite}."
        return f"No value: at discount {discount:g} it isn't finite, or is too costly to compute."
    if score.gap is None:
        return "No gap: the optimum isn't finite, or is too costly to compute."
    if score.loops and (score.hides_goal or not score.gap):
        return f"Not optimal: {loops}."
    below = f"its value is {score.gap:.4g} below the optimum of {score.value + score.gap:.6g}"
    return f"Not optimal: {loops}, and {below}." if score.loops else f"Not optimal: {below}."
