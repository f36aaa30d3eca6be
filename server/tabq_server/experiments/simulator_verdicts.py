"""Results in a simulator, in words. None is called optimal, since no optimum is known there."""

from tabq_server.store.schema import Row

_NEVER_ENDING = {"pendulum"}  # of the built-in simulators


def played_verdict(run: Row, built_in: str = "") -> str:
    """For a run that has succeeded. `built_in` is its simulator's preset, if it has one."""
    sentences = [f"Played on fresh seeds, to ±{run.margin:.3g} (95%)."]
    if run.answer_steps != run.steps:
        sentences.append(f"This is its best snapshot, taken after {run.answer_steps:,} steps.")
    if not run.saw_ending and built_in not in _NEVER_ENDING:
        sentences.append(
            "No episode ever ended before the step limit. If some should, train for longer or "
            "raise max_steps."
        )
    if run.saw_reward is False:
        sentences.append("No reward was ever seen in training: try a higher initial_q.")
    if run.still_rising:
        sentences.append("The score was still rising, so more steps may raise it.")
    return " ".join(sentences)
