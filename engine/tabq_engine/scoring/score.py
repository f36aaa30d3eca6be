"""What a policy earns, in the form that is stored."""

from typing import NamedTuple


class Score(NamedTuple):
    """A policy's scores, as the Evaluation message describes them. None where one isn't known."""

    total_reward: float
    success_rate: float | None
    mean_steps: float
    value: float | None = None
    gap: float | None = None
    optimal: bool | None = None
    loops: bool = False
    margin: float | None = None
    mistake_count: int | None = None
    hides_goal: bool = False  # at this discount, reaching the goal is no better than not
    average_reward: float | None = None
    value_error: float | None = None  # of the table that the policy came from

    # For an optimal policy, how much more another could earn at the world's aim: the total reward,
    # or the average if the world is open-ended. 0 unless it is over 1%.
    shortfall: float | None = None
    better_discount: float | None = None  # one whose optimal policy earns clearly more,
    better_reward: float | None = None  # and what that earns

    # Where scores are samples, the highest of many is partly luck. So runs are ranked on samples
    # of their own, and total_reward comes from others, which take no part in any choice.
    ranking_reward: float | None = None
    ranking_margin: float | None = None

    # On a log.
    gain_margin: float | None = None  # of total_reward less what the logged behaviour earns
    thin_share: float | None = None  # of the policy's steps: those that the log hardly shows
    at_face_value: bool = False  # whether luck in the log may have raised the score

    # Of a run in a simulator, which answers with its best snapshot.
    answer_steps: int | None = None  # when that was taken
    still_rising: bool | None = None  # whether the score had improved shortly before the end
    saw_ending: bool | None = None  # whether any episode ended before it was cut off


def ten_digits(number: float) -> float:
    """Rounded so that equal scores tie, whatever order their sums were taken in."""
    return float(f"{number:.10g}") + 0.0
