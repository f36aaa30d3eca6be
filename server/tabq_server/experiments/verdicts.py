"""Results in words."""

from collections.abc import Mapping
from typing import Any

from tabq_engine.wording import counted
from tabq_server.store.schema import SUCCEEDED

ESTIMATED = "The world is estimated from samples, and so are these scores."
_FAILURES = {
    "diverged": "Diverged: its values overflowed. Try a lower learning_rate or trace_decay.",
    "error": "Failed on an error in the server, whose log has the details.",
}


def run_verdict(run: Any, settings: Mapping[str, Any], estimated: bool) -> str:
    if run.status != SUCCEEDED:
        return _FAILURES.get(run.stop_reason, f"{run.status.capitalize()}.")
    words = [score_verdict(run, settings["discount"], estimated)]
    if settings["until_optimal"] and not run.optimal:
        words.append(f"Training stopped at its cap, after {run.steps:,} steps.")
    if not run.saw_reward and not run.optimal:
        words.append(
            "No reward was ever seen in training: try more episodes, a higher initial_q or "
            "exploring_starts."
        )
    elif run.loops and run.value is not None and settings["discount"] == 1:
        words.append("At discount 1 a free loop can tie with the best move: try a lower discount.")
    elif run.optimal is False and not run.hides_goal:
        words.append("Try a larger budget, more runs, or more exploration.")
    return " ".join(words)


def score_verdict(score: Any, discount: float, estimated: bool) -> str:
    """For a Score, or a row with its fields."""
    words = [_standing(score, discount)]
    if score.hides_goal:
        advice = ": check the rewards, or try a higher discount" if discount < 1 else ""
        words.append(f"At discount {discount:g} the goal is worth no more than looping{advice}.")
    if score.margin is not None:
        words.append(f"The total reward is sampled, to ±{score.margin:.3g} (95%).")
    if estimated:
        words.append(ESTIMATED)
    return " ".join(words)


def _standing(score: Any, discount: float) -> str:
    if score.optimal and score.mistake_count:
        return (
            f"Optimal from the start at discount {discount:g}. Away from its usual route, "
            f"another action is better in {counted(score.mistake_count, 'state')}: see solve."
        )
    if score.optimal:
        return f"Optimal at discount {discount:g}."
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
